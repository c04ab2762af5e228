-- @public
-- The rows of `transactions` that one address sent, received or was created by: transactions_of('0x…').
CREATE MACRO transactions_of(account) AS TABLE
WITH positions AS MATERIALIZED (
    SELECT block_number, transaction_index
    FROM indexed_activity
    WHERE address = lower(account)
)

FROM transactions
-- The first condition follows from the second, and is what lets the scan skip other blocks.
WHERE block_number IN (SELECT block_number FROM positions)
    AND (block_number, transaction_index) IN (FROM positions)
