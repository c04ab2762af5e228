-- Balancer V3. One vault holds all pools.
-- Swap(pool*, tokenIn*, tokenOut*, amountIn, amountOut, swapFeePercentage, swapFeeAmount)
SELECT
    *,
    'balancer_v3' AS protocol,
    topic1[13:] AS pool,
    topic2[13:] AS token0,
    topic3[13:] AS token1,
    uint256_at(data, 0) AS amount0,
    -uint256_at(data, 1) AS amount1
FROM swap_logs
WHERE topic0 = to_bytes('0x0874b2d545cb271cdbda4e093020c452328b24af12382ed62c4d00f5c26709db')
    AND topic_count = 4 AND word_count = 4
