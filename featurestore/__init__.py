"""The DuckDB connection, snapshots and labels."""
