-- The bytes that each of these words points to, as offsets from `start`. Each run ends where the next begins,
-- and the offsets must ascend: if runs could overlap, a small log could decode to gigabytes.
CREATE MACRO abi_tails(encoded, start, words) AS list_transform(
    [list_transform(words, lambda word: start + abi_size(word))],
    lambda offsets: CASE WHEN offsets = list_sort(offsets) THEN list_transform(
        offsets, lambda first, nth: encoded[first + 1:coalesce(offsets[nth + 1], octet_length(encoded))]
    ) END
)[1]
