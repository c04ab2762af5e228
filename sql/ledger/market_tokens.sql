-- One row per block and market, with its two tokens. Few events name them, so each is the token whose
-- transfers best fit that side of any of the block's swaps. It is null where none fits.
WITH sides AS (
    SELECT
        block_number,
        transaction_index,
        address,
        market,
        separate_vault,
        pool != address OR separate_vault AS shares_balances,
        unnest([0, 1]) AS side,
        unnest([token0, token1]) AS named,
        unnest([0 IN ether_sides, 1 IN ether_sides]) AS may_be_ether,
        unnest([amount0::DOUBLE, amount1::DOUBLE]) AS amount
    FROM decoded_swaps
),

-- A taxed token arrives short, and liquidity may be added beside the swap, so the nearest amount will do.
nearest AS (
    SELECT block_number, market, side, token, likeness(abs(amount), if(amount > 0, received, sent)) AS fit
    FROM sides
    JOIN balance_changes USING (block_number, transaction_index)
    WHERE holder = address AND named IS NULL AND NOT shares_balances AND fit > 0.01
),

-- Where pools share their balances, the same amount is asked for, or else that the swap is the only one.
shared AS (
    SELECT
        *,
        count(*) OVER (PARTITION BY block_number, transaction_index, address) = 2 AS is_alone,
        count(DISTINCT amount) OVER (PARTITION BY block_number, transaction_index, address, abs(amount)) = 2
            AS is_passed_on
    FROM sides
    WHERE named IS NULL AND (shares_balances OR may_be_ether)
),

moved AS (
    SELECT
        shared.*,
        arg_max(token, (likeness(abs(shared.amount), transfer.amount), token)) AS token,
        max(likeness(abs(shared.amount), transfer.amount)) AS fit
    FROM shared
    LEFT JOIN transfers AS transfer
        ON transfer.block_number = shared.block_number
        AND transfer.transaction_index = shared.transaction_index
        AND transfer.amount > 0
        AND if(separate_vault, transfer.amount = abs(shared.amount), address = if(shared.amount > 0, to_address, from_address))
    GROUP BY ALL
),

-- A side for which nothing was transferred is ether, if all else in the transaction is accounted for.
unlogged AS (
    SELECT *
    FROM moved
    WINDOW same_call AS (PARTITION BY block_number, transaction_index, address)
    QUALIFY may_be_ether AND token IS NULL AND NOT is_passed_on
        AND bool_or(token IS NOT NULL) OVER same_call
        AND bool_and(may_be_ether OR is_passed_on OR is_alone OR fit = 1) OVER same_call
),

candidates AS (
    SELECT block_number, market, side, replace_ether(named) AS token, 2 AS fit FROM sides WHERE named IS NOT NULL
    UNION ALL
    SELECT block_number, market, side, token, fit FROM nearest
    UNION ALL
    SELECT block_number, market, side, token, fit FROM moved WHERE fit = 1 OR is_alone AND fit > 0.01
    UNION ALL
    SELECT block_number, market, side, weth(), 0.5 FROM unlogged
)

SELECT
    block_number,
    market,
    arg_max(token, (fit, token)) FILTER (side = 0) AS token0,
    arg_max(token, (fit, token)) FILTER (side = 1) AS token1
FROM candidates
GROUP BY block_number, market
