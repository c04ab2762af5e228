"""DuckDB connections with gtx's views over a store."""
