-- @public
-- One row per bot with an attack on record, those with most attacks first.
--   bot_id: As in `labels`
--   attacks: Its attacks, each over one pool or more
--   senders: The accounts that send its legs
--   victims: The transactions that it has sandwiched
--   profit_ether: The revenue of its attacks, before gas and builder payments
--   gas_cost_ether: The fees of the same attacks
--   unvalued_attacks: The attacks that those two leave out, as their revenue is unknown
--   builder_payment_ether: Ether sent straight to builders, in the attacks whose net profit is known
--   net_profit_ether: The net profit of those attacks
--   untraced_attacks: The attacks that those two leave out
--   revenue_usd: The revenue in dollars, of the attacks where that is known
--   victim_loss_usd: What its victims lost, in the attacks where that is known
SELECT
    bot_id,
    count(*) AS attacks,
    len(list_distinct(flatten(list(senders)))) AS senders,
    len(list_distinct(flatten(list([(block_number, victim) FOR victim IN victim_indexes])))) AS victims,
    sum(revenue_ether ORDER BY attack_id) AS profit_ether,
    sum(gas_cost_ether ORDER BY attack_id) FILTER (revenue_ether IS NOT NULL) AS gas_cost_ether,
    count(*) - count(revenue_ether) AS unvalued_attacks,
    sum(builder_payment_ether ORDER BY attack_id) FILTER (net_profit_ether IS NOT NULL)
        AS builder_payment_ether,
    sum(net_profit_ether ORDER BY attack_id) AS net_profit_ether,
    count(*) - count(net_profit_ether) AS untraced_attacks,
    sum(revenue_usd ORDER BY attack_id) AS revenue_usd,
    sum(victim_loss_usd ORDER BY attack_id) AS victim_loss_usd
FROM attacks
GROUP BY bot_id
ORDER BY attacks DESC, bot_id
