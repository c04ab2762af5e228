-- The nth 16 bytes of a log's data, from 0, as bits. Null where the data ends before them.
CREATE MACRO half_word(data, n) AS try_cast(data[16 * n + 1:16 * n + 16] AS BIT)
