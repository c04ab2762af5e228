"""What a store shows of given addresses and transactions. Nothing here fetches."""
