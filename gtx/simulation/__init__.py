"""A simulated chain, for the demo and for benchmarks."""
