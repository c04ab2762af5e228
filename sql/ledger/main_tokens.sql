-- The tokens of the store's chain that need no node: its wrapped coin, and the main ones that stand for a dollar.
SELECT
    weth() AS token,
    CASE chain_id() WHEN 56 THEN 'WBNB' WHEN 100 THEN 'WXDAI' WHEN 137 THEN 'WPOL' WHEN 43114 THEN 'WAVAX' ELSE 'WETH' END
        AS symbol,
    18 AS decimals,
    false AS is_dollar
UNION ALL
SELECT to_bytes(token), symbol, decimals, symbol != 'WBTC'
FROM (
    VALUES
    (1, '0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48', 'USDC', 6),
    (1, '0xdac17f958d2ee523a2206206994597c13d831ec7', 'USDT', 6),
    (1, '0x6b175474e89094c44da98b954eedeac495271d0f', 'DAI', 18),
    (1, '0x2260fac5e5542a773aa44fbcfedf7c193bc2c599', 'WBTC', 8),
    (10, '0x0b2c639c533813f4aa9d7837caf62653d097ff85', 'USDC', 6),
    (10, '0x94b008aa00579c1307b0ef2c499ad98a8ce58e58', 'USDT', 6),
    (137, '0x3c499c542cef5e3811e1192ce70d8cc03d5c3359', 'USDC', 6),
    (137, '0xc2132d05d31c914a87c6611c10748aeb04b58e8f', 'USDT', 6),
    (8453, '0x833589fcd6edb6e08f4c7c32d4f71b54bda02913', 'USDC', 6),
    (42161, '0xaf88d065e77c8cc2239327c5edb3a432268e5831', 'USDC', 6),
    (42161, '0xfd086bc7cd5c481dcc9c85ebe478a1c0b69fcbb9', 'USDT', 6)
) AS listed(chain, token, symbol, decimals)
WHERE chain = chain_id()
