"""Checks that rejecting a decompression bomb costs less than scoring a large run."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.evaluation import time_eval
from benchmarks.speed.harness import POOLHOUSE_COMMAND, Harness
from benchmarks.speed.report import Row, build_bound_row

# The bytes that are repeated to 2 GiB, and the text that the error message must contain.
BOMBS = {
    "zero bytes": (b"\0", "so is not text"),
    "one line": (b"a", "POOLHOUSE_MAX_"),
    "run lines": (b"1 Q0 ab 1 1 tag\n", "POOLHOUSE_MAX_RUN_LINES"),
}


def measure_rows(harness: Harness) -> Iterator[Row]:
    def write_archives(destination: Path) -> None:
        destination.mkdir()
        for name, (unit, _) in BOMBS.items():
            (destination / name).write_bytes(gzip.compress(unit * (2**20 // len(unit))) * 2048)

    directory, eval_timing = (
        harness.prepare_directory("bombs", write_archives),
        time_eval(harness, harness.get_campaign("marco")).current,
    )
    for name, (_, expected_text) in BOMBS.items():
        check_timing = harness.time_commands(
            [*POOLHOUSE_COMMAND, "check", directory / name], expected_status=2
        )
        if expected_text not in check_timing.output:
            raise SystemExit(f"The refusal does not name {expected_text}:\n{check_timing.output}")
        ratio = max(
            check_timing.seconds / eval_timing.seconds,
            check_timing.megabytes / eval_timing.megabytes,
        )
        workload = f"check refuses 2 GiB of {name}, gzipped: time and memory"
        yield build_bound_row(workload, check_timing, f"eval, marco {eval_timing}", ratio, 1)
