-- One row per account with a transaction: the counts, sums and maxima behind the 13 features.
-- All are integers, so neither the order of the rows nor adding later blocks changes a digit.
-- `OVER ()` walks sorted rows once, at a fraction of the cost of partitions and ranges.
WITH in_order AS (
    SELECT account, is_counted, time_us, gas, value_wei, success, is_creation
    FROM account_history
    ORDER BY account, position
),

with_neighbours AS MATERIALIZED (
    SELECT
        *,
        lag(account) OVER () = account AS has_previous,
        lead(account) OVER () = account AS has_next,
        if(has_previous AND lag(is_counted) OVER (), abs(gas - lag(gas) OVER ()), NULL) AS step,
        (has_previous AND time_us - lag(time_us) OVER () < window_us())
            OR (has_next AND lead(time_us) OVER () - time_us < window_us()) AS shares_a_window
    FROM in_order
),

-- A transaction enters the window at its own time and leaves one window later, so running sums
-- give the window's contents, and are back at 0 when the next account begins.
window_changes AS (
    SELECT account, time_us, 1 AS change, is_counted AS is_arrival, gas
    FROM with_neighbours
    WHERE shares_a_window
    UNION ALL
    SELECT account, time_us + window_us(), -1, false, gas
    FROM with_neighbours
    WHERE shares_a_window
    ORDER BY account, time_us
),

running_sums AS (
    SELECT
        account,
        count_if(is_arrival) OVER so_far AS arrived,
        sum(change) OVER so_far AS inside,
        sum(change * gas) OVER so_far AS gas_sum,
        sum((change * gas)::HUGEINT * gas) OVER so_far AS gas_square_sum,
        lead(time_us) OVER () = time_us AND lead(account) OVER () = account AS has_more_at_this_time
    FROM window_changes
    WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)
),

-- All of an account's transactions at one time have the same window.
windows AS (
    SELECT
        account,
        (arrived - lag(arrived, 1, 0) OVER ())::BIGINT AS arrivals,
        inside::BIGINT AS size,
        inside * gas_square_sum - gas_sum * gas_sum AS variance_times_size_squared
    FROM running_sums
    WHERE has_more_at_this_time IS NOT true
),

window_totals AS (
    SELECT
        account,
        max(size) AS largest_window,
        sum(if(size >= 10, arrivals, 0)) AS bursts,
        sum(arrivals) AS shared_windows,
        sum(arrivals * (sqrt(variance_times_size_squared::DOUBLE) / size * 2 ^ 50)::HUGEINT) AS deviation_sum
    FROM windows
    WHERE arrivals > 0 AND size >= 2
    GROUP BY account
),

with_ratio AS (
    SELECT *, if(value_wei > 0, gas * 1e18::DOUBLE / value_wei::DOUBLE, 0) AS gas_per_ether
    FROM with_neighbours
    WHERE is_counted
),

history_totals AS (
    SELECT
        account,
        count(*) AS tx_count,
        count(success) AS known_outcomes,
        count_if(success IS false) AS failures,
        count_if(is_creation) AS creations,
        count_if(value_wei = 0) AS zero_values,
        sum(gas) AS gas_sum,
        max(if(step IS NULL, gas, 0)) AS first_gas,
        max(if(has_next, 0, gas)) AS last_gas,
        sum(step) AS step_sum,
        max(step) AS largest_step,
        sum(value_wei) AS value_sum,
        max(value_wei) AS largest_value,
        -- The ratio spans 35 powers of ten, more than one integer holds with enough digits to spare.
        sum(floor(gas_per_ether)::HUGEINT) AS ratio_whole_sum,
        sum(((gas_per_ether - floor(gas_per_ether)) * 2 ^ 62)::BIGINT) AS ratio_fraction_sum
    FROM with_ratio
    GROUP BY account
)

SELECT
    account,
    tx_count,
    known_outcomes,
    failures::BIGINT AS failures,
    creations::BIGINT AS creations,
    zero_values::BIGINT AS zero_values,
    gas_sum::BIGINT AS gas_sum,
    first_gas,
    last_gas,
    coalesce(step_sum, 0)::BIGINT AS step_sum,
    coalesce(largest_step, 0) AS largest_step,
    value_sum,
    largest_value,
    ratio_whole_sum::DECIMAL(38, 0) AS ratio_whole_sum,
    ratio_fraction_sum::DECIMAL(38, 0) AS ratio_fraction_sum,
    coalesce(largest_window, 1) AS largest_window,
    coalesce(bursts, 0)::BIGINT AS bursts,
    coalesce(shared_windows, 0)::BIGINT AS shared_windows,
    coalesce(deviation_sum, 0)::DECIMAL(38, 0) AS deviation_sum
FROM history_totals
LEFT JOIN window_totals USING (account)
