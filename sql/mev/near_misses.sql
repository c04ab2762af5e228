-- @public
-- One row per round trip in one pool that is not a sandwich. Its senders get no label from these blocks,
-- unless they also attack.
--   block_number: The block that holds it
--   pool: The pool's address, or its 32-byte id where one contract holds many pools
--   front_index: Position in the block of the transaction that opens it
--   back_index: Position of the transaction that closes it
--   front_sender: The front's sender
--   back_sender: The back's sender
--   reason: Why not: no victim, no keeper, unlike legs, crowd or no profit
SELECT
    block_number,
    to_hex_text(pool) AS pool,
    front_index,
    back_index,
    to_hex_text(front_sender) AS front_sender,
    to_hex_text(back_sender) AS back_sender,
    reason
FROM found_flawed_trips
