-- One row per liquidity that is added just before another sender's swap and removed in full just after it.
WITH changes AS (
    SELECT change.*, sender, called AS contract
    FROM liquidity_changes AS change
    JOIN market_transactions USING (block_number, transaction_index)
    WHERE direction != 0  -- A burn of nothing only collects fees.
    QUALIFY row_number() OVER (
        PARTITION BY block_number, transaction_index, pool, position, direction ORDER BY log_index
    ) = 1
),

pairs AS (
    SELECT
        block_number,
        address,
        pool,
        sender,
        transaction_index AS front_index,
        lead(transaction_index) OVER same AS back_index
    FROM changes
    -- Version 2 logs no position, so there only the sender ties the two together.
    WINDOW same AS (
        PARTITION BY block_number, address, pool, position, abs(liquidity::DOUBLE), if(liquidity IS NULL, sender, contract)
        ORDER BY log_index
    )
    QUALIFY direction = 1 AND lead(direction) OVER same = -1
),

around_swaps AS (
    SELECT pairs.*
    FROM pairs
    SEMI JOIN trades AS swap
        ON swap.block_number = pairs.block_number
        AND swap.pool = pairs.pool
        AND swap.transaction_index BETWEEN front_index + 1 AND back_index - 1
        AND swap.sender != pairs.sender
),

-- The provider is whoever pays in the first leg and is paid in the second.
providers AS (
    SELECT jit.block_number, front_index, back_index, list(holder) AS holders
    FROM around_swaps AS jit
    JOIN holdings AS paid ON paid.block_number = jit.block_number AND paid.transaction_index = front_index
    SEMI JOIN holdings AS repaid
        ON repaid.block_number = jit.block_number
        AND repaid.transaction_index = back_index
        AND repaid.holder = paid.holder
        AND repaid.change > 0
    WHERE paid.change < 0 AND holder != address
    GROUP BY ALL
)

SELECT
    block_number,
    [front_index, back_index] AS legs,
    list_distinct(any_value(holders)) AS holders,
    min(pool) AS pool
FROM around_swaps
LEFT JOIN providers USING (block_number, front_index, back_index)
GROUP BY block_number, front_index, back_index
