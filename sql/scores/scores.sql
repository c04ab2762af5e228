-- @public
-- One row per account in the newest scoring of a snapshot or table.
--   address: The account
--   probability: How likely the model holds it to be an attacker; null with no history
--   is_attacker: Whether that reaches the model's threshold
--   known_label: Its label, 1 or 0, where it has one
--   used_in_training: Whether the model saw that label, which makes the probability too sure
--   verdict: The first that applies of proven, labelled, linked, suspected, unknown and normal
--   behind: Null while the scores are current; else what has changed since: the model, labels or blocks
SELECT address COLLATE nocase AS address, probability, is_attacker, known_label, used_in_training, verdict, behind
FROM stored_scores
