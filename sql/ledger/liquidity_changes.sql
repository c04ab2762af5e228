-- One row per event that adds liquidity to a Uniswap pool or, with negative amounts, removes it.
-- Version 2 logs the amounts of the two tokens, and later versions a position and its liquidity.
WITH logged AS (
    SELECT
        *,
        CASE event WHEN 'v3_mint' THEN 1 WHEN 'v4_modify' THEN 2 ELSE 0 END AS place,
        int256_at(data, place) AS amount,
        int256_at(data, 1) AS other_amount,
        event IN ('v2_burn', 'v3_burn') AS is_burn
    FROM event_logs
    WHERE event IN ('v2_mint', 'v2_burn', 'v3_mint', 'v3_burn', 'v4_modify')
),

signed AS (
    SELECT
        * REPLACE (
            if(is_burn, -amount, amount) AS amount, if(is_burn, -other_amount, other_amount) AS other_amount
        )
    FROM logged
)

SELECT
    block_number,
    transaction_index,
    log_index,
    address,
    if(event = 'v4_modify', topic1, address) AS pool,
    sign(amount::DOUBLE) AS direction,
    CASE
        WHEN event = 'v4_modify' THEN topic2 || data[:64] || data[97:]  -- owner, ticks and salt
        WHEN event LIKE 'v3%' THEN topic1 || topic2 || topic3  -- owner and ticks
    END AS position,
    if(event LIKE 'v2%', NULL, amount) AS liquidity,
    if(event LIKE 'v2%', amount, NULL) AS amount0,
    if(event LIKE 'v2%', other_amount, NULL) AS amount1
FROM signed
