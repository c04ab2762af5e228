-- Add `ether` and `usd` to rows of `block_number, token, amount, counter_token, counter_amount`. An amount is
-- worth its market price. Where there is none, or that is over twice or under half of what the token was
-- just traded for, it is worth that other side of the trade, the counter amount.
CREATE MACRO with_worth(some_amounts) AS TABLE
WITH asked AS (
    SELECT block_number, unnest([token, counter_token]) AS token FROM query_table(some_amounts)
),

priced AS (SELECT * FROM unit_prices(asked)),

offers AS (
    SELECT
        item.*,
        amount * market.ether AS market_ether,
        amount * market.usd AS market_usd,
        counter_amount * counter.ether AS traded_ether,
        counter_amount * counter.usd AS traded_usd,
        market.is_currency
            OR coalesce(traded_ether, traded_usd) IS NULL
            OR coalesce(market_ether / traded_ether, market_usd / traded_usd) BETWEEN 0.5 AND 2
            AS trusts_market
    FROM query_table(some_amounts) AS item
    LEFT JOIN priced AS market ON market.block_number = item.block_number AND market.token = item.token
    LEFT JOIN priced AS counter ON counter.block_number = item.block_number
        AND counter.token = item.counter_token
)

SELECT
    * EXCLUDE (market_ether, market_usd, traded_ether, traded_usd, trusts_market),
    if(trusts_market, market_ether, traded_ether) AS ether,
    if(trusts_market, market_usd, traded_usd) AS usd
FROM offers
