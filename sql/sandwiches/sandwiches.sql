-- @public
-- One row per sandwich attack on one pool, in all stored blocks that have logs.
--   block_number: The block that holds it
--   block_time: Time of that block, in UTC
--   attack_id: Block, front and back; the pools of one attack share it
--   protocol: The family of exchanges that the pool belongs to
--   pool: The pool's address, or its 32-byte id on Uniswap V4 and Balancer V2
--   front_index: Position in the block of the transaction that opens the attack
--   back_index: Position of the transaction that closes it
--   victim_indexes: Positions of the transactions between them that trade as the front does
--   victims: The senders of those transactions, in the same order
--   attacker: The front's sender
--   back_sender: The back's sender
--   contract: The contract that the front calls
--   front_hash: Hash of the front
--   back_hash: Hash of the back
--   token_in: The token that the front pays in; null for ether itself, or where no transfer shows it
--   token_out: The token that the front buys; null likewise
--   front_amount_in: What the front pays, in token_in's smallest unit
--   front_amount_out: What the front buys, in token_out's
--   back_amount_in: What the back sells, in token_out's
--   back_amount_out: What the back gets, in token_in's
--   profit: Gain on the amount both bought and sold, in token_in's smallest unit, before gas
--   profit_ether: That gain in ether, where token_in is WETH
--   gas_cost_ether: Fees of the front and the back, shared evenly among the attack's pools
SELECT
    block_number,
    block_time,
    concat_ws('-', block_number, front_index, back_index) AS attack_id,
    protocol,
    to_hex_text(pool) AS pool,
    front_index,
    back_index,
    victim_indexes,
    [to_hex_text(victim) FOR victim IN victims] AS victims,
    to_hex_text(front_sender) AS attacker,
    to_hex_text(back_sender) AS back_sender,
    to_hex_text(contract) AS contract,
    to_hex_text(front_hash) AS front_hash,
    to_hex_text(back_hash) AS back_hash,
    to_hex_text(token_in) AS token_in,
    to_hex_text(token_out) AS token_out,
    front_amount_in::BIGNUM AS front_amount_in,
    front_amount_out::BIGNUM AS front_amount_out,
    back_amount_in::BIGNUM AS back_amount_in,
    back_amount_out::BIGNUM AS back_amount_out,
    profit::BIGNUM AS profit,
    if(token_in = wrapped_native(), profit::DOUBLE / 1e18, NULL) AS profit_ether,
    gas_cost_ether / count(*) OVER (PARTITION BY block_number, front_index, back_index) AS gas_cost_ether
FROM all_verdicts
WHERE verdict = 'sandwich'
