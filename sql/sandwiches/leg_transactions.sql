-- One row per transaction that is the front or the back of a round trip.
SELECT
    block_number,
    transaction_index,
    block_time,
    transaction_hash,
    gas_used * gas_price_wei::DOUBLE + coalesce(l1_fee_wei, 0) AS fee_wei
FROM stored_transactions
SEMI JOIN (SELECT block_number, unnest([front_index, back_index]) AS transaction_index FROM round_trips)
    USING (block_number, transaction_index)
