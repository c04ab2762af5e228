-- One row per round trip that is no part of an attack, judged by the holder that comes nearest to one.
WITH proven AS (
    SELECT block_number, unnest(leg_indexes) AS transaction_index FROM acts WHERE strategy = 'sandwich'
)

SELECT
    block_number,
    pool,
    front_index,
    back_index,
    front_sender,
    back_sender,
    coalesce(flaw, 'no profit') AS reason
FROM round_trips AS trip
ANTI JOIN proven ON proven.block_number = trip.block_number AND transaction_index = front_index
ANTI JOIN proven AS later ON later.block_number = trip.block_number AND later.transaction_index = back_index
-- Two senders who do nothing else alike are just two users of one contract.
WHERE front_sender = back_sender OR victims > 0 OR closed >= 0.9
QUALIFY row_number() OVER (
    PARTITION BY block_number, pool, front_index ORDER BY closed DESC, back_index, market, holder
) = 1
