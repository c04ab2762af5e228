-- One row per event that adds liquidity to a Uniswap pool or, with a negative amount, removes it.
-- Version 2 logs the amounts of the two tokens, and later versions a position and its liquidity.
SELECT
    block_number,
    transaction_index,
    log_index,
    address,
    if(event = 'v4_modify', topic1, address) AS pool,
    CASE
        WHEN event = 'v4_modify' THEN topic2 || data[:64] || data[97:]  -- owner, ticks and salt
        WHEN event LIKE 'v3%' THEN topic1 || topic2 || topic3  -- owner and ticks
        ELSE ''::BLOB
    END AS position,
    CASE event
        WHEN 'v3_mint' THEN uint256_at(data, 1)
        WHEN 'v3_burn' THEN -uint256_at(data, 0)
        WHEN 'v4_modify' THEN int256_at(data, 2)
    END AS liquidity,
    CASE event WHEN 'v2_mint' THEN uint256_at(data, 0) WHEN 'v2_burn' THEN -uint256_at(data, 0) END AS amount0,
    CASE event WHEN 'v2_mint' THEN uint256_at(data, 1) WHEN 'v2_burn' THEN -uint256_at(data, 1) END AS amount1,
    sign(coalesce(liquidity, amount0 + amount1)::DOUBLE) AS direction
FROM event_logs
WHERE event IN ('v2_mint', 'v2_burn', 'v3_mint', 'v3_burn', 'v4_modify')
