-- @public
-- One row per block and token that a deep pool trades for ether or dollars in that block.
--   block_number: The block, at whose end the price holds
--   token: The token's contract
--   price_ether: Price of one whole token; null where its decimals are unknown
--   price_usd: The same in dollars; null also where no recent block gives the price of ether
--   price_wei: Price of its smallest unit, which needs no decimals
SELECT
    block_number,
    to_hex_text(price.token) AS token,
    ether * 10 ** decimals AS price_ether,
    usd * 10 ** decimals AS price_usd,
    ether * 1e18 AS price_wei
FROM unit_prices(found_quotes) AS price
LEFT JOIN known_tokens USING (token)
