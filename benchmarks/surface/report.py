"""Prints the measurements of all shapes as one table, and marks missed targets."""

import statistics
from collections.abc import Iterator
from itertools import pairwise

from benchmarks.checkouts import BASELINE_COMMIT
from benchmarks.surface.timer import Measurement
from benchmarks.timing import Timing

# For any page or API read, including a process's first request.
READ_TARGET_SECONDS = {"clef": 0.15, "clef10x": 0.5}
READ_AIM_SECONDS = {"clef": 0.05, "clef10x": 0.15}
READ_KINDS = ("page", "API")
# clef10x has ten times the runs of clef and seventeen times the judgments.
MAX_GROWTH_FACTOR = 17
# These grow 100-fold: with pairs of runs, runs times teams, or runs times pool depth.
QUADRATIC_NAMES = ("all pairs", "significance", "reusability", "build the pool")
# Below this, a ratio is mostly noise.
NOISE_FLOOR_SECONDS = 0.15

Row = dict[str, Measurement]


def group_rows(measurements: dict[str, list[Measurement]]) -> dict[tuple[str, str], Row]:
    rows: dict[tuple[str, str], Row] = {}
    for shape, timings in measurements.items():
        for measurement in timings:
            rows.setdefault((measurement.kind, measurement.name), {})[shape] = measurement
    return dict(sorted(rows.items(), key=lambda row: row[0][0].lower()))


def get_slowest_seconds(measurement: Measurement) -> float:
    return max(measurement.timing.seconds, (measurement.later_timing or measurement.timing).seconds)


def find_missed_targets(kind: str, name: str, row: Row) -> Iterator[str]:
    if kind in READ_KINDS:
        for shape, target_seconds in READ_TARGET_SECONDS.items():
            if shape in row and get_slowest_seconds(row[shape]) > target_seconds:
                yield f"over {target_seconds * 1000:.0f} ms on {shape}"
        shapes = [shape for shape in ("small", *READ_TARGET_SECONDS) if shape in row]
        query_counts = [row[shape].query_count or 0 for shape in shapes]
        if any(larger > smaller for smaller, larger in pairwise(query_counts)):
            yield "more queries"
    growth = 100 if any(keyword in name for keyword in QUADRATIC_NAMES) else MAX_GROWTH_FACTOR
    if "clef" in row and "clef10x" in row:
        max_seconds = max(growth * row["clef"].timing.seconds, NOISE_FLOOR_SECONDS)
        if row["clef10x"].timing.seconds > max_seconds:
            yield "grows faster than its data"


def print_report(measurements: dict[str, list[Measurement]]) -> bool:
    """Print the table and return whether every row meets its targets."""
    print("Times are in ms, with CPU time in parentheses. A read has its first request in a new")
    print("process, and then the median of later requests.\n")
    columns = [label for shape in measurements for label in (shape, f"at {BASELINE_COMMIT}")]
    print(f"| Kind | Name | {' | '.join(columns)} | Queries | Missed |")
    print("|---" * (4 + len(columns)) + "|")
    rows, missed_count = group_rows(measurements), 0
    for (kind, name), row in rows.items():
        missed_targets = list(find_missed_targets(kind, name, row))
        query_counts = dict.fromkeys(
            str(measurement.query_count) for measurement in row.values() if measurement.query_count
        )
        cells = [kind, name]
        for measurement in map(row.get, measurements):
            cells += _format_cell(measurement), _format_cell(measurement and measurement.baseline)
        print(f"| {' | '.join([*cells, ', '.join(query_counts), ', '.join(missed_targets)])} |")
        missed_count += bool(missed_targets)
    print()
    for shape, shape_measurements in measurements.items():
        reads = [entry for entry in shape_measurements if entry.kind in READ_KINDS]
        _print_read_summary(shape, shape, reads)
        baseline_reads = [read.baseline for read in reads if read.baseline]
        _print_read_summary(f"{shape} at {BASELINE_COMMIT}", shape, baseline_reads)
    print(f"{missed_count} of {len(rows)} rows miss a target.")
    return not missed_count


def _print_read_summary(label: str, shape: str, reads: list[Measurement]) -> None:
    if not reads:
        return
    seconds = sorted(map(get_slowest_seconds, reads))
    later_seconds = [(read.later_timing or read.timing).seconds for read in reads]
    parts = [
        f"{label}: {len(reads)} reads",
        f"median {statistics.median(seconds) * 1000:,.0f} ms"
        f" (later requests {statistics.median(later_seconds) * 1000:,.0f} ms)",
        f"slowest {seconds[-1] * 1000:,.0f} ms",
    ]
    for limits in READ_TARGET_SECONDS, READ_AIM_SECONDS:
        if limit := limits.get(shape):
            parts.append(f"{sum(value <= limit for value in seconds)} within {limit * 1000:.0f} ms")
    print(", ".join(parts))


def _format_cell(measurement: Measurement | None) -> str:
    timings = [measurement.timing, measurement.later_timing] if measurement else []
    return ", then ".join(map(_format_timing, filter(None, timings)))


def _format_timing(timing: Timing) -> str:
    return f"{timing.seconds * 1000:,.0f} ({timing.cpu_seconds * 1000:,.0f})"
