-- One row per bot, one per builder, and one for all attacks together.
-- An attack whose revenue is unknown is left out of the costs too, so that revenue and costs compare.
SELECT
    CASE WHEN grouping(bot_id) = 0 THEN 'bot' WHEN grouping(builder) = 0 THEN 'builder' ELSE 'all' END AS total_of,
    bot_id,
    builder,
    count(*) AS attacks,
    min(block_time) AS first_time,
    max(block_time) AS last_time,
    sum(COLUMNS(['revenue_ether', 'revenue_usd', 'left_ether', 'unvalued_attacks', 'attacks_without_dollars'])),
    sum(COLUMNS(['gas_cost_ether', 'tip_ether', 'builder_payment_ether', 'to_builders_ether', 'untraced_attacks']))
        FILTER (revenue_ether IS NOT NULL),
    sum(COLUMNS('trades|^loss_(ether|usd)$'))
FROM attack_figures
GROUP BY GROUPING SETS ((bot_id), (builder), ())
