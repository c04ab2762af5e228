-- @public
-- One row per sandwich attack, whatever its pools and legs.
--   attack_id: Its block, first leg and last leg
--   block_number: The block that holds it
--   block_time: Time of that block, in UTC
--   leg_indexes: Positions in the block of the attacker's transactions
--   leg_hashes: Their hashes
--   victim_indexes: Positions of its victims
--   sender: The first leg's sender
--   senders: Each leg's sender
--   contract: The bot's own contract, which holds its tokens; null where it trades through a router
--   bot_id: As in `labels`
--   builder: As in `blocks`
--   revenue_ether: The worth of its `attack_balances`, before gas and builder payment
--   gas_cost_ether: The legs' whole fees
--   tip_ether: The part of those above the base fee
--   builder_payment_ether: Ether sent straight to the fee recipient; null unless traces or logs show it
--   net_profit_ether: Revenue less gas cost and builder payment
--   revenue_usd: The revenue in dollars
--   victim_loss_ether: What its victims lost; null if any loss has no known worth
--   victim_loss_usd: The same in dollars
WITH found AS (SELECT * FROM found_attacks),

harm AS (
    SELECT block_number, first_index, known_sum(list(ether)) AS ether, known_sum(list(usd)) AS usd
    FROM valued_losses
    GROUP BY block_number, first_index
)

SELECT
    attack_id(block_number, leg_indexes) AS attack_id,
    block_number,
    block_time,
    leg_indexes,
    [to_hex_text(leg) FOR leg IN leg_hashes] AS leg_hashes,
    victim_indexes,
    to_hex_text(attack.senders[1]) AS sender,
    [to_hex_text(leg) FOR leg IN attack.senders] AS senders,
    to_hex_text(contract) AS contract,
    bots.bot_id,
    builder,
    revenue_ether,
    gas_cost_ether,
    tip_ether,
    builder_payment_ether,
    net_profit_ether,
    revenue_usd,
    harm.ether AS victim_loss_ether,
    harm.usd AS victim_loss_usd
FROM with_money(found) AS attack
LEFT JOIN harm USING (block_number, first_index)
LEFT JOIN bots ON bots.account = attack.senders[1]
