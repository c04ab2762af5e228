-- Curve. Each event numbers the pool's coins in its own way.
-- TokenExchange(buyer*, sold_id, tokens_sold, bought_id, tokens_bought)
SELECT
    *,
    'curve' AS protocol,
    address AS pool,
    topic0 || data[1:32] AS coin0,
    topic0 || data[65:96] AS coin1,
    uint256_at(data, 1) AS amount0,
    -uint256_at(data, 3) AS amount1
FROM swap_logs
WHERE topic_count = 2 AND word_count = CASE topic0
    WHEN to_bytes('0x8b3e96f2b889fa771c53c981b40daf005f63f637f1869f707052d15a3dd97140') THEN 4  -- stable
    WHEN to_bytes('0xd013ca23e77a65003c2c659c5442c00c805371b7fc1ebd4c206c41d1536bd90b') THEN 4  -- underlying
    WHEN to_bytes('0xb2e76ae99761dc136e598d4a629bb347eccb9532a5f8bbd72e18467c3c34cc98') THEN 4  -- crypto
    WHEN to_bytes('0x143f1f8e861fbdeddd5b46e844b7d3ac7b86a122f36e8c463859ee6811b1f29c') THEN 6  -- crypto NG
END
