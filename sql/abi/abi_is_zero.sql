-- Whether these bytes are all zero, as the padding of a word must be.
CREATE MACRO abi_is_zero(bytes) AS bytes = repeat(unhex('00'), octet_length(bytes))
