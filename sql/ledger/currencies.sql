-- The tokens that others are priced in, with the worth of their smallest unit.
SELECT weth() AS token, 1e-18 AS unit_ether, NULL::DOUBLE AS unit_usd
UNION ALL
SELECT token, NULL, 10 ** -decimals FROM main_tokens WHERE is_dollar
