-- One row per attack and victim's trade. A victim is another sender who trades the way that the attack's
-- legs have pushed a market, before a later leg trades back.
WITH leg_trades AS (
    SELECT *
    FROM (SELECT block_number, first_index, legs, unnest(legs) AS transaction_index FROM attack_legs)
    JOIN trades USING (block_number, transaction_index)
),

attacked AS (
    SELECT
        block_number,
        first_index,
        market,
        any_value(legs) AS legs,
        list(sender) AS senders,
        -- The position is in the token that the legs buy and sell in the more equal amounts.
        closure(sum(amount0), sum(abs(amount0))) >= closure(sum(amount1), sum(abs(amount1))) AS is_in_side0,
        min(transaction_index) AS front_index,
        max(transaction_index) AS back_index
    FROM leg_trades
    GROUP BY block_number, first_index, market
    HAVING min(direction) < max(direction)
)

SELECT block_number, first_index, market, front_index, back_index, transaction_index
FROM (SELECT *, unnest(range(front_index, back_index))::INTEGER AS transaction_index FROM attacked)
JOIN trades USING (block_number, market, transaction_index)
WINDOW so_far AS (PARTITION BY block_number, first_index, market ORDER BY transaction_index)
QUALIFY sender NOT IN senders
    AND direction = sign(sum(if(is_in_side0, amount0, -amount1)) FILTER (transaction_index IN legs) OVER so_far)
