-- One row per transaction and market: what it paid into the pool, net, and who sent it. An exchange whose
-- event is unknown shows in the ledger, as a holder that takes one token and gives another.
WITH logged AS (
    SELECT
        block_number,
        transaction_index,
        market,
        protocol,
        address,
        pool,
        token0,
        token1,
        sum(amount0::DOUBLE) AS amount0,
        sum(amount1::DOUBLE) AS amount1
    FROM pool_swaps
    WHERE NOT is_tax_sale
    GROUP BY ALL
),

two_sided AS (
    SELECT block_number, transaction_index, holder
    FROM holdings
    GROUP BY ALL
    HAVING count(*) = 2 AND sum(sign(change)) = 0
),

exchanged AS (
    SELECT
        block_number,
        transaction_index,
        holder AS address,
        min(token) AS token0,
        max(token) AS token1,
        arg_min(change, token) AS amount0,
        arg_max(change, token) AS amount1
    FROM holdings
    SEMI JOIN two_sided USING (block_number, transaction_index, holder)
    GROUP BY ALL
),

unlogged AS (
    SELECT *, hash(address || token0 || token1) AS market, 'unknown' AS protocol, address AS pool
    FROM exchanged
    -- A vault that pays for a logged swap is not a second pool.
    ANTI JOIN logged
        ON logged.block_number = exchanged.block_number
        AND logged.transaction_index = exchanged.transaction_index
        AND magnitude(logged.amount0 * logged.amount1) = magnitude(exchanged.amount0 * exchanged.amount1)
)

SELECT trade.*, sign(amount0) AS direction, sender, called AS contract
FROM (SELECT * FROM logged UNION ALL BY NAME SELECT * FROM unlogged) AS trade
JOIN market_transactions USING (block_number, transaction_index)
WHERE sign(amount0) * sign(amount1) < 0 AND address != sender
