-- Balancer V2. One vault holds all pools.
-- Swap(poolId*, tokenIn*, tokenOut*, amountIn, amountOut)
SELECT
    *,
    'balancer_v2' AS protocol,
    topic1 AS pool,
    topic2[13:] AS token0,
    topic3[13:] AS token1,
    uint256_at(data, 0) AS amount0,
    -uint256_at(data, 1) AS amount1
FROM swap_logs
WHERE topic0 = to_bytes('0x2170c741c41531aec20e7c107c24eecfdd15e69c9bb0a8dd37b1840b9e0b207b')
    AND topic_count = 4 AND word_count = 2
