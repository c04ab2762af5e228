-- @public
-- One row per labelled account: the senders in the stored blocks that have logs, and the user's own.
-- Senders who appear only in `near_misses` are doubtful, and have no row.
--   address: The account
--   label: 1 for an attacker. 0 means only that the rule saw no attack, unless the user says so
--   source: sandwich, no_sandwich or user
--   bot_id: Shared by the senders of one bot
--   strategy: sandwich if it ever attacks; else arbitrage, liquidation or jit_liquidity, whichever it does most; or null
WITH accounts AS (
    SELECT sender AS account, NULL::TINYINT AS given
    FROM stored_senders
    ANTI JOIN doubtful_senders USING (sender)
    ANTI JOIN stored_user_labels ON to_bytes(address) = sender
    UNION ALL
    SELECT to_bytes(address), label FROM stored_user_labels
)

SELECT
    to_hex_text(account) AS address,
    coalesce(given, strategy IS NOT DISTINCT FROM 'sandwich')::TINYINT AS label,
    CASE WHEN given IS NOT NULL THEN 'user' WHEN strategy = 'sandwich' THEN 'sandwich' ELSE 'no_sandwich' END
        AS source,
    bot_id,
    strategy
FROM accounts
LEFT JOIN bots USING (account)
LEFT JOIN strategies ON sender = account
