"""Compares the time and memory of `poolhouse search` on 500,000 documents with bm25s."""

from collections.abc import Iterator

from benchmarks.speed.harness import Harness
from benchmarks.speed.report import Row
from benchmarks.speed.search import compare_with_bm25s, get_generated_collection


def measure_rows(harness: Harness) -> Iterator[Row]:
    paths = get_generated_collection(harness, 500_000, 100)
    yield from compare_with_bm25s(
        harness, "500,000 documents", *paths, repeats=1, memory_targets=(1, 0.5)
    )
