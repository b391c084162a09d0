"""Reading the qrels of the commands that score runs."""

import click

from cranfield.formats.files import Source
from cranfield.formats.qrels import Qrels, read_qrels
from cranfield.measures.registry import Measure, list_required_details
from poolhouse.cli.file_options import print_reader_warnings


def read_qrels_for_measures(source: Source, measures: list[Measure], encoding: str | None) -> Qrels:
    """Read qrels with the columns that `measures` need, and say which measures are estimates."""
    details = list_required_details(measures)
    qrels = print_reader_warnings(read_qrels(source, encoding=encoding, details=details))
    if names := [measure.name for measure in measures if measure.is_estimate]:
        click.echo(f"Estimated from a sample of the pool: {', '.join(names)}.", err=True)
    return qrels
