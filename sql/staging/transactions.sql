-- @public
-- One row per transaction, however often and from wherever it was fetched.
--   transaction_hash: Hash of the transaction
--   block_number: The block that holds it
--   block_time: Time of that block, in UTC
--   transaction_index: Position in the block, from 0
--   nonce: How many transactions the sender had sent before
--   from_address: The sender; null for a genesis allocation
--   to_address: The recipient; null where a contract is created
--   contract_address: The contract that it creates, or failed to create
--   value_wei: Ether sent
--   gas_limit: The most gas that the sender allowed
--   gas_used: Gas consumed
--   gas_price_wei: Price paid for one gas, base fee included
--   success: Whether it succeeded; null in a node's receipts before Byzantium
--   method_id: First four bytes of the calldata; null where there are fewer
--   input: The calldata
--   transaction_type: EIP-2718 type; null from Etherscan
--   max_fee_per_gas_wei: EIP-1559 fee cap; null for older types and from Etherscan
--   max_priority_fee_per_gas_wei: EIP-1559 tip cap; null for older types and from Etherscan
--   l1_fee_wei: Data fee paid beside gas on OP-stack chains
SELECT
    to_hex_text(transaction_hash) AS transaction_hash,
    block_number,
    block_time,
    transaction_index,
    nonce,
    to_hex_text(from_address) AS from_address,
    to_hex_text(to_address) AS to_address,
    to_hex_text(contract_address) AS contract_address,
    value_wei,
    gas_limit,
    gas_used,
    gas_price_wei,
    success,
    to_hex_text(method_id) AS method_id,
    to_hex_text(input) AS input,
    transaction_type,
    max_fee_per_gas_wei,
    max_priority_fee_per_gas_wei,
    l1_fee_wei
FROM stored_transactions
