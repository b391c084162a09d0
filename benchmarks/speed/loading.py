"""Times `poolhouse load` of a campaign into an empty site, including process startup."""

from collections.abc import Iterator
from functools import partial

from benchmarks.checkouts import Checkout
from benchmarks.sites import write_campaign_file
from benchmarks.speed.harness import POOLHOUSE_COMMAND, Harness, open_empty_home
from benchmarks.speed.report import Row, build_row
from benchmarks.timing import Timing, time_commands


def time_load(harness: Harness, shape: str, checkout: Checkout) -> Timing:
    campaign = harness.get_campaign(shape)
    campaign_file = write_campaign_file(shape, campaign.directory)
    with open_empty_home() as variables:
        timing = time_commands(
            [*POOLHOUSE_COMMAND, "load", campaign_file], checkout=checkout, variables=variables
        )
        results = checkout.run_python(
            "-m", "poolhouse", "results", shape, "mono", variables=variables
        )
    if not all(run.stem in results for run in campaign.runs):
        raise SystemExit(f"{checkout.name}: the leaderboard of {shape} lacks a run:\n{results}")
    return timing


def measure_rows(harness: Harness) -> Iterator[Row]:
    for shape, repeats in (("small", harness.repeats), ("clef", 1)):
        timings = harness.time_versions(partial(time_load, harness, shape), repeats=repeats)
        yield build_row(f"load, {shape}", timings, baseline_targets=(1,))
