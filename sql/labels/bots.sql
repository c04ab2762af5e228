-- One row per account that belongs to a bot. A bot is all that is connected through the legs of an attack, its
-- own contract, or a bot_id that the user gave. It takes the user's name for it, or else the address of the
-- contract, or the sender, of the attack that was labelled first. So no block that is stored later renames it.
WITH RECURSIVE links AS (
    SELECT coalesce(contract, senders[1]) AS founder, member, min([run, block_number, first_index]) AS since
    FROM (SELECT *, unnest(list_append(senders, contract)) AS member FROM found_attacks)
    WHERE member IS NOT NULL
    GROUP BY ALL
    UNION ALL
    SELECT encode(bot_id), to_bytes(address), [] FROM stored_user_labels WHERE bot_id IS NOT NULL
),

edges AS (
    SELECT founder AS one, member AS other FROM links
    UNION
    SELECT member, founder FROM links
),

oldest(account, first) USING KEY (account) AS (
    SELECT founder, {'since': min(since), 'name': founder} FROM links GROUP BY founder
    UNION ALL
    SELECT edges.other, min(oldest.first)
    FROM oldest
    JOIN edges ON edges.one = oldest.account
    LEFT JOIN recurring.oldest AS known ON known.account = edges.other
    WHERE known.first IS NULL OR oldest.first < known.first
    GROUP BY edges.other
)

SELECT
    account,
    to_hex_text(account) AS address,
    CASE WHEN first.since = [] THEN decode(first.name) ELSE '0x' || lower(hex(first.name)) END AS bot_id
FROM oldest
SEMI JOIN links ON member = account
