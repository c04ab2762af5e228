-- The swap logs of contracts that several transactions of one block trade at. The rule needs no others,
-- so it decodes only these.
SELECT *
FROM swap_logs
SEMI JOIN (
    SELECT block_number, address
    FROM swap_logs
    GROUP BY ALL
    HAVING min(transaction_index) < max(transaction_index)
) USING (block_number, address)
