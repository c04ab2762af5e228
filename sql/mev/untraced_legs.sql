-- One row per leg of an attack whose builder payment only a trace can show.
SELECT block_number, transaction_index, '0x' || lower(hex(transaction_hash)) AS transaction_hash
FROM (
    SELECT block_number, unnest(leg_indexes) AS transaction_index, unnest(leg_hashes) AS transaction_hash
    FROM found_attacks
    WHERE NOT logs_ether
)
ANTI JOIN stored_traced_transactions USING (block_number, transaction_index)
ORDER BY block_number, transaction_index
