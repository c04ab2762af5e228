-- A sum that is unknown if any of its terms is. They are added in order of size, so it is always the same.
CREATE MACRO known_sum(terms) AS if(list_count(terms) = len(terms), list_sum(list_sort(terms)), NULL)
