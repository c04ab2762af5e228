-- One row per trade (the back) that reverses an earlier one (the front) in its block and pool, where the
-- two have a party in common: a sender, the contract called, or the back's sender as the front's recipient.
WITH by_party AS (
    SELECT
        block_number,
        party,
        unnest(list(struct_pack(side_in, side_out, transaction_index, log_index)), recursive := true),
        min(log_index) AS series  -- stands for the pool
    FROM (SELECT *, unnest(list_distinct([sender, contract, recipient])) AS party FROM trades)
    GROUP BY block_number, address, pool, party
    HAVING min(side_in) < max(side_in)
        -- A contract that a third sender trades through is open to the public.
        AND (count(DISTINCT sender) <= 2 OR bool_or(party = sender))
),

latest_fronts AS (
    SELECT block_number, party, back.log_index AS back_log, max(front.log_index) AS front_log
    FROM by_party AS front
    JOIN by_party AS back USING (block_number, party, series)
    WHERE back.side_in = front.side_out
        AND back.side_out = front.side_in
        AND back.transaction_index > front.transaction_index
    GROUP BY ALL
),

pairs AS (
    SELECT block_number, front_log, back_log, list(party) AS parties FROM latest_fronts GROUP BY ALL
)

SELECT
    front.* RENAME (sender AS front_sender),
    back.transaction_index AS back_index,
    back.sender AS back_sender,
    back.amount_in AS back_amount_in,
    back.amount_out AS back_amount_out,
    list_intersect(parties, [back.sender, back.contract]) AS parties
FROM pairs
JOIN trades AS front ON front.block_number = pairs.block_number AND front.log_index = front_log
JOIN trades AS back ON back.block_number = pairs.block_number AND back.log_index = back_log
WHERE list_has_any(parties, [back.sender, back.contract])
