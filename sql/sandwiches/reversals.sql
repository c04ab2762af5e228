-- One row per trade (the back) that reverses an earlier one (the front) in its block and pool, where the
-- two have a party in common. A party may still be a router that strangers share.
WITH by_party AS (
    SELECT *, count(DISTINCT sender) OVER (PARTITION BY block_number, address, pool, party) AS party_senders
    FROM (SELECT *, unnest(list_distinct([sender, contract, recipient])) AS party FROM trades)
)

SELECT
    back.block_number,
    back.address,
    back.pool,
    back.protocol,
    front.side_in,
    front.side_out,
    front.named_token_in,
    front.named_token_out,
    front.log_index,
    front.amount_in,
    front.amount_out,
    back.amount_in AS back_amount_in,
    back.amount_out AS back_amount_out,
    front.transaction_index,
    back.transaction_index AS back_index,
    front.sender AS front_sender,
    back.sender AS back_sender,
    front.contract,
    coalesce(list(back.party) FILTER (back.party_senders <= 2), []) AS unshared_parties
FROM by_party AS back
ASOF JOIN by_party AS front
    ON (front.block_number, front.address, front.pool) = (back.block_number, back.address, back.pool)
    AND front.party = back.party
    AND (front.side_in, front.side_out) = (back.side_out, back.side_in)
    AND front.transaction_index < back.transaction_index
WHERE back.party IN (back.sender, back.contract)
GROUP BY ALL
