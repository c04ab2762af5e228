-- The nth word of a log's data, from 0, as an unsigned number.
CREATE MACRO uint256_at(data, n) AS
    join_halves(half_word(data, 2 * n)::UHUGEINT, half_word(data, 2 * n + 1)::UHUGEINT)
