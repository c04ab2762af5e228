-- A 32-byte word as a double, which is enough to compare amounts and much faster than an exact number.
CREATE MACRO approximate_uint256(word) AS half_word(word, 1)::UHUGEINT::DOUBLE
    + if(word < unhex(repeat('00', 15) || '01'), 0, half_word(word, 0)::UHUGEINT::DOUBLE * 2 ** 128)
