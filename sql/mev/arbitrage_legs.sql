-- One row per transaction whose trades form a cycle: they pay out more of some token than they take in, and
-- no less of any. Nobody's order is filled in it.
WITH several AS (
    SELECT *
    FROM trades
    WHERE protocol != 'unknown' OR address != contract
    QUALIFY count(*) OVER (PARTITION BY block_number, transaction_index) > 1
),

-- A solver's client also takes one token and gives another, but unlike a pool it logs no event.
unknown_pools AS (
    SELECT *
    FROM several
    SEMI JOIN stored_logs USING (block_number, transaction_index, address)
    WHERE protocol = 'unknown'
),

proceeds AS (
    SELECT
        block_number,
        transaction_index,
        token,
        bool_or(protocol = 'unknown') AS has_unknown,
        any_value([sender, contract]) AS parties,
        -sum(amount) AS gain,
        gain / sum(abs(amount)) AS margin
    FROM (
        SELECT *, unnest([token0, token1]) AS token, unnest([amount0, amount1]) AS amount
        FROM (SELECT * FROM several WHERE protocol != 'unknown' UNION ALL SELECT * FROM unknown_pools)
    )
    GROUP BY block_number, transaction_index, token
),

cycles AS (
    SELECT block_number, transaction_index, bool_or(has_unknown) AS has_unknown, any_value(parties) AS parties
    FROM proceeds
    GROUP BY block_number, transaction_index
    HAVING min(margin) > -1e-9 AND max(margin) > 1e-9 AND max(margin) < 1 AND count(token) > 0
),

-- The arbitrageur is the holder whose balance changes most in a token that the cycle gains.
gainers AS (
    SELECT block_number, transaction_index, arg_max(holder, (abs(change), holder)) AS holder
    FROM proceeds
    SEMI JOIN cycles USING (block_number, transaction_index)
    JOIN holdings USING (block_number, transaction_index, token)
    ANTI JOIN (SELECT block_number, transaction_index, address AS holder FROM unknown_pools)
        USING (block_number, transaction_index, holder)
    WHERE margin > 1e-9 AND holder != token
    GROUP BY block_number, transaction_index, token
)

SELECT block_number, [transaction_index] AS legs, list_distinct(list(holder)) AS holders
FROM cycles
LEFT JOIN gainers USING (block_number, transaction_index)
GROUP BY block_number, transaction_index
HAVING bool_or(NOT has_unknown OR holder IN parties)
