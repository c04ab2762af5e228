-- One row per account and transaction that its features see: here, all that are offered.
-- An increment also offers some that an earlier build has counted, only to fill the first windows.
SELECT *, true AS is_counted
FROM account_transactions
