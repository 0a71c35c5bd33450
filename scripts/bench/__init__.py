"""Benchmarks on generated inputs: `make bench`."""
