-- A 32-byte word as a double, which is enough to compare amounts and much faster than an exact number.
-- DuckDB reads 16 bytes quickest as a UUID.
CREATE MACRO approximate_uint256(word) AS word[17:]::UUID::UHUGEINT::DOUBLE
    + if(word < unhex(repeat('00', 15) || '01'), 0, word[:16]::UUID::UHUGEINT::DOUBLE * 2 ** 128)
