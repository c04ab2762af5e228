-- The positions of the victims in an attack's pools, each once and in order.
CREATE MACRO victim_indexes(pools) AS
    list_sort(list_distinct([victim.transaction_index FOR victim IN flatten([item.victims FOR item IN pools])]))
