-- One row per swap or change of liquidity whose logs show what the pool held afterwards: its reserves on
-- Uniswap V2, or the price and the liquidity that stand for reserves within a concentrated range.
SELECT
    block_number,
    log_index + 1 AS log_index,
    address,
    data[:32] AS first,
    data[33:] AS second,
    false AS is_concentrated
FROM event_logs
WHERE event = 'v2_sync'
UNION ALL
SELECT block_number, log_index, address, sqrt_price, liquidity, true
FROM decoded_swaps
WHERE sqrt_price IS NOT NULL
