-- One row per attack and checked subject that took part in it, but only the five newest of those that it made.
--   attacks: How many it made in all
WITH parts AS (
    SELECT *, count(*) FILTER (victim_hash IS NULL) OVER (PARTITION BY subject) AS attacks
    FROM participants
    QUALIFY victim_hash IS NOT NULL
        OR row_number() OVER (PARTITION BY subject, victim_hash ORDER BY block_number DESC, first_index) <= 5
)

SELECT
    to_hex_text(subject) AS subject,
    attack_id(block_number, leg_indexes) AS attack_id,
    block_number,
    bot_id,
    [to_hex_text(leg) FOR leg IN leg_hashes] AS leg_hashes,
    attacks,
    to_hex_text(victim_hash) AS transaction_hash
FROM parts
JOIN found_attacks USING (block_number, first_index)
JOIN bots ON bots.account = senders[1]
ORDER BY block_number DESC, first_index, victim_hash
