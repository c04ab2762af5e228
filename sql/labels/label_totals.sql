-- One row of counts, for the summary that `gtx label` prints.
SELECT
    (SELECT count(*) FROM all_verdicts WHERE verdict = 'sandwich') AS pools_attacked,
    (
        SELECT count(*)
        FROM (SELECT DISTINCT block_number, unnest(victim_indexes) FROM all_verdicts WHERE verdict = 'sandwich')
    ) AS victims,
    (SELECT count(*) FROM round_trippers WHERE NOT attacks) AS doubtful
