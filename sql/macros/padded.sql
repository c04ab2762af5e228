-- An address as a log's topic holds it.
CREATE MACRO padded(address) AS unhex(repeat('00', 12)) || address
