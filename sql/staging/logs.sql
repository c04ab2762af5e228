-- @public
-- One row per log of the stored blocks.
--   block_number: The block that holds it
--   transaction_index: Position in the block of the transaction that emitted it
--   log_index: Position among the block's logs, from 0
--   address: The contract that emitted it
--   topic0: Hash of the event's signature
--   topic1: First indexed field
--   topic2: Second indexed field
--   topic3: Third indexed field
--   data: The other fields, as 32-byte words
--   block_time: Time of the block, in UTC
--   transaction_hash: Hash of the transaction
SELECT
    block_number,
    transaction_index,
    log_index,
    to_hex_text(address) AS address,
    to_hex_text(topic0) AS topic0,
    to_hex_text(topic1) AS topic1,
    to_hex_text(topic2) AS topic2,
    to_hex_text(topic3) AS topic3,
    to_hex_text(data) AS data,
    tx.block_time,
    to_hex_text(tx.transaction_hash) AS transaction_hash
FROM stored_logs
LEFT JOIN stored_transactions AS tx USING (block_number, transaction_index)
