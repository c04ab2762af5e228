-- One row per block and market, with its two tokens. Few events name them, so each is the token whose
-- transfers best fit that side of any of the block's swaps. It is null where none fits.
-- The steps are not materialized, so that a query on a few blocks reads only those.
WITH sides AS NOT MATERIALIZED (
    SELECT
        block_number,
        transaction_index,
        log_index,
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

-- Pools that share their balances, or that may hold ether, take more care than the others.
doubtful AS NOT MATERIALIZED (
    SELECT
        *,
        count(*) OVER same_contract = 2 AS is_alone,
        min(amount) OVER same_amount < max(amount) OVER same_amount AS is_passed_on
    FROM sides
    WHERE named IS NULL AND (shares_balances OR may_be_ether)
    WINDOW
        same_contract AS (PARTITION BY block_number, transaction_index, address),
        same_amount AS (PARTITION BY block_number, transaction_index, address, abs(amount))
),

-- A taxed token arrives short, and liquidity may be added beside the swap, so the nearest amount will do.
nearest AS (
    SELECT block_number, market, side, token, likeness(abs(swap.amount), abs(sum(entries.amount))) AS fit
    FROM (
        SELECT * FROM sides WHERE named IS NULL AND NOT shares_balances
        UNION ALL BY NAME
        SELECT * FROM doubtful WHERE is_alone AND shares_balances
    ) AS swap
    JOIN entries USING (block_number, transaction_index)
    WHERE holder = address AND sign(entries.amount) = sign(swap.amount)
    GROUP BY block_number, log_index, market, side, swap.amount, token
    HAVING fit > 0.01
),

moves AS NOT MATERIALIZED (
    SELECT DISTINCT
        block_number,
        transaction_index,
        token,
        unnest([to_address, from_address]) AS address,
        unnest([1, -1]) AS direction,
        magnitude(amount) AS size
    FROM transfers
    SEMI JOIN doubtful USING (block_number, transaction_index)
    WHERE amount > 0
),

-- Among several swaps at one contract, only a transfer of the very amount tells.
matched AS (
    SELECT doubtful.*, max(token) AS token
    FROM doubtful
    LEFT JOIN moves
        ON moves.block_number = doubtful.block_number
        AND moves.transaction_index = doubtful.transaction_index
        AND size = magnitude(amount)
        AND (separate_vault OR moves.address = doubtful.address AND direction = sign(amount))
    GROUP BY ALL
),

-- A side is ether if no token went its way, and all else in the transaction is accounted for.
ether AS (
    SELECT block_number, market, side
    FROM matched
    LEFT JOIN (
        SELECT block_number, transaction_index, address, list(DISTINCT direction) AS ways
        FROM moves GROUP BY ALL
    )
        USING (block_number, transaction_index, address)
    WINDOW same_contract AS (PARTITION BY block_number, transaction_index, address)
    QUALIFY may_be_ether
        AND NOT is_passed_on
        AND if(separate_vault, token IS NULL AND count(token) OVER same_contract > 0, ways = [-sign(amount)])
        AND bool_and(may_be_ether OR is_passed_on OR is_alone OR token IS NOT NULL) OVER same_contract
),

candidates AS (
    -- Some exchanges name ether by an address of all e's.
    SELECT block_number, market, side, if(named = unhex(repeat('ee', 20)), weth(), named) AS token, 2 AS fit
    FROM sides
    WHERE named IS NOT NULL
    UNION ALL
    SELECT block_number, market, side, token, fit FROM nearest
    UNION ALL
    SELECT block_number, market, side, token, 1 FROM matched WHERE token IS NOT NULL
    UNION ALL
    SELECT block_number, market, side, weth(), 0.5 FROM ether
)

SELECT
    block_number,
    market,
    arg_max(token, (fit, token)) FILTER (side = 0) AS token0,
    arg_max(token, (fit, token)) FILTER (side = 1) AS token1
FROM candidates
GROUP BY block_number, market
