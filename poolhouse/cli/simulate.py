"""`poolhouse simulate`."""

from pathlib import Path

import click
import polars as pl

from cranfield.adaptive import ADAPTIVE_METHODS
from cranfield.adaptive.api import simulate_from_inputs
from cranfield.adaptive.inputs import AdaptiveInputs
from cranfield.adaptive.simulation import DEFAULT_BUDGETS, TAU_THRESHOLDS, AgreementCurve
from cranfield.formats.scores import align_columns, format_frame
from poolhouse.cli.adaptive_options import pass_adaptive_inputs
from poolhouse.cli.file_options import COUNT_RANGE, build_format_option, write_stdout
from runs.plots.agreement_curves import AgreementChart
from runs.plots.style import PLOT_CONTENT_TYPES
lazy from runs.plots.rendering import render_chart


@click.command("simulate")
@pass_adaptive_inputs
@click.option("-m", "--measure", metavar="M", default="AP", help="[default: AP]")
@click.option(
    "--method",
    "methods",
    type=click.Choice(list(ADAPTIVE_METHODS), case_sensitive=False),
    multiple=True,
    default=list(ADAPTIVE_METHODS),
    help="Repeat it for more. [default: all]",
)
@click.option(
    "--budget",
    "budgets",
    type=COUNT_RANGE,
    metavar="N",
    multiple=True,
    default=DEFAULT_BUDGETS,
    help="A mean number of judgments per topic. Repeat it for more. [default: 5 to 300]",
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also draw the curves, in a file that ends in .svg, .png or .pdf.",
)
@build_format_option("table", "tsv", "json")
def command(
    inputs: AdaptiveInputs,
    measure: str,
    methods: tuple[str, ...],
    budgets: tuple[int, ...],
    plot: Path | None,
    output_format: str,
) -> None:
    """Replay judging on complete QRELS, and print each method's agreement with the full pool."""
    plot_format = plot.suffix[1:].lower() if plot else ""
    if plot and plot_format not in PLOT_CONTENT_TYPES:
        raise click.UsageError(f"--plot must end in .svg, .png or .pdf, got {plot}.")
    if plot and not plot.parent.is_dir():
        raise click.UsageError(f"--plot: the directory {plot.parent} does not exist. Create it.")
    curves = simulate_from_inputs(inputs, measure, methods, budgets)
    if output_format == "table":
        write_stdout(_format_curves(curves))
    else:
        rows = [
            (curve.method, budget, tau)
            for curve in curves
            for budget, tau in zip(curve.budgets, curve.taus, strict=True)
        ]
        frame = pl.DataFrame(rows, ["method", "budget", "tau"], orient="row")
        write_stdout(format_frame(frame, output_format, digits=4))
    if plot:
        plot.write_bytes(render_chart(AgreementChart({measure: curves}), "", "light", plot_format))


def _format_curves(curves: list[AgreementCurve]) -> str:
    """Return a column per method, with tau at each budget and the cost of each threshold."""
    rows = [["judgments per topic", *(curve.method for curve in curves)]]
    for index, budget in enumerate(curves[0].budgets):
        rows.append([f"tau at {budget}", *(f"{curve.taus[index]:.3f}" for curve in curves)])
    for threshold in TAU_THRESHOLDS:
        costs = [curve.format_cost(threshold) for curve in curves]
        rows.append([f"needed for tau {threshold:.2f}", *costs])
    return align_columns(rows, 1)
