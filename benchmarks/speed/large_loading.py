"""Times `poolhouse load` of `clef10x`, which takes the baseline commit several minutes."""

from collections.abc import Iterator
from functools import partial

from benchmarks.speed.harness import Harness
from benchmarks.speed.loading import time_load
from benchmarks.speed.report import Row, build_row


def measure_rows(harness: Harness) -> Iterator[Row]:
    timings = harness.time_versions(partial(time_load, harness, "clef10x"), repeats=1)
    yield build_row("load, clef10x", timings, baseline_targets=(1,))
