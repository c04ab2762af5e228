-- One row per sender of a near miss that never attacks.
SELECT DISTINCT sender
FROM (SELECT unnest([front_sender, back_sender]) AS sender FROM found_flawed_trips)
ANTI JOIN (SELECT unnest(senders) AS sender FROM found_attacks) USING (sender)
