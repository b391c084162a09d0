"""Benchmarks, load tests, fault drills and fuzzers that are too slow or noisy for the tests."""
