import os
import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.checkouts import BASELINE_COMMIT
from benchmarks.surface.report import print_report
from benchmarks.surface.runner import measure_shape

SHAPES = ("small", "clef", "clef10x")


@click.command()
@click.argument("shapes", nargs=-1, type=click.Choice(SHAPES))
@click.option("--seed", type=int, help="Seed of the generated campaigns. Default: random.")
@click.option("--only", default="", help="A regular expression for URL and command names.")
@click.option(
    "--keep",
    type=click.Path(path_type=Path, file_okay=False, resolve_path=True),
    help="Directory in which to build the sites. Existing sites in it are reused.",
)
@click.option("--reads-only", is_flag=True, help="Omit writes, commands and library functions.")
@click.option(
    "--baseline/--no-baseline",
    "with_baseline",
    default=True,
    help=f"Whether to time the reads at commit {BASELINE_COMMIT} too.",
)
def main(
    shapes: tuple[str, ...], seed: int | None, only: str, keep: Path | None, **options: bool
) -> None:
    """Print a table of all measurements for each shape. Exit with 1 if a target is missed."""
    seed = random.randrange(10**6) if seed is None else seed
    measurements = {}
    with TemporaryDirectory(prefix="poolhouse-benchmark-") as scratch_directory:
        for shape in shapes or SHAPES:
            directory = (keep or Path(scratch_directory)) / shape
            # A process can open only one site.
            with ProcessPoolExecutor(1, get_context("spawn")) as executor:
                measurements[shape] = executor.submit(
                    measure_shape, shape, directory, seed, only, **options
                ).result()
    click.echo(f"{os.cpu_count()} cores, seed {seed}\n")
    raise SystemExit(0 if print_report(measurements) else 1)


if __name__ == "__main__":
    main()
