-- One row per attack and victim's transaction, and one more for the attacker, whose hash is null.
-- A victim's loss is added up over the attack's pools, and is null if any of it has no known worth.
SELECT attack_id, len(victim_indexes) AS victims, revenue_ether FROM attacks
UNION ALL BY NAME
SELECT
    attack_id,
    transaction_hash,
    -- Shares of different pools' outputs do not add up.
    if(count(*) = 1, any_value(loss_share), NULL) AS loss_share,
    known_sum(list(loss_ether)) AS loss_ether,
    known_sum(list(loss_usd)) AS loss_usd,
    bool_or(loss_method = 'estimated') AS is_estimated
FROM victims
GROUP BY attack_id, transaction_hash
