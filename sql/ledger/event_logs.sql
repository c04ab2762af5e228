-- One row per log of an event that the ledger reads beside transfers, with a name for that event.
-- A log with the event's topic but another shape is left out.
WITH others(event, topic, topic_count, word_count) AS (
    VALUES
    ('wrap', '0xe1fffcc4923d04b559f4d29a8bfc6cda04eb5b0d3c460751c2402c5c5cc9109c', 2, 1),  -- Deposit
    ('wrap', '0x7fcf532c15f0a6db0bd6d0e038bea71d30d808c7d98cb3bf7268a95bf5081b65', 2, 1),  -- Withdrawal
    ('claim', '0x1b3d7edb2e9c0b0e7c525b20aaaef0f5940d2ed71663c7d39266ecafac728859', 4, 2),  -- ERC-6909
    ('v2_sync', '0x1c411e9a96e071241c2f21f7726b17ae89e3cab4c78be50e062b03a9fffbbad1', 1, 2),
    ('v2_mint', '0x4c209b5fc8ad50758f13e2e1088ba56a560dff690a1c6fef26394f4c03821c4f', 2, 2),
    ('v2_burn', '0xdccd412f0b1252819cb1fd330b93224ca42612892bb3f4f789976e6d81936496', 3, 2),
    ('v3_mint', '0x7a53080ba414158be7ec69b987b5fb7d07dee101fe85488f0853ae16239d0bde', 4, 4),
    ('v3_burn', '0x0c396cd989a39f4459b5fa1aed6a9a8dcdbc45908acfd67e028cd568da98982c', 4, 3),
    ('v4_modify', '0xf208f4912782fd25c7f114ca3723a2d5dd6f3bcc3ac8db5af63baa85f711d5ec', 3, 4),
    ('aave_v1', '0x56864757fd5b1fc9f38f5f3a981cd8ae512ce41b902cf73fc506ee369c6bc237', 4, 6),
    ('aave', '0xe413a321e8681d831f4dbccbca790d2952b56f977908e45be37335533e005286', 4, 4),  -- V2 and V3
    ('compound_v2', '0x298637f684da70674f26509b10f07ec2fbc77a335ab1e7d6215a4b2484d8bb52', 1, 5),
    ('compound_v3', '0x9850ab1af75177e4a9201c65a2cf7976d5d28e40ef63494b44366f86b2f9412e', 4, 2),
    ('morpho', '0xa4946ede45d0c6f06a0f5ce92c9ad3b4751452d2fe0e25010783bcab57a67e41', 4, 5)
),

events AS (
    SELECT event, to_bytes(topic) AS topic, topic_count, 32 * word_count AS data_size FROM others
    UNION ALL
    SELECT name, topic, topic_count, data_size FROM swap_events
)

SELECT event, logs.* EXCLUDE (topic0)
FROM stored_logs AS logs
JOIN events ON topic = coalesce(topic0, ''::BLOB) AND data_size = octet_length(data)
WHERE topic_count = (topic0 IS NOT NULL)::INTEGER + (topic1 IS NOT NULL)::INTEGER
    + (topic2 IS NOT NULL)::INTEGER + (topic3 IS NOT NULL)::INTEGER
