-- A sum in which a missing term counts as 0.
CREATE MACRO plus(a, b) AS coalesce(a + b, a, b)
