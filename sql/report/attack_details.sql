-- The attacks with these ids, each with lists of its pools, victims and balances.
-- Amounts become text, because a browser's numbers cannot hold them exactly.
CREATE MACRO attack_details(ids) AS TABLE
WITH pool_lists AS (
    SELECT attack_id, list(pool_row ORDER BY front_index, pool) AS pools
    FROM (
        SELECT
            attack_id,
            to_hex_text(pool) AS pool,
            front_index,
            back_index,
            to_hex_text(token_in) AS token_in,
            to_hex_text(token_out) AS token_out,
            COLUMNS('_amount_')::BIGNUM::VARCHAR
        -- As in `sandwiches`, which would also value each pool.
        FROM (SELECT attack_id(block_number, leg_indexes) AS attack_id, unnest(pools, max_depth := 2) FROM found_attacks)
        WHERE attack_id IN (SELECT unnest(ids))
    ) AS pool_row
    GROUP BY attack_id
),

victim_lists AS (
    SELECT attack_id, list(victim ORDER BY transaction_index, pool) AS victims
    FROM (
        SELECT
            attack_id,
            transaction_index,
            transaction_hash,
            address,
            pool,
            token_in,
            token_out,
            COLUMNS(['amount_in', 'amount_out', 'loss'])::VARCHAR,
            COLUMNS('^loss_')
        FROM victim_figures
        WHERE attack_id IN (SELECT unnest(ids))
    ) AS victim
    GROUP BY attack_id
),

balance_lists AS (
    SELECT attack_id, list({'token': token, 'amount': amount::VARCHAR} ORDER BY token) AS balances
    FROM attack_balances
    WHERE attack_id IN (SELECT unnest(ids))
    GROUP BY attack_id
)

SELECT attack_figures.*, coalesce(pools, []) AS pools, coalesce(victims, []) AS victims, coalesce(balances, []) AS balances
FROM attack_figures
LEFT JOIN pool_lists USING (attack_id)
LEFT JOIN victim_lists USING (attack_id)
LEFT JOIN balance_lists USING (attack_id)
WHERE attack_id IN (SELECT unnest(ids))
ORDER BY block_number, leg_indexes
