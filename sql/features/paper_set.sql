-- One row per account: the 13 features of the paper. Units are in brackets.
--   avg_gas: Mean gas used [gas]
--   avg_gas_fluctuation: Mean absolute difference in gas used between consecutive transactions [gas]
--   max_gas_fluctuation: Largest such difference [gas]
--   short_term_gas_fluctuation: Mean standard deviation of gas used in windows of two or more [gas]
--   avg_gas_value_ratio: Mean of gas used over value, where there is value [gas per ether]
--   tx_count: Transactions that it sent, received or was created by [transactions]
--   failure_rate: Failed transactions, of those whose outcome is known [share]
--   creation_rate: Transactions that create a contract [share]
--   avg_value: Mean value [ether]
--   max_value: Largest value [ether]
--   short_term_max_trades: Size of the largest window [transactions]
--   short_term_bursts: Transactions whose window holds 10 or more [transactions]
--   zero_value_ratio: Transactions with no value [share]
SELECT
    account,
    address,
    mean_of(gas_sum, tx_count) AS avg_gas,
    mean_of(step_sum, tx_count - 1) AS avg_gas_fluctuation,
    coalesce(largest_step, 0) AS max_gas_fluctuation,
    mean_of(deviation_sum, shared_windows) / 2 ^ 50 AS short_term_gas_fluctuation,
    mean_of(ratio_whole_sum::DOUBLE + ratio_fraction_sum::DOUBLE / 2 ^ 62, tx_count - zero_values)
        AS avg_gas_value_ratio,
    coalesce(tx_count, 0) AS tx_count,
    mean_of(failures, known_outcomes) AS failure_rate,
    mean_of(creations, tx_count) AS creation_rate,
    mean_of(value_sum, tx_count) / 1e18 AS avg_value,
    coalesce(largest_value::DOUBLE, 0) / 1e18 AS max_value,
    coalesce(largest_window, 0) AS short_term_max_trades,
    coalesce(bursts, 0) AS short_term_bursts,
    mean_of(zero_values, tx_count) AS zero_value_ratio
FROM feature_totals
