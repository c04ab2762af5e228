-- An attack's block, first leg and last leg.
CREATE MACRO attack_id(block_number, legs) AS concat_ws('-', block_number, legs[1], legs[-1])
