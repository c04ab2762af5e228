-- The ledger: two rows per transfer, with what each holder gains by it, which is negative for the sender.
-- The amounts are doubles. Money is counted again exactly, for the few transactions where it matters.
SELECT block_number, transaction_index, to_address AS holder, token, amount FROM transfers
UNION ALL
SELECT block_number, transaction_index, from_address, token, -amount FROM transfers
