-- One row per sender of a leg of any round trip, and whether it ever attacks.
SELECT sender, bool_or(verdict = 'sandwich') AS attacks
FROM (SELECT verdict, unnest([front_sender, back_sender]) AS sender FROM all_verdicts)
GROUP BY sender
