-- Whether a 32-byte word holds a signed number of `size` bytes: all bytes before those repeat its sign.
CREATE MACRO abi_is_sign_extended(word, size) AS
    word[:32 - size] = repeat(if(word[33 - size:] >= unhex('80'), unhex('ff'), unhex('00')), 32 - size)
