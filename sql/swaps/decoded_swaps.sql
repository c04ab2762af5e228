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
    coalesce(if(pays_in_0, coin0, coin1), if(pays_in_0, token0, token1), if(pays_in_0, '0', '1')::BLOB) AS side_in,
    coalesce(if(pays_in_0, coin1, coin0), if(pays_in_0, token1, token0), if(pays_in_0, '1', '0')::BLOB) AS side_out,
    if(pays_in_0, token0, token1) AS named_token_in,
    if(pays_in_0, token1, token0) AS named_token_out,
    if(pays_in_0, amount0, amount1) AS amount_in,
    -if(pays_in_0, amount1, amount0) AS amount_out
FROM (SELECT *, amount0 > amount1 AS pays_in_0 FROM exchange_swaps)
WHERE sign(amount0::DOUBLE) * sign(amount1::DOUBLE) < 0
