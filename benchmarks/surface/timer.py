"""Collects the measurements of one campaign."""

import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.timing import Timing


@dataclass
class Measurement:
    kind: str
    name: str
    # For a read: its first request in a new process.
    timing: Timing
    # For a page or an API read: the median of later requests, and their query count.
    later_timing: Timing | None = None
    query_count: int | None = None
    # The same read at the baseline commit.
    baseline: Measurement | None = None


def get_cpu_seconds() -> float:
    """Return the CPU time of this process and of its children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@dataclass
class Timer:
    measurements: list[Measurement] = field(default_factory=list)

    def measure_call[Result](self, action: Callable[[], Result]) -> tuple[Timing, Result]:
        start, cpu_start = time.perf_counter(), get_cpu_seconds()
        result = action()
        return Timing(time.perf_counter() - start, get_cpu_seconds() - cpu_start), result

    def time_call[Result](self, kind: str, name: str, action: Callable[[], Result]) -> Result:
        timing, result = self.measure_call(action)
        self.add_measurement(Measurement(kind, name, timing))
        return result

    def add_measurement(self, measurement: Measurement) -> None:
        self.measurements.append(measurement)
        print(f"{measurement.kind} {measurement.name}: {measurement.timing}", file=sys.stderr)
