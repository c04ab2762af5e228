-- Add the revenue, the builder payment and the net profit to rows of `found_acts`.
CREATE MACRO with_money(some_acts) AS TABLE
WITH items AS (
    SELECT block_number, first_index, strategy, item.* REPLACE (item.amount::DOUBLE AS amount)
    FROM (SELECT *, unnest(balances) AS item FROM query_table(some_acts))
),

-- An attack or an arbitrage earns by trading. A token with no price that it never traded, such as a burnt gas
-- token or a stranger's airdrop, counts as nothing.
counted AS (
    SELECT *
    FROM with_worth(items)
    WHERE counter_amount IS NOT NULL OR coalesce(ether, usd) IS NOT NULL OR amount IS NULL
        OR strategy NOT IN ('sandwich', 'arbitrage')
),

revenues AS (
    SELECT block_number, first_index, known_sum(list(ether)) AS ether, known_sum(list(usd)) AS usd
    FROM counted
    GROUP BY block_number, first_index
),

legs AS (
    SELECT block_number, first_index, fee_recipient, unnest(leg_indexes) AS transaction_index
    FROM query_table(some_acts)
),

traced AS (
    SELECT
        legs.block_number,
        first_index,
        count(DISTINCT legs.transaction_index) AS leg_count,
        coalesce(sum(value_wei), 0) / 1e18 AS ether
    FROM legs
    SEMI JOIN stored_traced_transactions USING (block_number, transaction_index)
    LEFT JOIN stored_inner_transfers AS payment
        ON payment.block_number = legs.block_number
        AND payment.transaction_index = legs.transaction_index
        AND payment.to_address = legs.fee_recipient
    WHERE fee_recipient IS NOT NULL
    GROUP BY legs.block_number, first_index
)

SELECT
    act.*,
    if(revenues.first_index IS NULL, 0, revenues.ether) AS revenue_ether,
    if(revenues.first_index IS NULL, 0, revenues.usd) AS revenue_usd,
    CASE
        WHEN logs_ether THEN logged_payment_ether
        WHEN leg_count = len(leg_indexes) THEN logged_payment_ether + traced.ether
        ELSE nullif(logged_payment_ether, 0)  -- A bot that pays in WETH is taken to pay no ether besides.
    END AS builder_payment_ether,
    revenue_ether - gas_cost_ether - builder_payment_ether AS net_profit_ether
FROM query_table(some_acts) AS act
LEFT JOIN revenues USING (block_number, first_index)
LEFT JOIN traced USING (block_number, first_index)
