"""`poolhouse select`."""

import click

from cranfield.adaptive import ADAPTIVE_METHODS, DEFAULT_ADAPTIVE_METHOD
from cranfield.adaptive.api import select_from_inputs
from cranfield.adaptive.inputs import AdaptiveInputs
from poolhouse.cli.adaptive_options import measures_option, pass_adaptive_inputs
from poolhouse.cli.file_options import COUNT_RANGE, write_stdout


@click.command("select")
@pass_adaptive_inputs
@click.option("--count", type=COUNT_RANGE, metavar="N", required=True, help="Over all topics.")
@measures_option
@click.option(
    "--method",
    type=click.Choice(list(ADAPTIVE_METHODS), case_sensitive=False),
    default=DEFAULT_ADAPTIVE_METHOD,
    help=" ".join(f"{name}: {label}." for name, label in ADAPTIVE_METHODS.items())
    + f" [default: {DEFAULT_ADAPTIVE_METHOD}]",
)
def command(inputs: AdaptiveInputs, count: int, measures: tuple[str, ...], method: str) -> None:
    """Print the next items to judge, the most useful first: topic, tab, document.

    QRELS holds the judgments so far, and may be empty.
    """
    items = select_from_inputs(inputs, count, measures, method)
    if len(items) < count:
        click.echo(f"warning: only {len(items):,} items of the pool are left to judge.", err=True)
    write_stdout(items.write_csv(separator="\t", include_header=False, quote_style="never"))
