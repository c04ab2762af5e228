-- The bytes of an event at a place, which gives the first and the last of them. Null where it has none.
CREATE MACRO field_at(fields, place) AS fields[place[1]:place[2]]
