-- @public
-- One row per move of ether. Those inside a transaction are known only where it is traced (`--traces`), or
-- from the Glamsterdam fork on, where they are logged. Fees, rewards and withdrawals are left out.
--   block_number: The block that holds it
--   block_time: Time of that block, in UTC
--   transaction_index: Position of its transaction in the block
--   transaction_hash: Hash of that transaction
--   transfer_index: Position among the transaction's moves of ether, from 0
--   from_address: Who paid
--   to_address: Who was paid
--   amount: In wei
--   is_inner: Whether a contract made it, rather than the transaction's sender
WITH own AS (
    SELECT
        block_number,
        transaction_index,
        -1 AS position,
        from_address,
        coalesce(to_address, contract_address) AS payee,
        value_wei AS amount
    FROM stored_transactions
    LEFT JOIN stored_traced_transactions AS traced USING (block_number, transaction_index)
    -- Before Byzantium, only a trace shows a failure.
    WHERE value_wei > 0
        AND coalesce(stored_transactions.success, traced.success, true)
        AND from_address IS DISTINCT FROM payee
),

logged AS (
    SELECT
        block_number,
        transaction_index,
        log_index AS position,
        topic1[13:] AS from_address,
        topic2[13:] AS payee,
        try_cast(uint256_at(data, 0)::VARCHAR AS DECIMAL(38, 0)) AS amount,
        row_number() OVER (PARTITION BY block_number, transaction_index ORDER BY log_index) = 1 AS is_first
    FROM stored_logs
    ANTI JOIN stored_traced_transactions USING (block_number, transaction_index)
    WHERE address = to_bytes('0xfffffffffffffffffffffffffffffffffffffffe')
        AND topic0 = to_bytes('0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef')
),

moves AS (
    SELECT * FROM own
    UNION ALL
    SELECT block_number, transaction_index, transfer_index, from_address, to_address, value_wei
    FROM stored_inner_transfers
    UNION ALL
    SELECT logged.* EXCLUDE (is_first)
    FROM logged
    LEFT JOIN own USING (block_number, transaction_index)
    WHERE NOT (is_first AND own.amount IS NOT NULL)  -- The first log repeats the transaction's own value.
)

SELECT
    block_number,
    block_time,
    transaction_index,
    to_hex_text(transaction_hash) AS transaction_hash,
    (row_number() OVER (PARTITION BY block_number, transaction_index ORDER BY position) - 1)::INTEGER
        AS transfer_index,
    to_hex_text(moves.from_address) AS from_address,
    to_hex_text(payee) AS to_address,
    amount,
    position >= 0 AS is_inner
FROM moves
JOIN stored_transactions USING (block_number, transaction_index)
