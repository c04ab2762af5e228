-- A list of `slots` runs of `size` bytes each, after the first `start` bytes. Null if there are fewer.
CREATE MACRO abi_slots(encoded, start, size, slots) AS CASE
    WHEN start + size::DOUBLE * slots <= octet_length(encoded)
    THEN list_transform(range(slots), lambda slot: encoded[start + size * slot + 1:start + size * (slot + 1)])
END
