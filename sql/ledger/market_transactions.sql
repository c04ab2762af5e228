-- One row per transaction that can play a part in an act: it moves more than one token, or it logs a swap, a
-- change of liquidity or a liquidation. Most transactions do neither.
SELECT
    block_number,
    transaction_index,
    block_time,
    transaction_hash,
    from_address AS sender,
    to_address AS called,
    gas_used,
    gas_price_wei,
    l1_fee_wei
FROM stored_transactions
SEMI JOIN (
    SELECT block_number, transaction_index FROM transfers GROUP BY ALL HAVING min(hash(token)) < max(hash(token))
    UNION ALL
    SELECT block_number, transaction_index FROM event_logs WHERE event NOT IN ('wrap', 'claim', 'v2_sync')
)
    USING (block_number, transaction_index)
