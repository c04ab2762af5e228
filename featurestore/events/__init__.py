"""Views of the events that users decode from their signatures."""
