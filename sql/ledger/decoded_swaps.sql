-- One row per swap event. A market is two of a pool's tokens, called its sides 0 and 1, and an amount is
-- what was paid into the pool: negative where it came out. An event that does not pay one side in and the
-- other out, such as a flash loan, is no swap.
WITH fields AS (
    SELECT
        block_number,
        transaction_index,
        log_index,
        protocol,
        address,
        topic,
        ether_sides,
        separate_vault,
        bytes[pool.first:pool.last] AS pool,
        bytes[token0.first:token0.last] AS token0,
        bytes[token1.first:token1.last] AS token1,
        bytes[coin0.first:coin0.last] AS coin0,
        bytes[coin1.first:coin1.last] AS coin1,
        bytes[pays0.first:pays0.last] AS pays0,
        bytes[in0.first:in0.last] AS in0,
        bytes[in1.first:in1.last] AS in1,
        bytes[out0.first:out0.last] AS out0,
        bytes[out1.first:out1.last] AS out1,
        bytes[sqrt_price.first:sqrt_price.last] AS sqrt_price,
        bytes[liquidity.first:liquidity.last] AS liquidity
    FROM (
        SELECT
            *,
            coalesce(topic1, ''::BLOB) || coalesce(topic2, ''::BLOB) || coalesce(topic3, ''::BLOB) || data AS bytes
        FROM event_logs
        JOIN swap_events ON name = event
    )
),

as_logged AS (
    SELECT
        * EXCLUDE (topic, coin0, coin1, in0, in1, out0, out1, pays0) REPLACE (
            coalesce(pool, address) AS pool, token0[-20:] AS token0, token1[-20:] AS token1
        ),
        coalesce(token0, topic || coin0, ''::BLOB) AS name0,
        coalesce(token1, topic || coin1, ''::BLOB) AS name1,
        signed_number(in0) - signed_number(out0) AS amount0,
        signed_number(in1) - signed_number(out1) AS amount1,
        -- Some events put the token that is paid first, whichever side that is.
        coalesce(pays0[-1:] = '\x00'::BLOB, name0 > name1) AS is_reversed
    FROM fields
)

SELECT
    * EXCLUDE (name0, name1, is_reversed) REPLACE (
        if(is_reversed, token1, token0) AS token0,
        if(is_reversed, token0, token1) AS token1,
        if(is_reversed, amount1, amount0) AS amount0,
        if(is_reversed, amount0, amount1) AS amount1
    ),
    hash(address || pool || least(name0, name1) || greatest(name0, name1)) AS market
FROM as_logged
WHERE sign(as_logged.amount0::DOUBLE) * sign(as_logged.amount1::DOUBLE) < 0
