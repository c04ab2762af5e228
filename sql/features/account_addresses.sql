-- One row per address that gets features, with an account that has it.
FROM feature_accounts
