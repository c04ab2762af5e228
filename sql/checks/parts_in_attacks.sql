-- One row per attack and address or transaction hash that took part in it, as an attacker or as a victim.
-- A victim's loss is added up over the attack's pools, and is null if any of it has no known worth.
WITH losses AS (
    SELECT
        attack_id,
        unnest([address, transaction_hash]) AS subject,
        transaction_hash,
        -- Shares of different pools' outputs do not add up.
        if(count(*) = 1, any_value(loss_share), NULL) AS loss_share,
        if(count(loss_ether) = count(*), sum(loss_ether), NULL) AS loss_ether,
        if(count(loss_usd) = count(*), sum(loss_usd), NULL) AS loss_usd,
        bool_or(loss_method = 'estimated') AS is_estimated
    FROM victims
    GROUP BY attack_id, address, transaction_hash
),

parts AS (
    SELECT attack_id, unnest(list_distinct(list_append(senders || leg_hashes, contract))) AS subject FROM attacks
    UNION ALL BY NAME
    SELECT * FROM losses
)

SELECT parts.*, block_number, bot_id, leg_hashes, len(victim_indexes) AS victims, revenue_ether
FROM parts
JOIN attacks USING (attack_id)
