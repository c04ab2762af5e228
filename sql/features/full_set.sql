-- One row per account with a transaction: the features that the full set adds to the paper's.
-- Each column of the last SELECT is a feature, under its description and [unit]. A null becomes 0.
-- A pair is two consecutive transactions of a history in one block, both sent or both received.
WITH history AS MATERIALIZED (FROM account_history),

steps AS (
    SELECT
        *,
        time - lag(time) OVER in_order AS gap,
        block_number = lag(block_number) OVER in_order AS is_same_block,
        is_same_block AND is_sent = lag(is_sent) OVER in_order AS closes_pair,
        transaction_index - lag(transaction_index) OVER in_order AS distance,
        -- Plus 1, because a price of 0 was common in bundles before London.
        log2((gas_price + 1) / (lag(gas_price) OVER in_order + 1)) AS price_change,
        log2((gas + 1) / (lag(gas) OVER in_order + 1)) AS gas_change,
        lag(method) OVER in_order AS previous_method,
        closes_pair
            AND distance BETWEEN 2 AND 11
            AND counterparty = lag(counterparty) OVER in_order
            AND method IS NOT NULL
            AND previous_method IS NOT NULL AS closes_bracket
    FROM history
    WINDOW in_order AS (PARTITION BY account ORDER BY block_number, transaction_index)
),

counterparties AS (
    SELECT
        account,
        count(*) FILTER (is_sent) AS recipients,
        count(*) FILTER (NOT is_sent) AS senders,
        max(uses) AS top_uses
    FROM (SELECT account, is_sent, counterparty, count(*) AS uses FROM history GROUP BY ALL)
    GROUP BY account
),

methods AS (
    SELECT account, count(*) AS ids, max(uses) AS top_uses
    FROM (SELECT account, method, count(*) AS uses FROM history WHERE method IS NOT NULL GROUP BY ALL)
    GROUP BY account
)

SELECT
    account,
    -- Transactions that it sent [share]
    share_of(is_sent) AS sent_share,
    -- Mean value of the transactions that it sent [ether]
    avg(value) FILTER (is_sent) AS avg_sent_value,
    -- Mean value of the transactions that it received [ether]
    avg(value) FILTER (NOT is_sent) AS avg_received_value,
    -- Transactions with a value above 0 and below a millionth of an ether [share]
    share_of(value > 0 AND value < 1e-6) AS dust_share,
    -- Transactions that call a method [share]
    share_of(method IS NOT NULL) AS call_share,
    -- Mean part of the gas limit that a transaction uses [share]
    avg(least(gas / gas_limit, 1)) FILTER (gas_limit > 0) AS avg_gas_limit_use,
    -- Accounts that it sent to [accounts]
    any_value(counterparties.recipients) AS distinct_recipients,
    -- Accounts that it received from [accounts]
    any_value(counterparties.senders) AS distinct_senders,
    -- Different methods called [methods]
    any_value(methods.ids) AS distinct_methods,
    -- Transactions to, or from, its most frequent counterparty [share]
    any_value(counterparties.top_uses) / count(*) AS top_counterparty_share,
    -- Transactions that call its most frequent method [share]
    any_value(methods.top_uses) / count(*) AS top_method_share,
    -- Blocks that hold a transaction of it [blocks]
    count(*) FILTER (is_same_block IS NOT true) AS active_blocks,
    -- Time from its first transaction to its last [seconds]
    max(time) - min(time) AS lifetime_seconds,
    -- Longest time between consecutive transactions [seconds]
    max(gap) AS max_gap_seconds,
    -- Lowest position of a transaction in its block, from 0 [position]
    min(transaction_index)::BIGINT AS min_position,
    -- Typical position of a transaction in its block: the geometric mean, from 1 [position]
    geomean(transaction_index + 1) AS typical_position,
    -- Transactions among the first 10 of their block [share]
    share_of(transaction_index < 10) AS block_top_share,
    -- Mean absolute change of gas price from one of its blocks to the next [log2 ratio]
    avg(abs(price_change)) FILTER (NOT is_same_block) AS gas_price_swing,
    -- Pairs of its transactions in one block, per block that it is active in [pairs per block]
    count(*) FILTER (closes_pair) / active_blocks AS pairs_per_block,
    -- Typical distance between two of its transactions in one block: the geometric mean [positions]
    geomean(if(closes_pair, greatest(distance, 1), NULL)) AS pair_distance,
    -- Mean change of gas price between two of its transactions in one block [log2 ratio]
    avg(price_change) FILTER (closes_pair) AS pair_gas_price_ratio,
    -- Mean absolute change of gas price between two of its transactions in one block [log2 ratio]
    avg(abs(price_change)) FILTER (closes_pair) AS pair_gas_price_swing,
    -- Mean absolute change of gas used between two of its transactions in one block [log2 ratio]
    avg(abs(gas_change)) FILTER (closes_pair) AS pair_gas_swing,
    -- Pairs of its transactions in one block that call the same method [share]
    share_of(if(closes_pair, (method = previous_method) IS true, NULL)) AS pair_same_method_share,
    -- Pairs of calls in one block, with one counterparty, around 1 to 10 other transactions [pairs]
    count(*) FILTER (closes_bracket) AS brackets,
    -- Transactions that close a pair of calls around 1 to 10 others, as a sandwich does [share]
    brackets / count(*) AS bracket_share
FROM steps
JOIN counterparties USING (account)
LEFT JOIN methods USING (account)
GROUP BY account
