-- One row per swap event, with its tokens. A taxed token's contract sells its takings in the middle of
-- other people's transfers; such a tax sale is not the sender's trade.
WITH tax_payments AS (
    SELECT DISTINCT block_number, transaction_index, to_address AS address, magnitude(amount) AS size
    FROM transfers
    WHERE from_address = token
)

SELECT
    swap.* EXCLUDE (token0, token1),
    tokens.token0,
    tokens.token1,
    tax.size IS NOT NULL AS is_tax_sale
FROM decoded_swaps AS swap
LEFT JOIN market_tokens AS tokens USING (block_number, market)
LEFT JOIN tax_payments AS tax
    ON tax.block_number = swap.block_number
    AND tax.transaction_index = swap.transaction_index
    AND tax.address = swap.address
    AND tax.size = magnitude(greatest(amount0, amount1))
