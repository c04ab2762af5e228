-- A word that holds a length or an offset. Null if it is too large to be one.
CREATE MACRO abi_size(word) AS try_cast(abi_unpadded(word, 4) AS BIT)::BIGINT
