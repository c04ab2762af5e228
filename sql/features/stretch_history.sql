-- One row per stretch and transaction in it. Each stretch is an account, and several can have one address.
SELECT stretch.account, tx.* EXCLUDE (account), true AS is_counted
FROM account_transactions AS tx
JOIN account_addresses AS owner USING (account)
JOIN feature_accounts AS stretch ON stretch.address = owner.address
JOIN stretch_ranges AS seen ON seen.account = stretch.account
WHERE tx.block_number BETWEEN seen.first_block AND seen.last_block
