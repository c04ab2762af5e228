-- One row per leg of an act: an attack, a liquidation, just-in-time liquidity or an arbitrage. A transaction
-- belongs to the first of these that it is part of, so that its money counts once.
WITH proposed AS (
    SELECT 'sandwich' AS strategy, 1 AS priority, * EXCLUDE (first_index)
    FROM attack_legs
    SEMI JOIN victim_trades USING (block_number, first_index)
    UNION ALL BY NAME
    SELECT 'liquidation' AS strategy, 2 AS priority, * FROM liquidation_legs
    UNION ALL BY NAME
    SELECT 'jit_liquidity' AS strategy, 3 AS priority, * FROM jit_legs
    UNION ALL BY NAME
    SELECT 'arbitrage' AS strategy, 4 AS priority, * FROM arbitrage_legs
),

claimed AS (
    SELECT
        *,
        (priority, legs) = min((priority, legs)) OVER (PARTITION BY block_number, transaction_index)
            AS is_first_claim
    FROM (SELECT *, legs[1] AS first_index, unnest(legs) AS transaction_index FROM proposed)
),

kept AS (
    SELECT * FROM claimed QUALIFY bool_and(is_first_claim) OVER (PARTITION BY block_number, priority, legs)
)

SELECT
    kept.* EXCLUDE (priority, is_first_claim),
    tx.block_time,
    tx.transaction_hash,
    tx.sender,
    tx.called,
    list_concat(holders, list(tx.sender) OVER (PARTITION BY block_number, first_index)) AS accounts,
    tx.gas_used::DOUBLE * tx.gas_price_wei::DOUBLE + coalesce(tx.l1_fee_wei, 0) AS fee_wei,
    -- A chain's own transactions can pay less than the base fee. A header that was not stored leaves it unknown.
    if(
        block.block_number IS NULL, NULL, tx.gas_used * greatest(
            tx.gas_price_wei - coalesce(block.base_fee_wei, 0), 0
        )::DOUBLE
    )
        AS tip_wei,
    block.fee_recipient,
    builder_name(block.extra_data, block.fee_recipient) AS builder,
    block_number IN (SELECT block_number FROM transfers WHERE is_ether) AS logs_ether
FROM kept
JOIN market_transactions AS tx USING (block_number, transaction_index)
LEFT JOIN stored_blocks AS block USING (block_number)
