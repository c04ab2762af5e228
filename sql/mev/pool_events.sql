-- What it takes to run each attacked market again without the attack: its swaps and changes of liquidity in
-- order, each with the state that it left, and what reached a victim after any tax.
WITH markets AS (
    SELECT
        block_number,
        first_index,
        market,
        address,
        pool,
        unnest(range(min(transaction_index), max(transaction_index)))::INTEGER AS transaction_index
    FROM enclosed_swaps
    GROUP BY block_number, first_index, market, address, pool
),

liquidity AS (
    SELECT
        block_number,
        first_index,
        market,
        transaction_index,
        log_index,
        address,
        transaction_index IN legs AS is_leg,
        amount0 AS added0,
        amount1 AS added1,
        liquidity::VARCHAR AS added_liquidity
    FROM markets
    JOIN liquidity_changes USING (block_number, transaction_index, address, pool)
    JOIN attack_legs USING (block_number, first_index)
),

-- A tax on a purchase shows as the pool's payment in two parts. The larger is the buyer's.
payouts AS (
    SELECT
        swap.block_number,
        first_index,
        market,
        swap.transaction_index,
        log_index,
        arg_max(word, transfer.amount) AS received
    FROM (
        SELECT *
        FROM enclosed_swaps
        WHERE is_victim
        QUALIFY count(*) OVER (PARTITION BY block_number, first_index, market, transaction_index) = 1
    ) AS swap
    JOIN transfers AS transfer USING (block_number, transaction_index)
    WHERE pool = address AND from_address = address
        AND token = if(amount0 < amount1, token0, token1)
        AND transfer.amount / -least(amount0, amount1) BETWEEN 0.5 AND 1 + 1e-12
    GROUP BY ALL
)

SELECT
    event.block_number,
    event.first_index,
    event.market,
    event.transaction_index,
    is_leg,
    is_victim,
    token0,
    token1,
    coalesce(amount0::VARCHAR, added0::VARCHAR) AS amount0,
    coalesce(amount1::VARCHAR, added1::VARCHAR) AS amount1,
    event.amount0 IS NOT NULL AS is_swap,
    added_liquidity,
    state.first,
    state.second,
    state.is_concentrated,
    received
FROM (SELECT * FROM enclosed_swaps UNION ALL BY NAME SELECT * FROM liquidity) AS event
SEMI JOIN acts USING (block_number, first_index)
LEFT JOIN pool_states AS state USING (block_number, log_index, address)
LEFT JOIN payouts
    ON payouts.block_number = event.block_number
    AND payouts.first_index = event.first_index
    AND payouts.market = event.market
    AND payouts.transaction_index = event.transaction_index
    AND payouts.log_index IS NOT DISTINCT FROM event.log_index
ORDER BY event.block_number, event.first_index, event.market, event.transaction_index, event.log_index
