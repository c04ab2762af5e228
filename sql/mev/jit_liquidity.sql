-- @public
-- One row per liquidity that is added just before another's swap and removed just after it, with no sandwich.
--   block_number: The block that holds it
--   block_time: Time of that block, in UTC
--   leg_indexes: Positions in the block of the transactions that add and remove it
--   leg_hashes: Their hashes
--   pool: The pool's address, or its 32-byte id
--   sender: Who sent it
--   contract: The contract that was called
--   builder: As in `blocks`
--   revenue_ether: The worth of what it gained and lost, before gas and builder payment
--   gas_cost_ether: Its whole fees
--   tip_ether: The part of those above the base fee
--   builder_payment_ether: Ether sent straight to the fee recipient; null unless traces or logs show it
--   net_profit_ether: Revenue less gas cost and builder payment
--   revenue_usd: The revenue in dollars
WITH found AS (SELECT * FROM found_acts WHERE strategy = 'jit_liquidity')

SELECT
    block_number,
    block_time,
    leg_indexes,
    [to_hex_text(leg) FOR leg IN leg_hashes] AS leg_hashes,
    to_hex_text(pool) AS pool,
    to_hex_text(senders[1]) AS sender,
    to_hex_text(contract) AS contract,
    builder,
    revenue_ether,
    gas_cost_ether,
    tip_ether,
    builder_payment_ether,
    net_profit_ether,
    revenue_usd
FROM with_money(found)
