-- PancakeSwap V3.
-- Swap(sender*, recipient*, amount0, amount1, sqrtPriceX96, liquidity, tick, protocolFees0, protocolFees1)
SELECT
    *,
    'pancakeswap_v3' AS protocol,
    address AS pool,
    topic2[13:] AS recipient,
    int256_at(data, 0) AS amount0,
    int256_at(data, 1) AS amount1
FROM swap_logs
WHERE topic0 = to_bytes('0x19b47279256b2a23a1665c810c8d55a1758940ee09377d4f8d26497a3577dc83')
    AND topic_count = 3 AND word_count = 7
