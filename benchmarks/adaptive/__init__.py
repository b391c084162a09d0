"""Adaptive judging on real campaigns: `python -m benchmarks.adaptive`."""
