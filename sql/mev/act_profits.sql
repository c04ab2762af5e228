-- `act_pools`, with each one's gain in the token that the front paid in, on the amount both bought and sold.
-- Where the legs trade a token in that pool alone, its balance gives the change, after any tax and liquidity.
WITH lone_tokens AS (
    SELECT block_number, first_index, token
    FROM (
        SELECT block_number, first_index, market, unnest([token0, token1]) AS token
        FROM act_legs
        JOIN trades USING (block_number, transaction_index)
        WHERE strategy = 'sandwich' AND address NOT IN accounts
    )
    GROUP BY ALL
    HAVING min(market) = max(market)
),

changes AS (
    SELECT block_number, first_index, lone_tokens.token, coalesce(real_amount, 0::BIGNUM) AS amount
    FROM lone_tokens
    LEFT JOIN act_balances USING (block_number, first_index, token)
),

netted AS (
    SELECT
        pool.*,
        coalesce(paid.amount, back_amount_out::BIGNUM - front_amount_in::BIGNUM) AS change_in,
        coalesce(bought.amount, front_amount_out::BIGNUM - back_amount_in::BIGNUM) AS change_out,
        -- What is left over counts at the front's price, and what was sold from stock at the back's.
        if(
            change_out > 0::BIGNUM,
            front_amount_in::DOUBLE / front_amount_out::DOUBLE,
            back_amount_out::DOUBLE / back_amount_in::DOUBLE
        ) AS rate
    FROM act_pools AS pool
    LEFT JOIN changes AS paid
        ON paid.block_number = pool.block_number AND paid.first_index = pool.first_index
            AND paid.token = token_in
    LEFT JOIN changes AS bought
        ON bought.block_number = pool.block_number AND bought.first_index = pool.first_index
            AND bought.token = token_out
)

SELECT
    * EXCLUDE (change_in, change_out, rate),
    (change_in + round(change_out * rate)::BIGNUM)::VARCHAR AS profit
FROM netted
