-- The smaller of two positive amounts over the larger: 1 where they are equal.
CREATE MACRO likeness(one, other) AS least(one::DOUBLE, other::DOUBLE) / greatest(one::DOUBLE, other::DOUBLE)
