"""Times `poolhouse eval` on text files, including process startup."""

import re
import sys
from collections.abc import Iterator

from benchmarks.speed.harness import CORE_COUNT, Campaign, Harness
from benchmarks.speed.report import Row, VersionTimings, build_bound_row, build_row
from benchmarks.timing import Timing


def time_eval(harness: Harness, campaign: Campaign, *options: str) -> VersionTimings:
    return harness.time_poolhouse("eval", *options, campaign.qrels, *campaign.runs)


def build_comparison_row(
    workload: str,
    timings: VersionTimings,
    peer: str,
    peer_timing: Timing,
    **targets: tuple[float | None, ...],
) -> Row:
    """Return the comparison row. Exit if the MAP of any run differs between the three outputs."""
    expected_maps, *actual_maps = (
        list(map(float, re.findall(r"^map\s+all\s+(\S+)", timing.output, re.MULTILINE)))
        for timing in (peer_timing, *timings)
    )
    # trec_eval 9 ties scores that differ only beyond single precision.
    if not expected_maps or any(
        abs(actual - expected) > 0.0002
        for maps in actual_maps
        for actual, expected in zip(maps, expected_maps, strict=True)
    ):
        raise SystemExit(f"{workload}: Poolhouse and {peer} disagree.")
    return build_row(workload, timings, peer, peer_timing, **targets)


def measure_rows(harness: Harness) -> Iterator[Row]:
    small, repeats = harness.get_campaign("small"), 3 * harness.repeats
    import_timing = harness.time_commands(
        [sys.executable, "-c", "import polars, numpy"], repeats=repeats
    )
    timings = harness.time_poolhouse("eval", small.qrels, small.runs[0], repeats=repeats)
    peer = "importing Polars and NumPy"
    yield build_row(
        "eval, one small run", timings, peer, import_timing, peer_targets=(1 / 1.5, 1 / 1.2)
    )

    targets = {"peer_targets": (4, 10), "baseline_targets": (1,)}
    clef = harness.get_campaign("clef")
    timings, peer_timing = time_eval(harness, clef), harness.time_trec_eval(clef)
    yield build_comparison_row("eval, clef", timings, "trec_eval", peer_timing, **targets)
    peer_timing = harness.time_trec_eval(clef, parallelism=CORE_COUNT)
    peer = f"{CORE_COUNT} trec_eval processes at a time"
    yield build_comparison_row("eval, clef", timings, peer, peer_timing, peer_targets=(1,))

    marco = harness.get_campaign("marco")
    timings, peer_timing = time_eval(harness, marco), harness.time_trec_eval(marco)
    yield build_comparison_row("eval, marco", timings, "trec_eval", peer_timing, **targets)
    ratio = timings.current.megabytes / peer_timing.megabytes
    yield build_bound_row(
        "eval, marco: memory", timings.current, f"trec_eval {peer_timing}", ratio, 1.5, 1
    )
