-- One row per account and range of blocks that its features see: here, all that are offered.
-- Transactions before `counted_from` were added up by an earlier build, and only fill the first windows.
SELECT account, address, 0::BIGINT AS first_block, 1::BIGINT << 39 AS last_block, 0::BIGINT AS counted_from
FROM feature_accounts
