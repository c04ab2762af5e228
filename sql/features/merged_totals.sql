-- One row per account: the totals of an earlier build, continued with those of the blocks since.
SELECT
    later.account,
    address,
    plus(earlier.tx_count, later.tx_count) AS tx_count,
    plus(earlier.known_outcomes, later.known_outcomes) AS known_outcomes,
    plus(earlier.failures, later.failures) AS failures,
    plus(earlier.creations, later.creations) AS creations,
    plus(earlier.zero_values, later.zero_values) AS zero_values,
    plus(earlier.gas_sum, later.gas_sum) AS gas_sum,
    abs(later.first_gas - earlier.last_gas) AS step_between,
    plus(earlier.step_sum, plus(step_between, later.step_sum)) AS step_sum,
    greatest(earlier.largest_step, step_between, later.largest_step) AS largest_step,
    plus(earlier.value_sum, later.value_sum) AS value_sum,
    greatest(earlier.largest_value, later.largest_value) AS largest_value,
    plus(earlier.ratio_whole_sum, later.ratio_whole_sum) AS ratio_whole_sum,
    plus(earlier.ratio_fraction_sum, later.ratio_fraction_sum) AS ratio_fraction_sum,
    greatest(earlier.largest_window, later.largest_window) AS largest_window,
    plus(earlier.bursts, later.bursts) AS bursts,
    plus(earlier.shared_windows, later.shared_windows) AS shared_windows,
    plus(earlier.deviation_sum, later.deviation_sum) AS deviation_sum
FROM stored_totals AS earlier
FULL JOIN account_totals AS later USING (address)
