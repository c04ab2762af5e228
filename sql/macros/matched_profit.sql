-- What the back took out, less what the front put in, counting only the amount both bought and sold.
-- It is exact where the legs are equal; only the share left over passes through a double.
CREATE MACRO matched_profit(spent, bought, sold, regained) AS regained - spent + round(CASE
    WHEN sold < bought THEN spent * (bought - sold) / bought
    ELSE regained * (bought - sold) / sold
END)::BIGNUM
