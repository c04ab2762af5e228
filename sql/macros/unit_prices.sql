-- For each `block_number, token` of a relation, the worth of the token's smallest unit in ether and in dollars,
-- from its latest quote in that block or shortly before.
CREATE MACRO unit_prices(wanted_tokens) AS TABLE
WITH wanted AS (SELECT DISTINCT block_number, token FROM query_table(wanted_tokens)),

-- Numbers sort much faster than addresses.
numbered AS (
    SELECT token, row_number() OVER (ORDER BY token) AS id FROM (SELECT token FROM wanted UNION SELECT weth())
),

offered AS (SELECT block_number AS quoted_at, token, id, ether, usd FROM found_quotes JOIN numbered USING (token)),

-- One pool can be pushed or made up, so a dollar price of ether far from the recent ones is passed over.
ether_prices AS (
    SELECT quoted_at, usd * 1e18 AS ether_usd
    FROM offered
    WHERE token = weth() AND usd IS NOT NULL
    QUALIFY likeness(usd, quantile_disc(usd, 0.5) OVER (ORDER BY quoted_at RANGE quote_life() PRECEDING)) >= 0.5
),

latest AS (
    SELECT
        block_number,
        wanted.token,
        coalesce(unit_ether, if(offered.quoted_at >= block_number - quote_life(), offered.ether, NULL))
            AS in_ether,
        coalesce(
            unit_usd, if(
                offered.quoted_at >= block_number - quote_life() AND unit_ether IS NULL, offered.usd, NULL
            )
        ) AS in_usd,
        if(ether_prices.quoted_at >= block_number - quote_life(), ether_usd, NULL) AS ether_usd,
        currencies.token IS NOT NULL AS is_currency
    FROM wanted
    LEFT JOIN numbered ON numbered.token = wanted.token
    ASOF LEFT JOIN offered ON offered.id = numbered.id AND offered.quoted_at <= block_number
    ASOF LEFT JOIN ether_prices ON ether_prices.quoted_at <= block_number
    LEFT JOIN currencies ON currencies.token = wanted.token
)

SELECT
    block_number,
    token,
    is_currency,
    coalesce(in_ether, in_usd / ether_usd) AS ether,
    coalesce(in_usd, in_ether * ether_usd) AS usd
FROM latest
