-- @public
-- One row per swap on an exchange that gtx knows, read live from the stored logs.
--   block_number: The block that holds it
--   transaction_index: Position in the block of its transaction
--   log_index: Position of its event among the block's logs
--   protocol: The family of exchanges whose event it emits; forks count as their original
--   pool: The pool's address, or its 32-byte id on Uniswap V4 and Balancer V2
--   token_in: The token paid into the pool; null for ether itself, or where no transfer shows it
--   token_out: The token paid out of the pool; null likewise
--   amount_in: Amount paid in, in the token's smallest unit
--   amount_out: Amount paid out, in the token's smallest unit
SELECT
    block_number,
    transaction_index,
    log_index,
    protocol,
    to_hex_text(pool) AS pool,
    to_hex_text(token_in) AS token_in,
    to_hex_text(token_out) AS token_out,
    amount_in,
    amount_out
FROM with_tokens(decoded_swaps, token_transfers)
