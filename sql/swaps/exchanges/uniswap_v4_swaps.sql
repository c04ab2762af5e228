-- Uniswap V4. One contract holds all pools, and its signs are the trader's: negative is paid in.
-- Swap(id*, sender*, amount0, amount1, sqrtPriceX96, liquidity, tick, fee)
SELECT
    *,
    'uniswap_v4' AS protocol,
    topic1 AS pool,
    -int256_at(data, 0) AS amount0,
    -int256_at(data, 1) AS amount1
FROM swap_logs
WHERE topic0 = to_bytes('0x40e9cecb9f5f1f1c5b9c97dec2917b7ee92e57ba5563708daca94dd84ad7112f')
    AND topic_count = 3 AND word_count = 6
