-- One row per block and token that a deep pool trades for ether or dollars, with the price of its smallest
-- unit. A pool's price is the one that its last swap of the block leaves, so none is from inside a sandwich.
WITH last_swaps AS (
    SELECT
        block_number,
        address,
        token0,
        token1,
        max(log_index) AS log_index,
        arg_max(abs(amount0::DOUBLE), log_index) AS amount0,
        arg_max(abs(amount1::DOUBLE), log_index) AS amount1
    FROM pool_swaps
    GROUP BY block_number, market, address, token0, token1
),

states AS (
    SELECT
        last_swaps.*,
        is_concentrated,
        approximate_uint256(first) AS first,
        approximate_uint256(second) AS second
    FROM last_swaps
    JOIN pool_states USING (block_number, log_index, address)
),

reserves AS (
    SELECT
        *,
        if(is_concentrated, second / first * 2 ** 96, first) AS reserve0,
        if(is_concentrated, second * first / 2 ** 96, second) AS reserve1
    FROM states
    WHERE first > 0 AND second > 0
),

sides AS (
    SELECT
        block_number,
        unnest([token0, token1]) AS token,
        unnest([token1, token0]) AS currency,
        unnest([reserve1 / reserve0, reserve0 / reserve1]) AS rate,
        unnest([reserve1, reserve0]) AS depth,
        unnest([amount1, amount0]) AS volume
    FROM reserves
    -- A swap that moves the price far, or pays another price than the pool claims, proves nothing.
    WHERE likeness(reserve1 / reserve0, amount1 / amount0) >= 0.9
)

-- Reserves can be made up, but not the ether or dollars that changed hands. So the largest swap decides.
SELECT
    block_number,
    sides.token,
    arg_max(rate * unit_ether, (volume * unit_ether, rate)) FILTER (depth * unit_ether >= 10) AS ether,
    arg_max(rate * unit_usd, (volume * unit_usd, rate)) FILTER (depth * unit_usd >= 25_000) AS usd
FROM sides
JOIN currencies ON currencies.token = sides.currency
WHERE sides.token != sides.currency
GROUP BY block_number, sides.token
HAVING coalesce(ether, usd) IS NOT NULL
