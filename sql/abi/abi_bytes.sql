-- The bytes that follow a word with their length. Null if there are fewer.
CREATE MACRO abi_bytes(encoded) AS CASE
    WHEN 32 + abi_size(encoded[:32]) <= octet_length(encoded) THEN encoded[33:32 + abi_size(encoded[:32])]
END
