"""Load test of the two minutes before a deadline: `python -m benchmarks.deadline_night`."""

import os
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import click

from benchmarks.checkouts import CURRENT_CHECKOUT, Checkout, get_baseline_checkout
from benchmarks.fault_injection.deadline_load import (
    LoadMeasurement,
    LoadOptions,
    measure_deadline_load,
)
from benchmarks.fault_injection.environment import DEPLOYMENT_MODES
from benchmarks.judgment_cpu import measure_judgment_cost

ROW_FORMAT = "{:<34}{:>7}{:>11}{:>11}{:>11}  {}"
LABELS = {
    "judgment": "Key press to judgment saved",
    "upload": "Upload to receipt",
    "verdict": "Upload to verdict seen",
    "leaderboard": "Leaderboard page",
    "documents": "Next 12 documents",
}
TARGET_SECONDS = {"judgment": 0.1, "verdict": 5}


@click.command(context_settings={"show_default": True})
@click.option("--set-up", "mode", type=click.Choice(DEPLOYMENT_MODES), help="Default: both.")
@click.option("--seconds", default=120)
@click.option("--teams", default=50)
@click.option("--uploads", default=200, help="Runs of 50 topics by 1,000 documents, in all.")
@click.option(
    "--assessors", default=50, type=click.IntRange(1, 50), help="A judgment a second each."
)
@click.option("--visitors", default=10, help="Each reads a leaderboard every two seconds.")
@click.option("--runs", default=100, type=click.IntRange(2), help="Runs on that leaderboard.")
@click.option(
    "--load-factor",
    default=1,
    type=click.IntRange(1),
    help="Multiplies the uploads, the visitors and each assessor's rate.",
)
@click.option("--processes", default=2, help="Web processes in production.")
@click.option("--local-files", is_flag=True, help="In production, use a shared directory, not S3.")
@click.option(
    "--compare/--no-compare",
    default=True,
    help="Also measure the baseline commit, one core, and CPU time per judgment.",
)
def main(mode: str | None, compare: bool, **load_options: Any) -> None:
    """Print the latencies, CPU times and errors under load. Exit with 1 if a target is missed."""
    options = LoadOptions(**load_options)
    click.echo(f"{os.process_cpu_count()} cores, {options}")
    modes = [mode] if mode else DEPLOYMENT_MODES
    outcomes = [run_mode(options, selected_mode, compare) for selected_mode in modes]
    sys.exit(not all(outcomes))


def run_mode(options: LoadOptions, mode: str, compare: bool) -> bool:
    """Print the measurements of one deployment mode, and return whether it met its targets."""

    def run_load(checkout: Checkout, core_count: int | None = None) -> LoadMeasurement:
        click.echo(f"\n{mode}, {checkout.name}{', on one core' if core_count else ''}")
        measurement = call_in_process(measure_deadline_load, options, mode, checkout, core_count)
        print_measurement(measurement, checkout == CURRENT_CHECKOUT and not core_count)
        return measurement

    current = run_load(CURRENT_CHECKOUT)
    targets_met = not (current.error_count or current.violations) and all(
        compute_p95(current, kind) < target for kind, target in TARGET_SECONDS.items()
    )
    if not compare:
        return targets_met
    baseline = get_baseline_checkout()
    rows = [format_comparison(f"{baseline.name} against this version", run_load(baseline), current)]
    if mode == "embedded":
        label = f"`serve` on one core against {os.process_cpu_count()}"
        rows.append(format_comparison(label, run_load(CURRENT_CHECKOUT, 1), current))
    cost = call_in_process(measure_judgment_cost, mode)
    click.echo("\n".join([f"\n{mode}, comparisons", *rows, str(cost)]))
    return targets_met and cost.meets_target


def call_in_process[Result](function: Callable[..., Result], *args: object) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(function, *args).result()


def compute_p95(measurement: LoadMeasurement, kind: str) -> float:
    """Return the 95th percentile of the latencies of `kind`, or NaN if there are none."""
    latencies = measurement.latencies.get(kind) or [float("nan")]
    return statistics.quantiles(latencies, n=20, method="inclusive")[-1]


def format_milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f} ms"


def print_measurement(measurement: LoadMeasurement, has_targets: bool) -> None:
    header = ("count", "median", "p95", "longest", "target at p95" if has_targets else "")
    click.echo(ROW_FORMAT.format("", *header))
    for kind, label in LABELS.items():
        if not (latencies := measurement.latencies.get(kind)):
            continue
        p95, outcome = compute_p95(measurement, kind), ""
        if has_targets and (target := TARGET_SECONDS.get(kind)):
            outcome = f"{format_milliseconds(target)}: {'met' if p95 < target else 'MISSED'}"
        cells = map(format_milliseconds, (statistics.median(latencies), p95, max(latencies)))
        click.echo(ROW_FORMAT.format(label, len(latencies), *cells, outcome))
    cpu_usage = ", ".join(f"{name} {total:.0f}" for name, total in measurement.cpu_seconds.items())
    click.echo(
        f"Everything was scored after {measurement.seconds:.0f} s. CPU seconds: {cpu_usage}. "
        f"Load average before the start: {measurement.initial_load_average:.1f}.\n"
        f"5xx or no response: {measurement.error_count} of {measurement.request_count:,} requests\n"
        f"Lost, stuck or wrong: {'; '.join(measurement.violations[:5]) or 'nothing'}"
    )


def format_comparison(label: str, first: LoadMeasurement, second: LoadMeasurement) -> str:
    cells = [
        f"{kind} p95 "
        + " against ".join(format_milliseconds(compute_p95(run, kind)) for run in (first, second))
        for kind in TARGET_SECONDS
    ]
    cpu_totals = (f"{sum(run.cpu_seconds.values()):.0f} s" for run in (first, second))
    return f"{label}: {'; '.join(cells)}; CPU {' against '.join(cpu_totals)}"


if __name__ == "__main__":
    main()
