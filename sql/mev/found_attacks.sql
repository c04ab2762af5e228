-- The rows of `found_acts` that are sandwich attacks.
SELECT * FROM found_acts WHERE strategy = 'sandwich'
