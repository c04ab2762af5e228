-- One row per account and transaction that it sent, received or was created by.
WITH involved AS (
    SELECT
        unnest([sender.account, nullif(recipient.account, sender.account)]) AS account,
        unnest([true, false]) AS is_sent,
        tx.*
    FROM stored_activity AS tx
    LEFT JOIN account_addresses AS sender ON sender.address = tx.from_address
    LEFT JOIN account_addresses AS recipient
        ON recipient.address = coalesce(tx.to_address, tx.contract_address)
)

SELECT
    account,
    (block_number << 24) | transaction_index AS position,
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
WHERE account IS NOT NULL
