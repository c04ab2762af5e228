-- One row per attack: the flawless round trips of one trader that overlap, if any of them gains. So one
-- attack takes in several pools, and a back that is also the next front.
WITH trips AS (
    SELECT
        *,
        coalesce(max(holder) FILTER (holder = back_contract) OVER same_back, back_sender) AS trader
    FROM round_trips
    WHERE flaw IS NULL
    WINDOW same_back AS (PARTITION BY block_number, back_index)
),

starts AS (
    SELECT *, front_index > coalesce(max(back_index) OVER earlier, -1) AS is_first
    FROM trips
    WINDOW earlier AS (
        PARTITION BY block_number, trader ORDER BY front_index GROUPS UNBOUNDED PRECEDING EXCLUDE GROUP
    )
),

grouped AS (
    SELECT
        *,
        max(front_index) FILTER (is_first) OVER (PARTITION BY block_number, trader ORDER BY front_index)
            AS first_index
    FROM starts
),

-- A wallet that does nothing in a leg but pay for its trade, or take the proceeds, is the trader's too.
wallets AS (
    SELECT block_number, first_index, list(holder) AS holders
    FROM (
        SELECT
            block_number,
            first_index,
            holder,
            max(-change / CASE token WHEN token0 THEN amount0 WHEN token1 THEN amount1 END) AS share
        FROM (SELECT DISTINCT block_number, first_index, market, unnest(legs) AS transaction_index FROM grouped)
        JOIN trades USING (block_number, market, transaction_index)
        JOIN holdings USING (block_number, transaction_index)
        GROUP BY block_number, first_index, market, transaction_index, holder
        HAVING count(*) = 1
    )
    WHERE share BETWEEN 0.9 AND 1.1
    GROUP BY block_number, first_index
)

SELECT
    block_number,
    first_index,
    list_sort(list_distinct(flatten(list(legs)))) AS legs,
    list_distinct(list_concat(list(holder), any_value(wallets.holders))) AS holders,
    max(holder) FILTER (holder = back_contract) AS contract
FROM grouped
LEFT JOIN wallets USING (block_number, first_index)
GROUP BY block_number, first_index
HAVING bool_or(gains)
