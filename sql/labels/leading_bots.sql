-- One row per bot with a sandwich on record, those with most attacks first.
SELECT
    bots.bot_id,
    count(DISTINCT attack_id) AS attacks,
    len(list_distinct(list(attacker) || list(back_sender))) AS senders,
    len(list_distinct(flatten(list([(block_number, victim) FOR victim IN victim_indexes])))) AS victims,
    sum(profit_ether) AS profit_ether,
    sum(gas_cost_ether) AS gas_cost_ether
FROM sandwiches
JOIN bots ON bots.address = sandwiches.attacker
GROUP BY bots.bot_id
ORDER BY attacks DESC, bot_id
