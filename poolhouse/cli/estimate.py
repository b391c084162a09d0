"""`poolhouse estimate`."""

import click

from cranfield.adaptive.api import estimate_from_inputs
from cranfield.adaptive.inputs import AdaptiveInputs
from cranfield.formats.scores import format_frame
from poolhouse.cli.adaptive_options import measures_option, pass_adaptive_inputs
from poolhouse.cli.file_options import build_format_option, digits_option, write_stdout


@click.command("estimate")
@pass_adaptive_inputs
@measures_option
@click.option("-q", "--per-topic", is_flag=True, help="Print each topic's estimates too.")
@click.option(
    "--pairs", is_flag=True, help="Print the probability that each run beats each other, instead."
)
@build_format_option("table", "tsv", "json")
@digits_option
def command(
    inputs: AdaptiveInputs,
    measures: tuple[str, ...],
    per_topic: bool,
    pairs: bool,
    output_format: str,
    digits: int,
) -> None:
    """Estimate each run's score if the whole pool were judged, with a 95% interval."""
    if pairs and per_topic:
        raise click.UsageError("--pairs compares means over topics. Leave out --per-topic.")
    estimation = estimate_from_inputs(inputs, measures)
    click.echo(
        f"Estimated from {estimation.judged_count:,} judgments of a pool of "
        f"{estimation.item_count:,}"
        + (", and from a model's labels." if inputs.model_labels else "."),
        err=True,
    )
    frame = estimation.compute_win_probabilities() if pairs else estimation.to_frame(per_topic)
    write_stdout(format_frame(frame, output_format, digits))
