"""Compares Poolhouse with other tools: `python -m benchmarks.speed [GROUP]...`.

Each module that defines `measure_rows(harness: Harness) -> Iterator[Row]` is a group.
Import large libraries lazily there: a child's measured peak memory is at least this process's.
"""
