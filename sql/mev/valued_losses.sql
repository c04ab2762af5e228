-- One row per victim's trade, with its loss and what that is worth: as much as the same share of what the
-- victim paid, unless it was paid in ether or dollars.
WITH items AS (
    SELECT
        * EXCLUDE (token_in, token_out),
        if(in_currency, token_out, token_in) AS token,
        if(in_currency, loss::DOUBLE, loss_share * amount_in) AS amount,
        token_out AS counter_token,
        loss::DOUBLE AS counter_amount
    FROM (SELECT *, token_out IN (SELECT token FROM currencies) AS in_currency FROM found_losses)
)

SELECT block_number, first_index, market, transaction_index, loss, loss_share, loss_method, ether, usd
FROM with_worth(items)
