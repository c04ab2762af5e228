-- @public
-- One row per attack and token whose balance it changes, over the attacker's senders and own contract.
--   attack_id: As in `attacks`
--   block_number: The block that holds the attack
--   token: The token's contract. Ether counts as WETH
--   amount: The exact net change in its smallest unit, before gas and builder payment; null where ether moved unseen
SELECT
    attack_id(block_number, leg_indexes) AS attack_id,
    block_number,
    to_hex_text(balance.token) AS token,
    balance.amount::BIGNUM AS amount
FROM (SELECT *, unnest(balances) AS balance FROM found_attacks)
