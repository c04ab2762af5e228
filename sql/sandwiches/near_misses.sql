-- @public
-- One row per round trip in one pool that is not a sandwich. Its senders get no label from these blocks,
-- unless they also attack.
--   block_number: The block that holds it
--   pool: The pool's address, or its 32-byte id on Uniswap V4 and Balancer V2
--   front_index: Position in the block of the transaction that opens it
--   back_index: Position of the transaction that closes it
--   front_sender: The front's sender
--   back_sender: The back's sender
--   reason: What it lacks: no victim, no keeper, no profit or unlike legs
SELECT
    block_number,
    to_hex_text(pool) AS pool,
    front_index,
    back_index,
    to_hex_text(front_sender) AS front_sender,
    to_hex_text(back_sender) AS back_sender,
    verdict AS reason
FROM all_verdicts
WHERE verdict != 'sandwich'
