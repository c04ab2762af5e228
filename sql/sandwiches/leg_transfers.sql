-- One row per token transfer in the front or the back of a reversal.
WITH leg_logs AS (
    SELECT *
    FROM stored_logs
    SEMI JOIN (SELECT block_number, unnest([transaction_index, back_index]) AS transaction_index FROM reversals)
        USING (block_number, transaction_index)
)

SELECT * FROM transfers_in(leg_logs)
