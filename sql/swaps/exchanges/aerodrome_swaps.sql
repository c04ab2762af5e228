-- Aerodrome and Velodrome V2.
-- Swap(sender*, to*, amount0In, amount1In, amount0Out, amount1Out)
SELECT
    *,
    'aerodrome' AS protocol,
    address AS pool,
    topic2[13:] AS recipient,
    uint256_at(data, 0) - uint256_at(data, 2) AS amount0,
    uint256_at(data, 1) - uint256_at(data, 3) AS amount1
FROM swap_logs
WHERE topic0 = to_bytes('0xb3e2773606abfd36b5bd91394b3a54d1398336c65005baf7bf7a05efeffaf75b')
    AND topic_count = 3 AND word_count = 4
