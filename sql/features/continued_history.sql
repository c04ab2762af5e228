-- One row per account and transaction of an increment. Those that the earlier build counted only fill
-- the first windows. It counted none for an account that is new.
SELECT *, is_new OR block_number > earlier_last_block() AS is_counted
FROM account_transactions
JOIN feature_accounts USING (account)
