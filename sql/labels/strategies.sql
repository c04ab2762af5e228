-- One row per sender of a leg of any act, with what it does: sandwich if ever, or else what it does most.
SELECT sender, arg_max(strategy, (strategy = 'sandwich', acts, strategy)) AS strategy
FROM (
    SELECT sender, strategy, count(*) AS acts
    FROM (SELECT strategy, unnest(list_distinct(senders)) AS sender FROM found_acts)
    GROUP BY ALL
)
GROUP BY sender
