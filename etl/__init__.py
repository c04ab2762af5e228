"""Sources (node, Etherscan, files) into Parquet, and what the store covers."""
