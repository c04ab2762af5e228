-- One row per token of an act, or with a price, that no node has been asked about.
WITH seen AS (
    SELECT
        unnest(
            list_concat(
                [item.token FOR item IN balances], flatten([[item.token_in, item.token_out] FOR item IN pools])
            )
        )
        AS token
    FROM found_acts
    UNION
    SELECT token FROM found_quotes
)

SELECT '0x' || lower(hex(token)) AS token
FROM seen
ANTI JOIN known_tokens USING (token)
WHERE seen.token IS NOT NULL
ORDER BY token
