-- Uniswap V3 and its forks, such as Aerodrome's Slipstream.
-- Swap(sender*, recipient*, amount0, amount1, sqrtPriceX96, liquidity, tick)
SELECT
    *,
    'uniswap_v3' AS protocol,
    address AS pool,
    topic2[13:] AS recipient,
    int256_at(data, 0) AS amount0,
    int256_at(data, 1) AS amount1
FROM swap_logs
WHERE topic0 = to_bytes('0xc42079f94a6350d7e6235f29174924f928cc2ac818eb64fed8004e115fbcca67')
    AND topic_count = 3 AND word_count = 5
