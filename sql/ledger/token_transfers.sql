-- @public
-- One row per ERC-20 transfer, as its token logs it.
--   block_number: The block that holds it
--   block_time: Time of that block, in UTC
--   transaction_index: Position in the block of its transaction
--   transaction_hash: Hash of that transaction
--   log_index: Position of its event among the block's logs
--   token: The token's contract
--   from_address: Whose tokens they were; the zero address where they are minted
--   to_address: Who gets them
--   amount: In the token's smallest unit
SELECT
    block_number,
    tx.block_time,
    transaction_index,
    to_hex_text(tx.transaction_hash) AS transaction_hash,
    log_index,
    to_hex_text(transfer.address) AS token,
    to_hex_text(from_topic[13:]) AS from_address,
    to_hex_text(to_topic[13:]) AS to_address,
    uint256_at(word, 0) AS amount
FROM transfer_logs AS transfer
LEFT JOIN stored_transactions AS tx USING (block_number, transaction_index)
WHERE NOT is_ether
