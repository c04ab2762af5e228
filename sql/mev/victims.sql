-- @public
-- One row per attack and victim's trade in one of its pools. Losses are null until `gtx label` has run.
--   attack_id: As in `attacks`
--   block_number: The block that holds it
--   block_time: Time of that block, in UTC
--   transaction_index: Position in the block of the victim's transaction
--   transaction_hash: Its hash
--   address: Its sender
--   protocol: As in `sandwiches`
--   pool: As in `sandwiches`
--   token_in: The token that it paid in
--   token_out: The token that it bought
--   amount_in: What the pool took, in token_in's smallest unit
--   amount_out: What the pool paid, in token_out's, before any tax
--   loss: How much more of token_out would have reached it without the attacker's legs, after any tax
--   loss_share: The loss as a share of what would have reached it
--   loss_ether: The worth of the loss
--   loss_usd: The same in dollars
--   loss_method: constant_product or concentrated, which are exact, or estimated
WITH trades AS (
    SELECT
        block_number,
        block_time,
        first_index,
        leg_indexes,
        pool.market,
        pool.protocol,
        pool.pool,
        unnest(pool.victims, recursive := true)
    FROM (SELECT * EXCLUDE (pool, protocol), unnest(pools) AS pool FROM found_attacks)
)

SELECT
    attack_id(block_number, leg_indexes) AS attack_id,
    block_number,
    block_time,
    transaction_index,
    to_hex_text(transaction_hash) AS transaction_hash,
    to_hex_text(address) AS address,
    protocol,
    to_hex_text(pool) AS pool,
    to_hex_text(token_in) AS token_in,
    to_hex_text(token_out) AS token_out,
    amount_in::BIGNUM AS amount_in,
    amount_out::BIGNUM AS amount_out,
    loss::BIGNUM AS loss,
    loss_share,
    ether AS loss_ether,
    usd AS loss_usd,
    loss_method
FROM trades
LEFT JOIN valued_losses USING (block_number, first_index, market, transaction_index)
