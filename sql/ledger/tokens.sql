-- @public
-- One row per token that is built in, or that `gtx label` has asked a node about.
--   token: The token's contract
--   symbol: What it calls itself, which anyone can choose; null where it does not say
--   decimals: One whole token is 10 ** decimals of its smallest unit; null where it does not say
SELECT to_hex_text(token) AS token, symbol, decimals FROM known_tokens
