-- The last `size` bytes of a 32-byte word. Null unless all before them are zero.
CREATE MACRO abi_unpadded(word, size) AS CASE WHEN abi_is_zero(word[:32 - size]) THEN word[33 - size:] END
