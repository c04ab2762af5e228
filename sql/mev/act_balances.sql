-- One row per act and token whose balance the act changes, before gas and builder payment. For want of a
-- price, the amount is worth `counter_amount` of what the act itself traded the token for.
WITH balances AS (
    SELECT block_number, first_index, token, if(count(amount) = count(*), sum(amount), NULL) AS amount
    FROM act_flows
    WHERE NOT is_builder_payment
    GROUP BY block_number, first_index, token
),

leg_trades AS (
    SELECT block_number, first_index, accounts, trades.* EXCLUDE (block_number)
    FROM act_legs
    JOIN trades USING (block_number, transaction_index)
    WHERE address NOT IN accounts AND CASE strategy
        WHEN 'jit_liquidity' THEN false  -- Its own swaps only prepare the position.
        WHEN 'liquidation' THEN trades.protocol != 'unknown'  -- A lender also takes one token and gives another.
        ELSE true
    END
),

rates AS (
    SELECT
        block_number,
        first_index,
        unnest([token0, token1]) AS token,
        unnest([token1, token0]) AS counter_token,
        unnest([-amount1 / amount0, -amount0 / amount1]) AS rate
    FROM leg_trades
),

-- Some tokens keep a tax without logging it, so a pool gets less than was sent. What seems left over is that tax.
skimmed AS (
    SELECT DISTINCT block_number, first_index, token, true AS is_skimmed
    FROM leg_trades
    JOIN transfers USING (block_number, transaction_index)
    WHERE from_address IN accounts
        AND to_address = pool
        AND token = if(direction > 0, token0, token1)
        AND token NOT IN (SELECT token FROM currencies)
    GROUP BY block_number, first_index, transaction_index, market, token
    HAVING count(*) = 1 AND max(greatest(amount0, amount1) / amount) BETWEEN 0.5 AND 0.999
)

-- Ether and dollars come first. A gain takes the lowest rate and a loss the highest, so neither flatters.
SELECT
    block_number,
    first_index,
    balances.token,
    amount,
    if(is_skimmed AND amount > 0::BIGNUM, 0::BIGNUM, amount) AS real_amount,
    counter_token,
    real_amount * rate AS counter_amount
FROM balances
LEFT JOIN skimmed USING (block_number, first_index, token)
LEFT JOIN (SELECT * FROM rates WHERE counter_token IS NOT NULL) USING (block_number, first_index, token)
LEFT JOIN currencies ON currencies.token = counter_token
WHERE amount IS DISTINCT FROM 0::BIGNUM
QUALIFY row_number() OVER (
    PARTITION BY block_number, first_index, balances.token
    ORDER BY unit_ether, unit_usd, counter_token, counter_amount
) = 1
