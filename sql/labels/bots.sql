-- One row per account that belongs to a bot. A bot is all that is connected through the two legs of an
-- attack, a contract that keeps an attack's tokens, or a bot_id that the user gave. A router keeps none.
-- It takes the user's name for it, or else the address of its first attacker, so later blocks rarely rename it.
WITH RECURSIVE links AS (
    SELECT
        to_hex_text(front_sender) AS founder,
        to_hex_text(member) AS member,
        min(block_number) AS since
    FROM (
        SELECT *, unnest([front_sender, back_sender, private_contract]) AS member
        FROM all_verdicts
        WHERE verdict = 'sandwich'
    )
    WHERE member IS NOT NULL
    GROUP BY ALL
    UNION ALL
    SELECT bot_id, address, -1 FROM stored_user_labels WHERE bot_id IS NOT NULL
),

edges AS (
    SELECT founder AS one, member AS other FROM links
    UNION
    SELECT member, founder FROM links
),

oldest(address, origin) USING KEY (address) AS (
    SELECT founder, {'since': min(since), 'name': founder} FROM links GROUP BY founder
    UNION ALL
    SELECT edges.other, min(oldest.origin)
    FROM oldest
    JOIN edges ON edges.one = oldest.address
    LEFT JOIN recurring.oldest AS known ON known.address = edges.other
    WHERE known.origin IS NULL OR oldest.origin < known.origin
    GROUP BY edges.other
)

SELECT address, origin.name AS bot_id FROM oldest
