-- 0x text, in any letter case, as the bytes that are stored.
CREATE MACRO to_bytes(hex_text) AS unhex(hex_text[3:])
