-- The smaller of two amounts over the larger: 1 where they are equal, and 0 where either is 0 or missing.
CREATE MACRO likeness(one, other) AS
    if(one::DOUBLE > 0 AND other::DOUBLE > 0, least(one / other, other / one), 0)
