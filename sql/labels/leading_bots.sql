-- @public
-- One row per bot with a sandwich on record, those with most attacks first.
--   bot_id: As in `labels`
--   attacks: Its attacks, each over one pool or more
--   senders: The accounts that send its fronts and backs
--   victims: The transactions that it has sandwiched
--   profit_ether: Gain in ether before gas, of the sandwiches that paid in WETH
--   gas_cost_ether: Fees of its fronts and backs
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
