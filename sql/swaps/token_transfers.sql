-- One row per token transfer, as bytes.
SELECT * FROM transfers_in(stored_logs)
