-- @public
-- The row of `transactions` with one hash: transaction_with_hash('0x…').
CREATE MACRO transaction_with_hash(wanted) AS TABLE
-- It compares the stored bytes, where a filter on the view turns every hash into text.
WITH position AS MATERIALIZED (
    SELECT block_number FROM stored_transactions WHERE transaction_hash = try(to_bytes(wanted))
)

FROM transactions
WHERE block_number IN (FROM position) AND transaction_hash = wanted
