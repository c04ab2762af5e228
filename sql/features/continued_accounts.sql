-- One row per account that the blocks since an earlier build change or add.
WITH active AS (
    SELECT DISTINCT unnest([from_address, coalesce(to_address, contract_address)]) AS address
    FROM stored_additions
)

SELECT (row_number() OVER ())::INTEGER AS account, address, earlier.address IS NULL AS is_new
FROM active
LEFT JOIN stored_totals AS earlier USING (address)
WHERE NOT is_new OR address IN (FROM stored_addresses)
