-- Uniswap V2 and its forks, such as SushiSwap and PancakeSwap V2.
-- Swap(sender*, amount0In, amount1In, amount0Out, amount1Out, to*)
SELECT
    *,
    'uniswap_v2' AS protocol,
    address AS pool,
    topic2[13:] AS recipient,
    uint256_at(data, 0) - uint256_at(data, 2) AS amount0,
    uint256_at(data, 1) - uint256_at(data, 3) AS amount1
FROM swap_logs
WHERE topic0 = to_bytes('0xd78ad95fa46c994b6551d0da85fc275fe613ce37657fb8d5e3d130840159d822')
    AND topic_count = 3 AND word_count = 4
