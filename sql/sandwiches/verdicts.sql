-- One row per round trip, with the verdict on it. These are the rows that `gtx label` stores.
-- A front and a back are an attack when they are one trader's, and in some pool they enclose a victim,
-- make a profit and are of like size. Each of their pools that has a victim is then a sandwich.
WITH enclosed AS (
    SELECT
        trip.block_number,
        trip.log_index,
        list(victim.transaction_index ORDER BY victim.transaction_index) AS victim_indexes,
        list(victim.sender ORDER BY victim.transaction_index) AS victims
    FROM round_trips AS trip
    JOIN trades AS victim USING (block_number, address, pool, side_in, side_out)
    WHERE victim.transaction_index > trip.front_index
        AND victim.transaction_index < trip.back_index
        AND victim.sender NOT IN (trip.front_sender, trip.back_sender)
    GROUP BY ALL
),

-- Between two attacks on one pool, the first's back and the second's front are not a third.
attempts AS (
    SELECT *, victims IS NOT NULL AS has_victim
    FROM round_trips
    LEFT JOIN enclosed USING (block_number, log_index)
    WINDOW series AS (
        PARTITION BY block_number, address, pool, coalesce(private_contract, front_sender), victims IS NULL
        ORDER BY log_index
    )
    QUALIFY side_in = first(side_in) OVER series
        OR front_index != lag(back_index) OVER series
        OR front_amount_in > 1.25 * lag(front_amount_out) OVER series  -- it sold enough to open a position too
),

measured AS (
    SELECT
        *,
        matched_profit(front_amount_in, front_amount_out, back_amount_in, back_amount_out) AS profit,
        len(list_distinct(flatten(list(victim_indexes) OVER legs))) = back_index - front_index - 1
            AS encloses_only_victims,
        -- Two senders could be clients of one custodian, so more is asked of them.
        leg_likeness >= if(front_sender = back_sender OR encloses_only_victims, 0.25, 0.99) AS legs_match
    FROM attempts
    WINDOW legs AS (PARTITION BY block_number, front_index, back_index)
)

SELECT
    block_number,
    front.block_time,
    CASE
        WHEN NOT has_victim THEN 'no victim'
        WHEN NOT is_one_trader THEN 'no keeper'
        WHEN bool_or(has_victim AND profit > 0 AND legs_match) OVER legs THEN 'sandwich'
        WHEN profit <= 0 THEN 'no profit'
        ELSE 'unlike legs'
    END AS verdict,
    protocol,
    pool,
    front_index,
    back_index,
    victim_indexes,
    victims,
    front_sender,
    back_sender,
    contract,
    private_contract,
    front.transaction_hash AS front_hash,
    back.transaction_hash AS back_hash,
    token_in,
    token_out,
    -- Parquet has no integer this wide.
    front_amount_in::VARCHAR AS front_amount_in,
    front_amount_out::VARCHAR AS front_amount_out,
    back_amount_in::VARCHAR AS back_amount_in,
    back_amount_out::VARCHAR AS back_amount_out,
    profit::VARCHAR AS profit,
    (front.fee_wei + back.fee_wei) / 1e18 AS gas_cost_ether
FROM measured
JOIN leg_transactions AS front USING (block_number)
JOIN leg_transactions AS back USING (block_number)
WHERE front.transaction_index = front_index AND back.transaction_index = back_index
WINDOW legs AS (PARTITION BY block_number, front_index, back_index)
