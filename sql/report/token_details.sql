-- One row per token of `tokens`.
--   quote_rank: Of a pair, traders price the lower in the higher: dollars 2, the chain's coin 1, all others 0
SELECT
    tokens.*,
    CASE WHEN main.is_dollar THEN 2 WHEN main.token = weth() THEN 1 ELSE 0 END AS quote_rank
FROM tokens
LEFT JOIN main_tokens AS main ON tokens.token = to_hex_text(main.token)
