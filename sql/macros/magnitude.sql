-- The size of an amount to about nine digits, so that two doubles which differ only by rounding are equal.
CREATE MACRO magnitude(amount) AS round(ln(1 + abs(amount::DOUBLE)), 9)
