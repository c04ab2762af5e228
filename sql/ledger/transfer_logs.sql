-- One row per log in the shape of an ERC-20 transfer. From the Glamsterdam fork on, ether logs its own
-- transfers in that shape (EIP-7708).
SELECT
    block_number,
    transaction_index,
    log_index,
    address,
    address = to_bytes('0xfffffffffffffffffffffffffffffffffffffffe') AS is_ether,
    topic1 AS from_topic,
    topic2 AS to_topic,
    data AS word
FROM stored_logs
WHERE topic0 = to_bytes('0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef')
    AND octet_length(data) = 32
    AND topic2 IS NOT NULL
    AND topic3 IS NULL  -- An NFT's transfer has the same topic, and indexes the token's id.
