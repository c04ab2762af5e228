"""Find the Ethereum accounts behind sandwich attacks."""
