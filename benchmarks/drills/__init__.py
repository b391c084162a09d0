"""Fault drills on real processes, all on loopback: `python -m benchmarks.drills --help`."""
