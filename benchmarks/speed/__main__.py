import pkgutil
import platform
import tempfile
from importlib import import_module
from pathlib import Path

import click

from benchmarks.speed.harness import CORE_COUNT, DEFAULT_VASWANI_DIRECTORY, Harness
from benchmarks.speed.report import COLUMN_NAMES

MODULES = [
    import_module(f"{__package__}.{module.name}")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name != "__main__"
]
GROUPS = {
    module.__name__.rpartition(".")[2]: module.measure_rows
    for module in MODULES
    if hasattr(module, "measure_rows")
}


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
@click.option(
    "--directory",
    type=click.Path(path_type=Path, file_okay=False, resolve_path=True),
    default=Path(tempfile.gettempdir()) / "poolhouse-benchmarks",
    help="Cache directory for campaigns and peer tools. All groups need 8 GB.",
)
@click.option(
    "--vaswani",
    type=click.Path(path_type=Path, resolve_path=True),
    default=DEFAULT_VASWANI_DIRECTORY,
    help="A directory with documents.trec.gz and topics.trec. Without it, text is generated.",
)
@click.option("--repeats", default=3, help="Each time is the best of this many.")
def main(groups: tuple[str, ...], directory: Path, vaswani: Path, repeats: int) -> None:
    """Print each row's ratio and targets. Exit with 1 if a required ratio is missed."""
    harness = Harness(directory, repeats, vaswani)
    click.echo(f"{CORE_COUNT} cores, {platform.machine()}, Python {platform.python_version()}\n")
    click.echo(f"| {' | '.join(COLUMN_NAMES)} |\n{'|---' * len(COLUMN_NAMES)}|")
    targets_met = True
    for group in groups or GROUPS:
        for row in GROUPS[group](harness):
            click.echo(f"| {' | '.join(row.format_cells())} |")
            targets_met &= not row.is_missed
    raise SystemExit(0 if targets_met else 1)


main()
