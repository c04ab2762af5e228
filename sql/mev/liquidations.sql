-- @public
-- One row per transaction that liquidates loans.
--   block_number: The block that holds it
--   block_time: Time of that block, in UTC
--   transaction_index: Position in the block of its transaction
--   transaction_hash: Hash of that transaction
--   protocol: aave_v1, aave (V2 and V3), compound_v2, compound_v3 or morpho; forks count as their original
--   borrowers: Whose loans they were
--   sender: Who sent it
--   contract: The contract that was called
--   builder: As in `blocks`
--   revenue_ether: The worth of what it gained and lost, before gas and builder payment
--   gas_cost_ether: Its whole fees
--   tip_ether: The part of those above the base fee
--   builder_payment_ether: Ether sent straight to the fee recipient; null unless traces or logs show it
--   net_profit_ether: Revenue less gas cost and builder payment
--   revenue_usd: The revenue in dollars
WITH found AS (SELECT * FROM found_acts WHERE strategy = 'liquidation')

SELECT
    block_number,
    block_time,
    first_index AS transaction_index,
    to_hex_text(leg_hashes[1]) AS transaction_hash,
    protocol,
    [to_hex_text(borrower) FOR borrower IN borrowers] AS borrowers,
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
