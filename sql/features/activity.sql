-- One row per transaction and address that sent it, received it or was created by it.
-- The activity index stores these rows, and is rebuilt when this query changes.
WITH seen_by AS (
    SELECT *, coalesce(to_address, contract_address) AS recipient
    FROM stored_transactions
)

SELECT
    unnest([from_address, nullif(recipient, from_address)]) AS address,
    unnest([true, false]) AS is_sent,
    -- Counterparties and methods are only compared within one history, where a hash does as well.
    unnest([hash(recipient), hash(from_address)]) AS counterparty,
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
FROM seen_by
