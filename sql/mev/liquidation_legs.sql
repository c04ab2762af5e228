-- One row per transaction that liquidates loans.
WITH events AS (
    SELECT
        block_number,
        transaction_index,
        log_index,
        event AS protocol,
        CASE event
            WHEN 'aave_v1' THEN data[109:128]
            WHEN 'aave' THEN data[77:96]
            WHEN 'compound_v2' THEN data[13:32]
            WHEN 'compound_v3' THEN topic1[13:]
            WHEN 'morpho' THEN topic2[13:]
        END AS liquidator,
        CASE event WHEN 'compound_v2' THEN data[45:64] WHEN 'compound_v3' THEN topic2[13:] ELSE topic3[13:] END
            AS borrower
    FROM event_logs
    WHERE liquidator IS NOT NULL
)

SELECT
    block_number,
    [transaction_index] AS legs,
    list_distinct(list(liquidator)) AS holders,
    arg_min(protocol, log_index) AS protocol,
    list_sort(list_distinct(list(borrower))) AS borrowers
FROM events
GROUP BY block_number, transaction_index
