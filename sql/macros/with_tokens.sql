-- Add `token_in` and `token_out` to a relation of decoded swaps. Where the event names none, the token is
-- that of the transfer into or out of the pool, in the same transaction, that is nearest in amount.
-- Taxed tokens arrive short, so the amounts may differ, except at a contract that holds many pools.
CREATE MACRO with_tokens(some_swaps, some_transfers) AS TABLE
WITH moved AS (
    SELECT
        swap.block_number,
        swap.log_index,
        transfer.token,
        transfer.payee = swap.address AS is_in,
        likeness(transfer.amount, if(is_in, swap.amount_in, swap.amount_out)) AS fit,
        fit - abs(transfer.log_index - swap.log_index) * 1e-12 AS rank
    FROM query_table(some_swaps) AS swap
    JOIN query_table(some_transfers) AS transfer USING (block_number, transaction_index)
    WHERE (transfer.payee = swap.address) != (transfer.payer = swap.address)
        AND fit >= if(swap.pool = swap.address, 0.5, 1)
),

nearest AS (
    SELECT
        block_number,
        log_index,
        arg_max(token, rank) FILTER (is_in) AS token_in,
        arg_max(token, rank) FILTER (NOT is_in) AS token_out
    FROM moved
    GROUP BY ALL
)

SELECT
    swap.*,
    coalesce(swap.named_token_in, nearest.token_in) AS token_in,
    coalesce(swap.named_token_out, nearest.token_out) AS token_out
FROM query_table(some_swaps) AS swap
LEFT JOIN nearest USING (block_number, log_index)
