-- @public
-- One row per attack and pool in which it has a victim. The money of an attack's rows adds up to its own.
--   block_number: The block that holds it
--   block_time: Time of that block, in UTC
--   attack_id: As in `attacks`
--   protocol: The family of exchanges that the pool belongs to, or unknown
--   pool: The pool's address, or its 32-byte id where one contract holds many pools
--   front_index: Position in the block of the first leg that trades in the pool
--   back_index: Position of the last
--   victim_indexes: Positions of the victims between them
--   victims: The senders of those transactions, in the same order
--   attacker: The front's sender
--   back_sender: The back's sender
--   contract: The contract that the front calls
--   front_hash: Hash of the front
--   back_hash: Hash of the back
--   token_in: The token that the front pays in; WETH for ether too, and null where no transfer shows it
--   token_out: The token that the front buys; likewise
--   front_amount_in: What the pool takes from the fronts, in token_in's smallest unit
--   front_amount_out: What it pays them, in token_out's
--   back_amount_in: What it takes from the backs, in token_out's
--   back_amount_out: What it pays them, in token_in's
--   profit: Gain on the amount both bought and sold, in token_in's smallest unit, after any tax and before gas
--   profit_ether: The worth of that gain, and an even share of the rest of the attack's revenue
--   gas_cost_ether: An even share of the attack's gas cost
WITH found AS (SELECT * FROM found_attacks),

items AS (
    SELECT
        * EXCLUDE (item),
        item.*,
        item.token_in AS token,
        item.profit::DOUBLE AS amount,
        item.token_out AS counter_token,
        amount * item.front_amount_out::DOUBLE / item.front_amount_in::DOUBLE AS counter_amount
    FROM (SELECT * EXCLUDE (pool, protocol), unnest(pools) AS item FROM with_money(found))
)

SELECT
    block_number,
    block_time,
    attack_id(block_number, leg_indexes) AS attack_id,
    protocol,
    to_hex_text(pool) AS pool,
    front_index,
    back_index,
    [victim.transaction_index FOR victim IN sandwich.victims] AS victim_indexes,
    [to_hex_text(victim.address) FOR victim IN sandwich.victims] AS victims,
    to_hex_text(senders[list_position(leg_indexes, front_index)]) AS attacker,
    to_hex_text(senders[list_position(leg_indexes, back_index)]) AS back_sender,
    to_hex_text(called) AS contract,
    to_hex_text(leg_hashes[list_position(leg_indexes, front_index)]) AS front_hash,
    to_hex_text(leg_hashes[list_position(leg_indexes, back_index)]) AS back_hash,
    to_hex_text(token_in) AS token_in,
    to_hex_text(token_out) AS token_out,
    front_amount_in::BIGNUM AS front_amount_in,
    front_amount_out::BIGNUM AS front_amount_out,
    back_amount_in::BIGNUM AS back_amount_in,
    back_amount_out::BIGNUM AS back_amount_out,
    profit::BIGNUM AS profit,
    coalesce(ether, 0) - known_sum(
        list(coalesce(ether, 0)) OVER attack
    ) / pool_count + revenue_ether / pool_count AS profit_ether,
    gas_cost_ether / pool_count AS gas_cost_ether
FROM with_worth(items) AS sandwich
WINDOW attack AS (PARTITION BY block_number, first_index)
