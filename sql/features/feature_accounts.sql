-- One row per account that gets features. Its number sorts and groups faster than its address.
SELECT (row_number() OVER (ORDER BY address))::INTEGER AS account, address
FROM stored_addresses
