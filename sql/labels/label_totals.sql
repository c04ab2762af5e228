-- One row of counts, for the summary that `gtx label` prints.
SELECT
    coalesce(sum(pool_count), 0) AS sandwiches,
    (SELECT count(*) FROM (SELECT DISTINCT block_number, unnest(victim_indexes) FROM found_attacks)) AS victims,
    (SELECT count(*) FROM doubtful_senders) AS doubtful,
    count(*) FILTER (strategy = 'arbitrage') AS arbitrages,
    count(*) FILTER (strategy = 'liquidation') AS liquidations,
    count(*) FILTER (strategy = 'jit_liquidity') AS jit_liquidity
FROM found_acts
