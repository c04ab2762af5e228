-- A field of 16 or 32 bytes as an exact number in two's complement. A missing field counts as 0.
CREATE MACRO signed_number(field) AS CASE octet_length(field)
    WHEN 32 THEN int256_at(field, 0)
    WHEN 16 THEN half_word(field, 0)::HUGEINT::BIGNUM
    ELSE 0::BIGNUM
END
