-- The share of rows for which a condition holds, among those for which it is known.
CREATE MACRO share_of(condition) AS avg(condition::INTEGER)
