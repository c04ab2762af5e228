-- @public
-- One row per stored block.
--   block_number: Height of the block
--   block_hash: Hash of the block
--   parent_hash: Hash of the block before it
--   block_time: When it was made, in UTC
--   fee_recipient: The miner or builder
--   gas_used: Gas that its transactions used
--   gas_limit: The most gas that it could hold
--   base_fee_wei: Price of one gas that is burnt; null before London
--   transaction_count: Number of transactions in it
--   extra_data: The header's free bytes; null where they were not stored
--   builder: What the builder calls itself in those, which is unchecked; or else the fee recipient
SELECT
    block_number,
    to_hex_text(block_hash) AS block_hash,
    to_hex_text(parent_hash) AS parent_hash,
    block_time,
    to_hex_text(fee_recipient) AS fee_recipient,
    gas_used,
    gas_limit,
    base_fee_wei,
    transaction_count,
    to_hex_text(extra_data) AS extra_data,
    builder_name(extra_data, stored_blocks.fee_recipient) AS builder
FROM stored_blocks
