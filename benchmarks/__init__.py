"""Benchmarks against peers and plain baselines."""
