"""Features saved as of one block."""
