-- One row per block, with its number of attacks and how many of them the busiest bot made.
SELECT
    block_number,
    epoch(stored_blocks.block_time)::BIGINT AS seconds,
    count(attack_id) AS attacks,
    count(attack_id) FILTER (bot_id = (SELECT mode(bot_id ORDER BY bot_id) FROM attack_figures)) AS by_leader
FROM stored_blocks
LEFT JOIN attack_figures USING (block_number)
WHERE block_number > 0  -- the genesis block is dated 1970
GROUP BY ALL
