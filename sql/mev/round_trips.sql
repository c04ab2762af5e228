-- One row per holder and run of its trades in one market that opens a position and closes it again: from a
-- front, over at most 25 legs, to a back. `flaw` says why it is no sandwich, and is null where it is one.
WITH runs AS (
    SELECT
        series,
        leg.block_number,
        leg.market,
        leg.holder,
        leg.protocol,
        leg.pool,
        leg.is_private,
        front.direction,
        front.transaction_index AS front_index,
        leg.transaction_index AS back_index,
        front.sender AS front_sender,
        leg.sender AS back_sender,
        leg.contract AS back_contract,
        -- One contract trades both of the holder's tokens for it, as a bot's executor does for its vault.
        leg.contract = front.contract AND leg.held0 * leg.held1 < 0 AS has_executor,
        list(leg.transaction_index) OVER run AS legs,
        count(*) FILTER (step > 0 AND leg.turns) OVER run AS turns,
        sum(leg.followers) FILTER (step > 0) OVER run AS victims,
        greatest(
            closure(sum(leg.held0) OVER run, sum(abs(leg.held0)) OVER run),
            closure(sum(leg.held1) OVER run, sum(abs(leg.held1)) OVER run)
        ) AS closed,
        -- It got a better price on the way back, or it has more of one token and no less of the other.
        sum(leg.amount0) OVER run / sum(abs(leg.amount0)) OVER run
            + sum(leg.amount1) OVER run / sum(abs(leg.amount1)) OVER run < 0
            OR least(sum(leg.held0) OVER run, sum(leg.held1) OVER run) >= 0
            AND greatest(sum(leg.held0) OVER run, sum(leg.held1) OVER run) > 0 AS gains
    FROM (SELECT *, unnest(range(least(25, series_length - ordinal + 1))) AS step FROM positions) AS front
    JOIN positions AS leg USING (series)
    WHERE leg.ordinal = front.ordinal + step
    WINDOW run AS (PARTITION BY series, front.ordinal ORDER BY step)
),

-- A front has one back, and a back one front: those that close the position most simply and fully.
ranked AS (SELECT *, (closed < 0.9, turns, -closed, len(legs)) AS misfit FROM runs WHERE turns IN (1, 2)),
by_front AS (SELECT * FROM ranked QUALIFY rank() OVER (PARTITION BY series, front_index ORDER BY misfit) = 1),
matched AS (SELECT * FROM by_front QUALIFY rank() OVER (PARTITION BY series, back_index ORDER BY misfit) = 1),

one_trader AS (
    SELECT *, victims + len(legs) = back_index - front_index + 1 AS is_bundle
    FROM matched
    WHERE holder = back_sender
        OR holder = back_contract AND (is_private OR front_sender = back_sender)
        OR protocol != 'unknown' AND (front_sender = back_sender OR has_executor AND is_private AND closed >= 0.99)
    -- Between two attacks on one pool, the first's back and the second's front are not a third.
    WINDOW alike AS (PARTITION BY series, victims > 0 AND closed >= 0.5 ORDER BY front_index)
    QUALIFY direction = first(direction) OVER alike OR front_index > lag(back_index) OVER alike
),

judged AS (
    SELECT
        *,
        CASE
            WHEN victims = 0 THEN 'no victim'
            WHEN closed = 0 THEN 'no keeper'
            -- A market maker also buys and sells in one block, but in amounts that have no reason to match.
            WHEN closed < CASE WHEN is_bundle THEN 0.5 WHEN front_sender = back_sender THEN 0.9 ELSE 0.99 END
                THEN 'unlike legs'
        END AS flaw
    FROM one_trader
)

SELECT
    * REPLACE (
        -- Where many traders go in and out around each other, they are a crowd and not attackers.
        CASE
            WHEN flaw IS NOT NULL OR is_bundle THEN flaw
            WHEN count(*) FILTER (flaw IS NULL AND NOT is_bundle) OVER pools > 20 THEN 'crowd'
        END AS flaw
    )
FROM judged
WINDOW pools AS (PARTITION BY block_number, market)
