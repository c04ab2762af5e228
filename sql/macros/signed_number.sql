-- A field of 16 or 32 bytes as an exact number in two's complement. A missing field counts as 0.
CREATE MACRO signed_number(field) AS CASE
    WHEN field IS NULL OR field = unhex(repeat('00', 32)) THEN 0::BIGNUM
    WHEN field < unhex(repeat('00', 16) || '80') OR field >= unhex(repeat('ff', 16) || '80')
        OR octet_length(field) = 16 THEN field[-16:]::BIT::HUGEINT::BIGNUM
    ELSE int256_at(field, 0)
END
