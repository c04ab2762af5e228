-- One row per attack and market in which it has a victim, seen in the direction of the front. The legs that
-- trade that way add up to the front, and the others to the back. Wide integers are text, for Parquet's sake.
WITH netted AS (
    SELECT
        * EXCLUDE (log_index, sqrt_price, liquidity, ether_sides, separate_vault, amount0, amount1),
        sum(amount0) AS amount0,
        sum(amount1) AS amount1
    FROM enclosed_swaps
    WHERE (is_leg OR is_victim) AND NOT is_tax_sale
    GROUP BY ALL
),

oriented AS (
    SELECT
        *,
        amount0 > amount1 AS pays0,
        first(amount0 > amount1) OVER (
            PARTITION BY block_number, first_index, market ORDER BY transaction_index
        )
            AS front_pays0,
        greatest(amount0, amount1) AS amount_in,
        -least(amount0, amount1) AS amount_out
    FROM netted
)

SELECT
    block_number,
    first_index,
    market,
    protocol,
    pool,
    if(front_pays0, token0, token1) AS token_in,
    if(front_pays0, token1, token0) AS token_out,
    min(transaction_index) AS front_index,
    max(transaction_index) AS back_index,
    arg_min(called, transaction_index) AS called,
    (sum(amount_in) FILTER (is_leg AND pays0 = front_pays0))::VARCHAR AS front_amount_in,
    (sum(amount_out) FILTER (is_leg AND pays0 = front_pays0))::VARCHAR AS front_amount_out,
    (sum(amount_in) FILTER (is_leg AND pays0 != front_pays0))::VARCHAR AS back_amount_in,
    (sum(amount_out) FILTER (is_leg AND pays0 != front_pays0))::VARCHAR AS back_amount_out,
    list({
        'transaction_index': transaction_index,
        'transaction_hash': transaction_hash,
        'address': sender,
        'token_in': if(pays0, token0, token1),
        'token_out': if(pays0, token1, token0),
        'amount_in': amount_in::VARCHAR,
        'amount_out': amount_out::VARCHAR
    } ORDER BY transaction_index) FILTER (is_victim) AS victims
FROM oriented
GROUP BY block_number, first_index, market, protocol, pool, token0, token1, front_pays0
