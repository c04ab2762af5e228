-- One row per account and transaction that it sent, received or was created by.
WITH involved AS (
    SELECT owner.account, owner.counted_from, true AS is_sent, tx.*
    FROM stored_activity AS tx
    JOIN account_blocks AS owner ON owner.address = tx.from_address
    WHERE tx.block_number BETWEEN owner.first_block AND owner.last_block

    UNION ALL

    SELECT owner.account, owner.counted_from, false AS is_sent, tx.*
    FROM stored_activity AS tx
    JOIN account_blocks AS owner ON owner.address = coalesce(tx.to_address, tx.contract_address)
    WHERE tx.block_number BETWEEN owner.first_block AND owner.last_block
        AND tx.from_address IS DISTINCT FROM owner.address
)

SELECT
    account,
    (block_number << 24) | transaction_index AS position,
    block_number >= counted_from AS is_counted,
    block_number,
    transaction_index,
    epoch_us(block_time) AS time_us,
    is_sent,
    -- Only ever compared within one history, where a hash does as well and sorts faster.
    hash(if(is_sent, coalesce(to_address, contract_address), from_address)) AS counterparty,
    if(method_id IS NOT NULL AND to_address IS NOT NULL, hash(method_id), NULL) AS method,
    to_address IS NULL AS is_creation,
    success,
    value_wei,
    gas_used AS gas,
    gas_limit,
    gas_price_wei
FROM involved
