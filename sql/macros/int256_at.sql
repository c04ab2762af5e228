-- The nth word of a log's data, from 0, as a number in two's complement.
CREATE MACRO int256_at(data, n) AS
    join_halves(half_word(data, 2 * n)::HUGEINT, half_word(data, 2 * n + 1)::UHUGEINT)
