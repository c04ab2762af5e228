-- The mean of doubles below 2^14, summed as integers so that the order of the rows cannot change it.
CREATE MACRO steady_avg(x) AS mean_of(sum((x * 2 ^ 48)::BIGINT), count(x)) / 2 ^ 48
