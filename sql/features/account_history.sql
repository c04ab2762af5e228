-- One row per account and transaction of its history, in order.
SELECT account, indexed_activity.* EXCLUDE (address)
FROM indexed_activity
JOIN account_blocks USING (address)
WHERE block_number BETWEEN first_block AND last_block
ORDER BY account, block_number, transaction_index
