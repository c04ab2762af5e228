-- One row per account: its totals, which are null where its history is empty.
SELECT account, address, paper_totals.* EXCLUDE (account)
FROM feature_accounts
LEFT JOIN paper_totals USING (account)
