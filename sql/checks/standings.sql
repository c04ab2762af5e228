-- One row per account that proof or the user's label speaks of, with the first verdict that applies.
-- Links are looked for only among the accounts in `checked_activity`.
--   address: The account
--   verdict: proven, labelled or linked; or normal, where the user labelled it so
--   bot_id: The bot that it belongs to, or whose contract it calls
WITH bot_accounts AS (
    SELECT address, contract, bot_id
    FROM (SELECT DISTINCT unnest(list_append(senders, contract)) AS account, contract FROM found_attacks)
    JOIN bots USING (account)
),

grounds AS (
    SELECT address, 'proven' AS verdict, 1 AS precedence, bot_id FROM bot_accounts
    UNION ALL
    SELECT address, if(label = 1, 'labelled', 'normal'), 2, bot_id FROM stored_user_labels
    UNION ALL
    SELECT DISTINCT call.address, 'linked', 3, bot.bot_id
    FROM checked_activity AS call
    JOIN (SELECT DISTINCT contract, bot_id FROM bot_accounts) AS bot
        ON call.counterparty = hash(bot.contract)
    WHERE call.is_sent AND call.method IS NOT NULL AND bot.contract IS NOT NULL
)

SELECT address, arg_min(verdict, precedence) AS verdict, arg_min_null(bot_id, (precedence, bot_id)) AS bot_id
FROM grounds
GROUP BY address
