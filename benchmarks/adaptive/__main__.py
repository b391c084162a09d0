"""Prints the tables of docs/adaptive-judging.md, and exits with 1 if a target is missed."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from benchmarks.adaptive.campaigns import DATA_DIRECTORY
from benchmarks.adaptive.cost import measure_costs
from benchmarks.adaptive.fairness import measure_fairness
from benchmarks.adaptive.model_labels import measure_model_labels
from benchmarks.adaptive.speed import measure_speed
from benchmarks.checkouts import CURRENT_CHECKOUT

GROUPS = ("cost", "fairness", "labels", "speed")


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(GROUPS))
@click.option(
    "--plot",
    type=click.Path(path_type=Path, dir_okay=False),
    default=CURRENT_CHECKOUT.root / "docs" / "images" / "adaptive-judging.png",
)
@click.option(
    "--shapes",
    type=click.Path(path_type=Path, file_okay=False),
    default=CURRENT_CHECKOUT.root / "build" / "shapes",
    help="Keeps the generated campaigns.",
)
@click.option("--processes", type=click.IntRange(min=1), help="[default: one per core]")
def main(groups: tuple[str, ...], plot: Path, shapes: Path, processes: int | None) -> None:
    """Measure the GROUPS, by default all. Figures that miss their target are in bold."""
    groups = groups or GROUPS
    if set(groups) != {"speed"} and not DATA_DIRECTORY.is_dir():
        raise click.UsageError(f"Only speed runs without the real campaigns in {DATA_DIRECTORY}.")
    miss_count = 0
    with ProcessPoolExecutor(processes) as executor:
        measurements = {
            "cost": lambda: measure_costs(executor, plot),
            "fairness": lambda: measure_fairness(executor),
            "labels": lambda: measure_model_labels(executor),
            "speed": lambda: measure_speed(shapes),
        }
        for group in groups:
            for table in measurements[group]():
                click.echo(table.format())
                miss_count += table.miss_count
    raise SystemExit(miss_count > 0)


if __name__ == "__main__":
    main()
