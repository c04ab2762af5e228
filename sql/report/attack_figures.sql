-- One row per attack, with the figures that the report adds up. Each count is 0 or 1, or a number of trades.
--   left_ether: Revenue less the known costs. It is only an upper bound where the builder's payment is unknown
WITH losses AS (
    SELECT attack_id, sum(COLUMNS('trades|^loss_(ether|usd)$')) FROM victim_figures GROUP BY attack_id
)

SELECT
    attacks.* EXCLUDE (victim_loss_ether, victim_loss_usd),
    tip_ether + coalesce(builder_payment_ether, 0) AS to_builders_ether,
    revenue_ether - gas_cost_ether - coalesce(builder_payment_ether, 0) AS left_ether,
    (revenue_ether IS NULL)::INTEGER AS unvalued_attacks,
    (revenue_usd IS NULL)::INTEGER AS attacks_without_dollars,
    (builder_payment_ether IS NULL)::INTEGER AS untraced_attacks,
    losses.* EXCLUDE (attack_id)
FROM attacks
LEFT JOIN losses USING (attack_id)
