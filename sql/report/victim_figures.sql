-- One row per victim's trade, with counts of 0 or 1 that say what a sum of losses leaves out.
SELECT
    *,
    1 AS trades,
    (loss_ether IS NULL)::INTEGER AS unvalued_trades,
    (loss_usd IS NULL)::INTEGER AS trades_without_dollars,
    (loss_method IS NOT DISTINCT FROM 'estimated')::INTEGER AS estimated_trades
FROM victims
