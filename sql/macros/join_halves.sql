-- high * 2^128 + low, exactly. BIGNUM cannot multiply, so `high` is shifted in pieces that a double holds.
CREATE MACRO join_halves(high, low) AS CASE high::DOUBLE
    WHEN 0 THEN low::BIGNUM
    WHEN -1 THEN low::BIGNUM - (2 ** 128)::BIGNUM
    ELSE ((high >> 80) * 2 ** 208)::BIGNUM
        + (((high >> 40) & 1099511627775) * 2 ** 168)::BIGNUM
        + ((high & 1099511627775) * 2 ** 128)::BIGNUM
        + low::BIGNUM
END
