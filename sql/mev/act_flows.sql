-- One row per amount that a leg pays to or from its trader's accounts, exactly. It is null where ether moved
-- and no log shows how much. `is_builder_payment` marks ether or WETH for the block's fee recipient.
WITH leg_swaps AS (
    SELECT * FROM pool_swaps JOIN act_legs USING (block_number, transaction_index)
),

tax_sales AS (SELECT * FROM leg_swaps WHERE is_tax_sale),

-- A router that wraps or unwraps ether does so for the trader, unless a tax sale may have sent it.
routers AS (
    SELECT block_number, transaction_index, list(holder) AS routers
    FROM act_legs
    JOIN (
        SELECT block_number, first_index, holder
        FROM act_legs JOIN wrappers USING (block_number, transaction_index)
    )
        USING (block_number, first_index)
    ANTI JOIN (SELECT block_number, transaction_index, address AS holder FROM leg_swaps)
        USING (block_number, transaction_index, holder)
    WHERE holder = called
        OR (block_number, transaction_index) NOT IN (SELECT block_number, transaction_index FROM tax_sales)
    GROUP BY ALL
),

leg_transfers AS (
    SELECT
        *,
        uint256_at(word, 0) AS exact,
        magnitude(amount) AS size,
        if(token = weth(), list_concat(accounts, routers), accounts) AS own,
        coalesce(token = weth() AND to_address = fee_recipient AND to_address NOT IN own, false) AS is_builder_payment
    FROM transfers
    JOIN act_legs USING (block_number, transaction_index)
    LEFT JOIN routers USING (block_number, transaction_index)
),

-- An account that only tops the attacker up with ether or dollars, or only takes some, is its own treasury.
treasuries AS (
    SELECT block_number, transaction_index, party
    FROM (
        SELECT *, unnest([from_address, to_address]) AS party, unnest([to_address, from_address]) AS other
        FROM leg_transfers
        WHERE strategy = 'sandwich'
    ) AS transfer
    LEFT JOIN (
        SELECT DISTINCT block_number, transaction_index, magnitude(unnest([amount0, amount1])) AS size
        FROM leg_swaps
    ) AS swapped USING (block_number, transaction_index, size)
    ANTI JOIN (SELECT block_number, transaction_index, address AS party FROM leg_swaps)
        USING (block_number, transaction_index, party)
    WHERE party NOT IN own
    GROUP BY block_number, transaction_index, party
    HAVING bool_and(other IN accounts AND token IN (SELECT token FROM currencies) AND swapped.size IS NULL)
        AND count(DISTINCT party = to_address) = 1
),

logged AS (
    SELECT
        block_number,
        first_index,
        token,
        if(to_address IN own OR is_builder_payment, exact, -exact) AS amount,
        is_builder_payment
    FROM leg_transfers AS transfer
    ANTI JOIN tax_sales AS sale
        ON sale.block_number = transfer.block_number
        AND sale.transaction_index = transfer.transaction_index
        AND sale.address = transfer.from_address
        AND -least(sale.amount0, sale.amount1) = exact
    ANTI JOIN treasuries AS treasury
        ON treasury.block_number = transfer.block_number
        AND treasury.transaction_index = transfer.transaction_index
        AND party = if(to_address IN own, from_address, to_address)
        AND NOT is_builder_payment
    WHERE is_builder_payment OR (to_address IN own) != (from_address IN own)
),

-- Before ether logged its transfers, a pool of ether itself paid what its swaps say and no WETH shows.
ether_pools AS (
    SELECT
        block_number,
        transaction_index,
        first_index,
        address,
        sum(amount) FILTER (token = weth()) AS owed,
        -- A token that cannot be told may be ether, unless it only passes from one swap to the next.
        coalesce(sum(amount) FILTER (token IS NULL) != 0::BIGNUM, false) AS is_unclear
    FROM (SELECT *, unnest([token0, token1]) AS token, unnest([amount0, amount1]) AS amount FROM leg_swaps)
    WHERE len(ether_sides) > 0 AND NOT logs_ether AND NOT is_tax_sale
    GROUP BY ALL
),

unlogged AS (
    SELECT
        pool.block_number,
        pool.first_index,
        coalesce(sum(if(to_address = address, exact, -exact)), 0::BIGNUM) - owed AS amount
    FROM ether_pools AS pool
    ANTI JOIN liquidity_changes USING (block_number, transaction_index, address)
    LEFT JOIN leg_transfers AS transfer
        ON transfer.block_number = pool.block_number
        AND transfer.transaction_index = pool.transaction_index
        AND token = weth()
        AND address IN (from_address, to_address)
    WHERE owed IS NOT NULL
    GROUP BY pool.block_number, pool.transaction_index, pool.first_index, address, owed
),

-- Uniswap V4 does not log the amounts of liquidity, so those of ether are unknown.
unknown AS (
    SELECT block_number, first_index FROM ether_pools WHERE is_unclear
    UNION ALL
    SELECT block_number, first_index
    FROM act_legs
    JOIN liquidity_changes AS change USING (block_number, transaction_index)
    SEMI JOIN (SELECT block_number, pool FROM pool_swaps WHERE coalesce(token0, weth()) = weth())
        AS ether_markets
        ON ether_markets.block_number = change.block_number AND ether_markets.pool = change.pool
    ANTI JOIN (
        SELECT block_number, first_index, unnest([from_address, to_address]) AS address
        FROM leg_transfers WHERE token = weth()
    )
        USING (block_number, first_index, address)
    WHERE change.pool != change.address AND NOT logs_ether
)

SELECT * FROM logged
UNION ALL
SELECT block_number, first_index, weth(), amount, false FROM unlogged
UNION ALL
SELECT block_number, first_index, weth(), NULL, false FROM unknown
