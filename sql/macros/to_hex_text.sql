-- Stored bytes as lowercase 0x text. The collation lets a checksummed address find its rows.
CREATE MACRO to_hex_text(bytes) AS ('0x' || lower(hex(bytes))) COLLATE nocase
