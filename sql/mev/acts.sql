-- One row per attack, arbitrage, liquidation or just-in-time liquidity, with its costs, its balances and, of
-- an attack, its pools. `gtx label` stores these rows; prices and traces join them when they are read.
WITH legs AS (
    SELECT
        block_number,
        first_index,
        any_value(block_time) AS block_time,
        any_value(strategy) AS strategy,
        list(transaction_index ORDER BY transaction_index) AS leg_indexes,
        list(transaction_hash ORDER BY transaction_index) AS leg_hashes,
        list(sender ORDER BY transaction_index) AS senders,
        if(any_value(strategy) = 'sandwich', any_value(contract), arg_min(called, transaction_index))
            AS contract,
        any_value(protocol) AS protocol,
        any_value(pool) AS pool,
        any_value(borrowers) AS borrowers,
        any_value(builder) AS builder,
        any_value(fee_recipient) AS fee_recipient,
        sum(fee_wei::HUGEINT) / 1e18 AS gas_cost_ether,
        sum(tip_wei::HUGEINT) / 1e18 AS tip_ether,
        any_value(logs_ether AND fee_recipient IS NOT NULL) AS logs_ether
    FROM act_legs
    GROUP BY block_number, first_index
),

payments AS (
    SELECT block_number, first_index, sum(amount) / 1e18 AS ether
    FROM act_flows WHERE is_builder_payment GROUP BY ALL
),

balances AS (
    SELECT
        block_number,
        first_index,
        list(
            {'token': token, 'amount': amount::VARCHAR, 'counter_token': counter_token, 'counter_amount': counter_amount} ORDER BY token
        )
            AS balances,
        max(coalesce(real_amount::DOUBLE, 1)) <= 0 AND min(real_amount::DOUBLE) < 0 AS only_loses
    FROM act_balances
    GROUP BY block_number, first_index
),

pools AS (
    SELECT
        block_number,
        first_index,
        list(struct_pack(*COLUMNS(* EXCLUDE (block_number, first_index))) ORDER BY front_index, pool, market)
            AS pools,
        count(*) AS pool_count,
        list_sort(list_distinct([victim.transaction_index FOR victim IN flatten(list(victims))])) AS victim_indexes
    FROM act_profits
    GROUP BY block_number, first_index
)

SELECT
    legs.*,
    coalesce(payments.ether, 0) AS logged_payment_ether,
    balances.balances,
    pools.* EXCLUDE (block_number, first_index),
    labelling_run() AS run
FROM legs
LEFT JOIN payments USING (block_number, first_index)
LEFT JOIN balances USING (block_number, first_index)
LEFT JOIN pools USING (block_number, first_index)
-- A tax can turn a good price into a loss.
WHERE strategy NOT IN ('sandwich', 'arbitrage') OR only_loses IS NOT true
