"""What features mean, and how they are computed."""
