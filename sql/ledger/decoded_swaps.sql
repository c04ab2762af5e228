-- One row per swap event. A market is two of a pool's tokens, called its sides 0 and 1, and an amount is
-- what was paid into the pool: negative where it came out. An event that does not pay one side in and the
-- other out, such as a flash loan, is no swap.
WITH fields AS (
    SELECT
        *,
        coalesce(topic1, ''::BLOB) || coalesce(topic2, ''::BLOB) || coalesce(topic3, ''::BLOB) || data AS fields
    FROM event_logs
    JOIN swap_events ON name = event
),

as_logged AS (
    SELECT
        block_number,
        transaction_index,
        log_index,
        protocol,
        address,
        ether_sides,
        separate_vault,
        coalesce(field_at(fields, pool), address) AS pool,
        field_at(fields, token0)[-20:] AS token0,
        field_at(fields, token1)[-20:] AS token1,
        coalesce(field_at(fields, token0), topic || field_at(fields, coin0), ''::BLOB) AS name0,
        coalesce(field_at(fields, token1), topic || field_at(fields, coin1), ''::BLOB) AS name1,
        signed_number(field_at(fields, in0)) - signed_number(field_at(fields, out0)) AS amount0,
        signed_number(field_at(fields, in1)) - signed_number(field_at(fields, out1)) AS amount1,
        field_at(fields, sqrt_price) AS sqrt_price,
        field_at(fields, liquidity) AS liquidity,
        -- Some events put the token that is paid first, whichever side that is.
        coalesce(field_at(fields, pays0)[-1:] = '\x00'::BLOB, name0 > name1) AS is_reversed
    FROM fields
)

SELECT
    * EXCLUDE (name0, name1, is_reversed) REPLACE (
        if(is_reversed, token1, token0) AS token0,
        if(is_reversed, token0, token1) AS token1,
        if(is_reversed, amount1, amount0) AS amount0,
        if(is_reversed, amount0, amount1) AS amount1
    ),
    hash(address || as_logged.pool || least(name0, name1) || greatest(name0, name1)) AS market
FROM as_logged
WHERE sign(as_logged.amount0::DOUBLE) * sign(as_logged.amount1::DOUBLE) < 0
