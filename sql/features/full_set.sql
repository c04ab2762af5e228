-- One row per account: the 13 features, and more that tell a sandwich bot. Units are in brackets.
-- A pair is two consecutive transactions of a history in one block, both sent or both received.
--   sent_share: Transactions that it sent [share]
--   avg_sent_value: Mean value of those that it sent [ether]
--   avg_received_value: Mean value of those that it received [ether]
--   dust_share: Transactions with a value above 0 and below a millionth of an ether [share]
--   call_share: Transactions that call a method [share]
--   avg_gas_limit_use: Mean of gas used over gas limit [share]
--   distinct_recipients: Accounts that it sent to [accounts]
--   distinct_senders: Accounts that it received from [accounts]
--   distinct_methods: Different method ids [methods]
--   top_counterparty_share: Transactions to, or from, its most frequent counterparty [share]
--   top_method_share: Transactions that call its most frequent method [share]
--   active_blocks: Blocks that hold a transaction of it [blocks]
--   lifetime_seconds: Time from its first transaction to its last [seconds]
--   max_gap_seconds: Longest time between consecutive transactions [seconds]
--   min_position: Lowest position in a block, from 0 [position]
--   typical_position: Geometric mean of position in the block, each counted from 1 [position]
--   block_top_share: Transactions among the first 10 of their block [share]
--   gas_price_swing: Mean absolute change of gas price from one of its blocks to the next [log2 ratio]
--   pairs_per_block: Pairs, over active blocks [pairs per block]
--   pair_distance: Geometric mean of how far a pair's second stands after its first [positions]
--   pair_gas_price_ratio: Mean of a pair's second gas price over its first [log2 ratio]
--   pair_gas_price_swing: Mean absolute value of that ratio [log2 ratio]
--   pair_gas_swing: Mean absolute ratio of the gas used by a pair's two [log2 ratio]
--   pair_same_method_share: Pairs that call one method twice [share]
--   brackets: Pairs of calls with one counterparty and 1 to 10 transactions between [pairs]
--   bracket_share: Transactions that close such a pair [share]
WITH history AS MATERIALIZED (
    -- Plus 1, because a price of 0 was common in bundles before London.
    SELECT *, log2(coalesce(gas_price_wei, 0)::DOUBLE + 1) AS price
    FROM account_history
),

with_previous AS (
    SELECT
        *,
        lag(account) OVER () = account AS has_previous,
        has_previous AND lag(block_number) OVER () = block_number AS shares_block,
        shares_block AND lag(is_sent) OVER () = is_sent AS closes_pair,
        if(has_previous, time_us - lag(time_us) OVER (), 0) AS gap_us,
        price - lag(price) OVER () AS price_change,
        if(closes_pair, transaction_index - lag(transaction_index) OVER (), NULL) AS distance,
        if(closes_pair, abs(log2((gas + 1) / (lag(gas) OVER () + 1))), NULL) AS gas_swing,
        closes_pair AND lag(method) OVER () = method AS repeats_method,
        distance BETWEEN 2 AND 11
            AND lag(counterparty) OVER () = counterparty
            AND lag(method) OVER () IS NOT NULL AND method IS NOT NULL AS closes_bracket
    FROM (FROM history ORDER BY account, position)
),

behaviour AS (
    SELECT
        account,
        count_if(is_sent)::BIGINT AS sent,
        sum(if(is_sent, value_wei, 0)) AS sent_wei,
        sum(if(is_sent, 0, value_wei)) AS received_wei,
        count_if(value_wei > 0 AND value_wei < 1_000_000_000_000) AS dust,
        count(method) AS calls,
        steady_avg(if(gas_limit > 0, least(gas / gas_limit, 1), NULL)) AS avg_gas_limit_use,
        count_if(shares_block IS NOT true)::BIGINT AS active_blocks,
        sum(gap_us)::BIGINT // 1_000_000 AS lifetime_seconds,
        max(gap_us) // 1_000_000 AS max_gap_seconds,
        min(transaction_index)::BIGINT AS min_position,
        2 ^ steady_avg(log2(transaction_index + 1)) AS typical_position,
        count_if(transaction_index < 10) AS at_block_top,
        steady_avg(if(has_previous AND NOT shares_block, abs(price_change), NULL)) AS gas_price_swing,
        count(distance) AS pairs,
        steady_avg(if(closes_pair, log2(greatest(distance, 1)), NULL)) AS log_distance,
        steady_avg(if(closes_pair, price_change, NULL)) AS pair_gas_price_ratio,
        steady_avg(if(closes_pair, abs(price_change), NULL)) AS pair_gas_price_swing,
        steady_avg(gas_swing) AS pair_gas_swing,
        count_if(repeats_method IS true) AS method_repeats,
        count_if(closes_bracket IS true)::BIGINT AS brackets
    FROM with_previous
    GROUP BY account
),

counterparties AS (
    SELECT
        account,
        count_if(is_sent)::BIGINT AS distinct_recipients,
        count_if(NOT is_sent)::BIGINT AS distinct_senders,
        max(uses) AS top_counterparty_uses
    FROM (SELECT account, is_sent, counterparty, count(*) AS uses FROM history GROUP BY ALL)
    GROUP BY account
),

methods AS (
    SELECT account, count(*) AS distinct_methods, max(uses) AS top_method_uses
    FROM (SELECT account, method, count(*) AS uses FROM history WHERE method IS NOT NULL GROUP BY ALL)
    GROUP BY account
)

SELECT
    paper_set.*,
    mean_of(sent, tx_count) AS sent_share,
    mean_of(sent_wei, sent) / 1e18 AS avg_sent_value,
    mean_of(received_wei, tx_count - sent) / 1e18 AS avg_received_value,
    mean_of(dust, tx_count) AS dust_share,
    mean_of(calls, tx_count) AS call_share,
    coalesce(avg_gas_limit_use, 0) AS avg_gas_limit_use,
    coalesce(distinct_recipients, 0) AS distinct_recipients,
    coalesce(distinct_senders, 0) AS distinct_senders,
    coalesce(distinct_methods, 0) AS distinct_methods,
    mean_of(top_counterparty_uses, tx_count) AS top_counterparty_share,
    mean_of(coalesce(top_method_uses, 0), tx_count) AS top_method_share,
    coalesce(active_blocks, 0) AS active_blocks,
    coalesce(lifetime_seconds, 0) AS lifetime_seconds,
    coalesce(max_gap_seconds, 0) AS max_gap_seconds,
    coalesce(min_position, 0) AS min_position,
    coalesce(typical_position, 0) AS typical_position,
    mean_of(at_block_top, tx_count) AS block_top_share,
    coalesce(gas_price_swing, 0) AS gas_price_swing,
    mean_of(pairs, active_blocks) AS pairs_per_block,
    if(pairs > 0, 2 ^ log_distance, 0) AS pair_distance,
    coalesce(pair_gas_price_ratio, 0) AS pair_gas_price_ratio,
    coalesce(pair_gas_price_swing, 0) AS pair_gas_price_swing,
    coalesce(pair_gas_swing, 0) AS pair_gas_swing,
    mean_of(method_repeats, pairs) AS pair_same_method_share,
    coalesce(brackets, 0) AS brackets,
    mean_of(brackets, tx_count) AS bracket_share
FROM paper_set
LEFT JOIN behaviour USING (account)
LEFT JOIN counterparties USING (account)
LEFT JOIN methods USING (account)
