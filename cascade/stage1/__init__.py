"""The first stage, which judges each account by its own features."""
