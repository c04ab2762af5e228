-- One row per transaction, holder and token whose balance changes, without the pools that log a swap, and
-- without the WETH of accounts that wrap or unwrap ether.
WITH changes AS (
    SELECT
        block_number,
        transaction_index,
        holder,
        token,
        sum(greatest(amount, 0)) - sum(greatest(-amount, 0)) AS change
    FROM entries
    JOIN market_transactions USING (block_number, transaction_index)
    ANTI JOIN (SELECT block_number, transaction_index, address AS holder FROM decoded_swaps)
        USING (block_number, transaction_index, holder)
    WHERE holder != zero_address()
    GROUP BY ALL
    HAVING abs(change) > 1e-12 * sum(greatest(amount, 0))  -- Less is rounding.
)

SELECT * FROM changes ANTI JOIN wrappers USING (block_number, transaction_index, holder, token)
