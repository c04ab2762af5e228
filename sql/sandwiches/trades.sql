-- One row per transaction, pool and direction: its swaps added up, with who sent it and what they called.
-- Only pools that are traded both ways in a block are here.
WITH two_way_pools AS (
    SELECT block_number, address, pool FROM decoded_swaps GROUP BY ALL HAVING min(side_in) < max(side_in)
),

summed AS (
    SELECT
        block_number,
        transaction_index,
        address,
        pool,
        side_in,
        side_out,
        min(log_index) AS log_index,
        any_value(protocol) AS protocol,
        any_value(named_token_in) AS named_token_in,
        any_value(named_token_out) AS named_token_out,
        arg_max(recipient, log_index) AS recipient,
        sum(amount_in) AS amount_in,
        sum(amount_out) AS amount_out
    FROM decoded_swaps
    SEMI JOIN two_way_pools USING (block_number, address, pool)
    GROUP BY ALL
)

SELECT summed.*, tx.from_address AS sender, tx.to_address AS contract
FROM summed
JOIN stored_transactions AS tx USING (block_number, transaction_index)
