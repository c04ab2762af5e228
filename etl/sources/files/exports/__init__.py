"""Import the blocks and histories that other tools have exported."""
