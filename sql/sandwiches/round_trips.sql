-- One row per front and back in one pool that may be a single trader's.
-- What tells a trader from strangers who share a router is a keeper: an account whose balance of the
-- pool's tokens the front changes and the back changes back. A router ends each transaction as it began.
WITH balance_changes AS (
    SELECT block_number, transaction_index, token, account, sum(change) AS change
    FROM (
        SELECT *, unnest([payer, payee]) AS account, unnest([-amount, amount]) AS change FROM leg_transfers
    )
    GROUP BY ALL
    HAVING bool_and(payee IS NOT NULL)  -- a router that wraps or unwraps ether only seems to keep WETH
),

pairs AS (
    SELECT
        *,
        greatest(likeness(amount_out, back_amount_in), likeness(amount_in, back_amount_out)) AS leg_likeness
    FROM with_tokens(reversals, leg_transfers)
),

kept AS (
    SELECT pairs.block_number, pairs.log_index, pairs.back_index, list(opened.account) AS keepers
    FROM pairs
    JOIN balance_changes AS opened USING (block_number, transaction_index)
    JOIN balance_changes AS closed
        ON closed.block_number = pairs.block_number
        AND closed.transaction_index = pairs.back_index
        AND closed.token = opened.token
        AND closed.account = opened.account
    WHERE opened.account != pairs.address
        AND opened.change * closed.change < 0
        -- Less would be a fee, or dust that one user leaves and the next sweeps up.
        AND least(abs(opened.change), abs(closed.change)) >= 0.1 * CASE opened.token
            WHEN token_in THEN least(amount_in, back_amount_out)
            WHEN token_out THEN least(amount_out, back_amount_in)
        END
    GROUP BY ALL
),

judged AS (
    SELECT
        pairs.*,
        list_intersect(coalesce(keepers, []), parties) AS own_keepers,
        if(
            front_sender = back_sender,
            keepers IS NOT NULL OR token_out IS NULL,
            len(own_keepers) > 0
        ) AS is_one_trader
    FROM pairs
    LEFT JOIN kept USING (block_number, log_index, back_index)
),

linked AS (
    SELECT
        * REPLACE (bool_or(is_one_trader) OVER legs AS is_one_trader),
        max(if(contract IN own_keepers, contract, NULL)) OVER legs AS private_contract
    FROM judged
    WINDOW legs AS (PARTITION BY block_number, transaction_index, back_index)
)

SELECT
    * RENAME (transaction_index AS front_index, amount_in AS front_amount_in, amount_out AS front_amount_out)
FROM linked
WHERE is_one_trader OR front_sender = back_sender OR (token_out IS NULL AND leg_likeness >= 0.99)
-- A front has one back, the first, and a back has one front, the last.
QUALIFY back_index = min(back_index) OVER (PARTITION BY block_number, log_index)
    AND front_index = max(front_index) OVER (
        PARTITION BY block_number, address, pool, side_in, side_out, back_index
    )
