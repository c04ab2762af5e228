-- One row per checked account and block in which it has a transaction.
--   may_trade: Whether one of those used enough gas to have been a leg or a victim
--   may_attack: Whether two did, with room for a victim between them
--   first_index: Position of the first. Bots pay for the top of a block, so their victims are there too
WITH seen AS (
    SELECT
        address,
        block_number,
        transaction_index,
        success IS NOT false AND gas > CASE
            -- A token's `transfer` and `approve`, which swap only where the token sells its tax.
            WHEN method IN (hash(to_bytes('0xa9059cbb')), hash(to_bytes('0x095ea7b3'))) THEN 100_000
            ELSE 30_000
        END AS may_trade
    FROM checked_activity
)

SELECT
    address,
    block_number,
    bool_or(seen.may_trade) AS may_trade,
    min(transaction_index) FILTER (seen.may_trade) AS first_index,
    coalesce(max(transaction_index) FILTER (seen.may_trade) - first_index >= 2, false) AS may_attack
FROM seen
GROUP BY address, block_number
