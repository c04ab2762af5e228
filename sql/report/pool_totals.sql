-- One row per pool in which somebody was sandwiched.
SELECT
    pool,
    min(protocol) AS protocol,
    list_sort(list_distinct(list(token_in) || list(token_out))) AS tokens,
    count(DISTINCT attack_id) AS attacks,
    sum(COLUMNS('trades|^loss_(ether|usd)$'))
FROM victim_figures
GROUP BY pool
