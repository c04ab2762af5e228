-- @public
-- One row per labelled account: the senders in the stored blocks that have logs, and the user's own.
-- Senders who appear only in `near_misses` are doubtful, and have no row.
--   address: The account
--   label: 1 for an attacker. 0 means only that the rule saw no attack, unless the user says so
--   source: sandwich, no_sandwich or user
--   bot_id: Shared by the senders of one bot
WITH derived AS (
    SELECT to_hex_text(sender) AS address, 1 AS label, 'sandwich' AS source
    FROM round_trippers
    WHERE attacks
    UNION ALL
    SELECT to_hex_text(sender), 0, 'no_sandwich'
    FROM stored_senders
    ANTI JOIN round_trippers USING (sender)
),

chosen AS (
    SELECT address, label, source FROM derived ANTI JOIN stored_user_labels USING (address)
    UNION ALL
    SELECT address, label, 'user' FROM stored_user_labels
)

SELECT address COLLATE nocase AS address, label::TINYINT AS label, source, bot_id
FROM chosen
LEFT JOIN bots USING (address)
