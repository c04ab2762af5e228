-- The ledger's changes that a holder keeps, without those of the pools that log a swap, and
-- without the WETH of accounts that wrap or unwrap ether.
SELECT block_number, transaction_index, holder, token, change
FROM balance_changes
ANTI JOIN (SELECT block_number, transaction_index, address AS holder FROM decoded_swaps)
    USING (block_number, transaction_index, holder)
ANTI JOIN wrappers USING (block_number, transaction_index, holder, token)
WHERE change != 0
