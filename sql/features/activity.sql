-- One row per transaction and address that sent it, received it or was created by it.
-- The activity index stores these rows, and is rebuilt when this query changes.
WITH facts AS (
    SELECT
        from_address AS sender,
        coalesce(to_address, contract_address) AS recipient,
        hash(sender) AS sender_hash,
        hash(recipient) AS recipient_hash,
        sender IS NOT NULL AS has_sender,
        nullif(recipient, sender) IS NOT NULL AS has_other_recipient,
        -- Methods and counterparties are only compared within one history, where a hash does as well.
        if(method_id IS NOT NULL AND to_address IS NOT NULL, hash(method_id), NULL) AS method,
        block_number,
        transaction_index,
        epoch_us(block_time) // 1_000_000 AS time,
        to_address IS NULL AS is_creation,
        success,
        value_wei::DOUBLE / 1e18 AS value,
        gas_used AS gas,
        gas_limit,
        coalesce(gas_price_wei::DOUBLE, 0) AS gas_price
    FROM stored_transactions
)

SELECT
    if(is_sent, sender, recipient) AS address,
    if(is_sent, sender_hash, recipient_hash) AS address_hash,
    if(is_sent, recipient_hash, sender_hash) AS counterparty,
    * EXCLUDE (sender, recipient, sender_hash, recipient_hash, has_sender, has_other_recipient)
FROM (SELECT unnest([true, false]) AS is_sent, * FROM facts)
WHERE if(is_sent, has_sender, has_other_recipient)
