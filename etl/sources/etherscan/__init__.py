"""Account histories from Etherscan API V2 and compatible services."""
