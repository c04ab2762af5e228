-- One row per logged move of a token from one holder to another. Ether counts as WETH, so wrapping it
-- moves nothing. `word` holds the amount exactly.
WITH logged AS (
    SELECT
        block_number,
        transaction_index,
        is_ether,
        if(is_ether, weth(), address) AS token,
        from_topic,
        to_topic,
        word
    FROM transfer_logs
    WHERE from_topic != to_topic
        AND NOT (is_ether AND padded(weth()) IN (from_topic, to_topic))
        AND NOT (address = weth() AND padded(zero_address()) IN (from_topic, to_topic))
),

-- Uniswap V4 can keep a trader's tokens, and mint or burn a claim to them in place of a transfer.
claims AS (
    SELECT
        block_number,
        transaction_index,
        false AS is_ether,
        if(topic3[13:] = zero_address(), weth(), topic3[13:]) AS token,
        if(topic1[13:] = zero_address(), padded(address), topic1) AS from_topic,
        if(topic2[13:] = zero_address(), padded(address), topic2) AS to_topic,
        data[33:] AS word
    FROM event_logs
    SEMI JOIN (SELECT block_number, transaction_index, address FROM event_logs WHERE event LIKE 'uniswap_v4 %')
        USING (block_number, transaction_index, address)
    WHERE event = 'claim'
)

SELECT
    * EXCLUDE (from_topic, to_topic),
    from_topic[13:] AS from_address,
    to_topic[13:] AS to_address,
    approximate_uint256(word) AS amount
FROM (SELECT * FROM logged UNION ALL SELECT * FROM claims)
