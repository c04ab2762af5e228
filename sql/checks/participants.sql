-- One row per attack and address or transaction hash that took part in it. It values nothing, so it is quick.
--   subject: The address or the hash
--   victim_hash: The victim's transaction; null for the attacker's senders, contract and legs
WITH attack AS (
    SELECT *, flatten([each_pool.victims FOR each_pool IN pools]) AS victims FROM found_attacks
),

parts AS (
    SELECT block_number, first_index, unnest(list_append(senders || leg_hashes, contract)) AS subject FROM found_attacks
    UNION ALL BY NAME
    SELECT block_number, first_index, unnest([victim.address, victim.transaction_hash]) AS subject, victim.transaction_hash AS victim_hash
    FROM (SELECT block_number, first_index, unnest(victims) AS victim FROM attack)
)

SELECT DISTINCT * FROM parts SEMI JOIN checked_subjects USING (subject)
