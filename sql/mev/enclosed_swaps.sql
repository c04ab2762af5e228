-- One row per attack and swap in a market where it has a victim, from its front to its back, exactly.
WITH enclosed AS (
    SELECT
        block_number,
        first_index,
        market,
        legs,
        unnest(range(front_index, back_index + 1))::INTEGER AS transaction_index
    FROM (SELECT DISTINCT block_number, first_index, market, front_index, back_index FROM victim_trades)
    JOIN attack_legs USING (block_number, first_index)
),

from_transfers AS (
    SELECT
        enclosed.*,
        protocol,
        address,
        pool,
        token0,
        token1,
        false AS is_tax_sale,
        sum(if(to_address = address, exact, -exact)) FILTER (token = token0) AS amount0,
        sum(if(to_address = address, exact, -exact)) FILTER (token = token1) AS amount1
    FROM enclosed
    JOIN (SELECT * EXCLUDE (amount0, amount1) FROM trades WHERE protocol = 'unknown')
        USING (block_number, transaction_index, market)
    JOIN (
        SELECT *, uint256_at(word, 0) AS exact
        FROM transfers SEMI JOIN enclosed USING (block_number, transaction_index)
    )
        USING (block_number, transaction_index)
    WHERE address IN (from_address, to_address)
    GROUP BY ALL
),

swaps AS (
    SELECT * FROM enclosed JOIN pool_swaps USING (block_number, transaction_index, market)
    UNION ALL BY NAME
    SELECT * FROM from_transfers
)

SELECT
    swaps.* EXCLUDE (legs),
    transaction_index IN legs AS is_leg,
    victim.market IS NOT NULL AND NOT is_tax_sale AS is_victim,
    transaction_hash,
    sender,
    called
FROM swaps
LEFT JOIN victim_trades AS victim USING (block_number, first_index, market, transaction_index)
JOIN market_transactions USING (block_number, transaction_index)
