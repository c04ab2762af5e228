-- One row per account with a transaction: the 13 features of the paper.
-- Each column of the last SELECT is a feature, under its description and [unit]. A null becomes 0.
WITH steps AS (
    SELECT
        *,
        abs(gas - lag(gas) OVER in_order) AS step,
        least(time - lag(time) OVER in_order, lead(time) OVER in_order - time) AS seconds_to_nearest
    FROM account_history
    WINDOW in_order AS (PARTITION BY account ORDER BY block_number, transaction_index)
),

history AS (
    SELECT *, count(*) OVER short_term AS window_size, stddev_pop(gas) OVER short_term AS window_deviation
    FROM steps
    WHERE seconds_to_nearest < window_seconds()
    WINDOW short_term AS (
        PARTITION BY account ORDER BY time RANGE BETWEEN window_seconds() - 1 PRECEDING AND CURRENT ROW
    )
    UNION ALL
    -- Every other transaction is alone in its window. Most are, and saying so is quicker than finding it out.
    SELECT *, 1, 0
    FROM steps
    WHERE seconds_to_nearest >= window_seconds() OR seconds_to_nearest IS NULL
)

SELECT
    account,
    -- Mean gas used by a transaction [gas]
    avg(gas) AS avg_gas,
    -- Mean absolute difference in gas used between consecutive transactions [gas]
    avg(step) AS avg_gas_fluctuation,
    -- Largest difference in gas used between consecutive transactions [gas]
    max(step) AS max_gas_fluctuation,
    -- Mean standard deviation of gas used in short-term windows with two or more transactions [gas]
    avg(window_deviation) FILTER (window_size >= 2) AS short_term_gas_fluctuation,
    -- Mean gas used per ether of value, where there is value [gas per ether]
    avg(gas / value) FILTER (value > 0) AS avg_gas_value_ratio,
    -- Transactions that it sent, received or was created by [transactions]
    count(*) AS tx_count,
    -- Failed transactions, of those whose outcome is known [share]
    share_of(NOT success) AS failure_rate,
    -- Transactions that create a contract [share]
    share_of(is_creation) AS creation_rate,
    -- Mean value of a transaction [ether]
    avg(value) AS avg_value,
    -- Largest value of a transaction [ether]
    max(value) AS max_value,
    -- Most transactions in one short-term window [transactions]
    max(window_size) AS short_term_max_trades,
    -- Transactions whose short-term window holds 10 or more [transactions]
    count(*) FILTER (window_size >= 10) AS short_term_bursts,
    -- Transactions with no value [share]
    share_of(value = 0) AS zero_value_ratio
FROM history
GROUP BY account
