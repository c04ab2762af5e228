-- The ledger: one row per transaction, holder and token, with what the holder received and sent.
-- The amounts are doubles. Money is counted again exactly, for the few transactions where it matters.
SELECT
    block_number,
    transaction_index,
    holder,
    token,
    sum(greatest(amount, 0)) AS received,
    sum(greatest(-amount, 0)) AS sent,
    if(abs(received - sent) > 1e-12 * received, received - sent, 0) AS change  -- Less is rounding.
FROM (
    SELECT block_number, transaction_index, to_address AS holder, token, amount FROM transfers
    UNION ALL
    SELECT block_number, transaction_index, from_address, token, -amount FROM transfers
)
WHERE holder != zero_address()
GROUP BY block_number, transaction_index, holder, token
