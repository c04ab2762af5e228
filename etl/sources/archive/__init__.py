"""Whole blocks from Xatu, a public archive of Parquet files served over plain HTTP."""
