"""What the benchmarks share: data, stores and checks."""
