-- One row per swap, as bytes, with only the tokens that its event names.
-- A side is one of the pool's assets. An event that does not pay one side in and the other out, such
-- as a flash loan, is no swap.
SELECT
    block_number,
    transaction_index,
    log_index,
    protocol,
    address,
    pool,
    recipient,
    if(pays_in_0, side0, side1) AS side_in,
    if(pays_in_0, side1, side0) AS side_out,
    if(pays_in_0, token0, token1) AS named_token_in,
    if(pays_in_0, token1, token0) AS named_token_out,
    if(pays_in_0, amount0, amount1) AS amount_in,
    -if(pays_in_0, amount1, amount0) AS amount_out
FROM (
    SELECT
        *,
        amount0 > amount1 AS pays_in_0,
        coalesce(coin0, token0, '0'::BLOB) AS side0,
        coalesce(coin1, token1, '1'::BLOB) AS side1
    FROM exchange_swaps
)
WHERE sign(amount0::DOUBLE) * sign(amount1::DOUBLE) < 0
