-- The ERC-20 transfers among some stored logs. WETH logs no transfer when it wraps or unwraps ether, so
-- its own events for that are here too, with the account as `payer` and no `payee`.
CREATE MACRO transfers_in(some_logs) AS TABLE
SELECT
    block_number,
    transaction_index,
    log_index,
    address AS token,
    topic1[13:] AS payer,
    topic2[13:] AS payee,
    uint256_at(data, 0)::DOUBLE AS amount
FROM query_table(some_logs)
WHERE topic0 IN (
        to_bytes('0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef'),  -- Transfer
        to_bytes('0xe1fffcc4923d04b559f4d29a8bfc6cda04eb5b0d3c460751c2402c5c5cc9109c'),  -- Deposit
        to_bytes('0x7fcf532c15f0a6db0bd6d0e038bea71d30d808c7d98cb3bf7268a95bf5081b65')  -- Withdrawal
    )
    AND octet_length(data) = 32  -- an NFT's transfer has the same topic, and no data
