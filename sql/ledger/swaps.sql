-- @public
-- One row per swap on an exchange whose event gtx knows, read live from the stored logs.
--   block_number: The block that holds it
--   transaction_index: Position in the block of its transaction
--   log_index: Position of its event among the block's logs
--   protocol: The family of exchanges whose event it emits; forks count as their original
--   pool: The pool's address, or its 32-byte id where one contract holds many pools
--   token_in: The token paid into the pool; WETH for ether too, and null where no transfer shows it
--   token_out: The token paid out of the pool; likewise
--   amount_in: Amount paid in, in the token's smallest unit
--   amount_out: Amount paid out, in the token's smallest unit
--   block_time: Time of the block, in UTC
--   transaction_hash: Hash of the transaction
--   trader: The sender of the transaction
SELECT
    block_number,
    transaction_index,
    log_index,
    protocol,
    to_hex_text(pool) AS pool,
    to_hex_text(if(amount0 > amount1, token0, token1)) AS token_in,
    to_hex_text(if(amount0 > amount1, token1, token0)) AS token_out,
    greatest(amount0, amount1) AS amount_in,
    -least(amount0, amount1) AS amount_out,
    tx.block_time,
    to_hex_text(tx.transaction_hash) AS transaction_hash,
    to_hex_text(tx.from_address) AS trader
FROM (SELECT * EXCLUDE (token0, token1) FROM decoded_swaps)
LEFT JOIN market_tokens USING (block_number, market)
LEFT JOIN stored_transactions AS tx USING (block_number, transaction_index)
