-- One row per log with a topic that a file in `exchanges/` names, and its shape.
SELECT
    *,
    1 + (topic1 IS NOT NULL)::INTEGER + (topic2 IS NOT NULL)::INTEGER + (topic3 IS NOT NULL)::INTEGER
        AS topic_count,
    octet_length(data) / 32 AS word_count
FROM stored_logs
WHERE is_swap_topic(topic0)
