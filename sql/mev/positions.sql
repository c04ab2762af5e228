-- One row per trade and holder whose own tokens may be at stake in it, in the markets that a block trades
-- both ways. `held0` and `held1` are the holder's changes in the market's tokens. A router has none, since
-- it passes on what it gets.
WITH contested AS (
    SELECT
        *,
        count(*) FILTER (direction > 0) OVER so_far AS ups,
        count(*) FILTER (direction < 0) OVER so_far AS downs
    FROM trades
    SEMI JOIN (SELECT block_number, market FROM trades GROUP BY ALL HAVING min(direction) < max(direction))
        USING (block_number, market)
    WINDOW so_far AS (PARTITION BY block_number, market ORDER BY transaction_index)
),

stakes AS (
    SELECT block_number, transaction_index, market, direction, holder, token = token0 AS is_side0, change
    FROM contested
    JOIN holdings USING (block_number, transaction_index)
    WHERE token IN (token0, token1)
        AND holder != address
        -- Less than a tenth of the trade is a fee or dust. A third party must pay or get most of it.
        AND if(
            holder IN (sender, contract),
            abs(change / if(token = token0, amount0, amount1)) >= 0.1,
            change / if(token = token0, amount0, amount1) <= -0.5
        )
    UNION ALL
    SELECT block_number, transaction_index, market, direction, sender, true, 0 FROM contested
),

held AS (
    SELECT
        block_number,
        transaction_index,
        market,
        direction,
        holder,
        sum(if(is_side0, change, 0)) AS held0,
        sum(if(is_side0, 0, change)) AS held1
    FROM stakes
    GROUP BY ALL
),

-- A series is one holder's trades in one market. It gets a number, which sorts much faster than an address.
both_ways AS (
    SELECT block_number, market, holder, row_number() OVER (ORDER BY block_number, market, holder) AS series
    FROM held
    GROUP BY block_number, market, holder
    HAVING min(direction) < max(direction)
)

SELECT
    *,
    row_number() OVER own AS ordinal,
    count(*) OVER whole AS series_length,
    direction != lag(direction) OVER own AS turns,
    -- Others' trades since the holder's last one that go the way that it went.
    if(lag(direction) OVER own > 0, ups - lag(ups) OVER own, downs - lag(downs) OVER own) - (NOT turns)::INTEGER
        AS followers,
    -- A contract that many senders trade through is a custodian's, unless it ends the block as it began.
    count(DISTINCT sender) OVER whole <= 2
        OR closure(sum(held0) OVER whole, sum(abs(held0)) OVER whole) >= 0.99
        OR closure(sum(held1) OVER whole, sum(abs(held1)) OVER whole) >= 0.99 AS is_private
FROM held
JOIN contested USING (block_number, transaction_index, market, direction)
JOIN both_ways USING (block_number, market, holder)
WINDOW whole AS (PARTITION BY series), own AS (whole ORDER BY transaction_index)
