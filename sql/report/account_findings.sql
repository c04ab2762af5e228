-- One row per account that has attacked, has been sandwiched, calls a proven bot, has a score, or has the user's label.
--   is_suspect: Whether the model, the labels or its calls point to it, although no attack of its own is stored
WITH attackers AS (
    SELECT address, min(bot_id) AS bot_id, count(*) AS attacks
    FROM (SELECT unnest(list_distinct(senders || [contract])) AS address, bot_id FROM attack_figures)
    GROUP BY address
),

sandwiched AS (
    SELECT address, count(DISTINCT transaction_hash) AS times_sandwiched, sum(COLUMNS('trades|^loss_(ether|usd)$'))
    FROM victim_figures
    GROUP BY address
),

scored AS (
    SELECT address, verdict, probability, is_attacker, used_in_training, true AS is_scored
    FROM scores
),

user_labels AS (
    SELECT address, label AS user_label FROM stored_user_labels
),

implicated AS (
    SELECT address, verdict AS standing FROM standings WHERE verdict <> 'normal'
)

SELECT
    address,
    coalesce(standing, scored.verdict) AS verdict,
    probability,
    used_in_training,
    user_label,
    is_scored IS TRUE AS is_scored,
    attacks IS NULL AND (is_attacker OR coalesce(standing, scored.verdict) IN ('labelled', 'linked')) IS TRUE AS is_suspect,
    bot_id,
    coalesce(attacks, 0) AS attacks,
    coalesce(times_sandwiched, 0) AS times_sandwiched,
    sandwiched.* EXCLUDE (address, times_sandwiched)
FROM attackers
FULL JOIN sandwiched USING (address)
FULL JOIN user_labels USING (address)
FULL JOIN implicated USING (address)
FULL JOIN scored USING (address)  -- last, since it is by far the largest
