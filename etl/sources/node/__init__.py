"""Blocks and account histories from a JSON-RPC node."""
