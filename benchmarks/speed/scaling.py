"""Checks that time grows linearly with the run count and that memory stays constant."""

from collections.abc import Iterator

from benchmarks.speed.harness import POOLHOUSE_COMMAND, Harness
from benchmarks.speed.report import Row, build_bound_row


def measure_rows(harness: Harness) -> Iterator[Row]:
    campaigns = harness.get_campaign("clef"), harness.get_campaign("clef10x")
    for command in ("eval", "pool"):
        base_timing, scaled_timing = (
            harness.time_commands(
                [
                    *POOLHOUSE_COMMAND,
                    command,
                    *([campaign.qrels] if command == "eval" else ["-k100"]),
                    *campaign.runs,
                ]
            )
            for campaign in campaigns
        )
        cells = scaled_timing, f"clef {base_timing}"
        ratio = scaled_timing.seconds / base_timing.seconds
        yield build_bound_row(f"{command}, clef10x: time", *cells, ratio, 11)
        ratio = scaled_timing.megabytes / base_timing.megabytes
        yield build_bound_row(f"{command}, clef10x: memory", *cells, ratio, 1.5)
