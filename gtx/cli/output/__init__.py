"""Results as tables, CSV, JSON or Parquet."""
