-- A mean or share, which over nothing is 0.
CREATE MACRO mean_of(total, items) AS CASE WHEN items > 0 THEN total::DOUBLE / items ELSE 0 END
