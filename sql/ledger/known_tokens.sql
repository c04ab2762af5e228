-- One row per token that is built in or that a node was asked about.
SELECT token, symbol, decimals FROM main_tokens
UNION ALL
SELECT token, min(symbol), min(decimals) FROM stored_tokens ANTI JOIN main_tokens USING (token) GROUP BY token
