"""`poolhouse eval-nuggets`."""

from collections.abc import Iterator

import click

from cranfield.measures.registry import MeasureError
from cranfield.rag.api import NuggetEvaluation, score_assignments
from poolhouse.cli.file_options import (
    convert_to_usage_error,
    digits_option,
    encoding_option,
    print_warnings,
    resolve_sources,
    write_stdout,
)


@click.command("eval-nuggets")
@click.argument("assignments")
@click.option("-m", "--measure", "measures", metavar="M", multiple=True, help="Repeat it for more.")
@click.option("-q", "--per-topic", is_flag=True, help="Add each topic's values.")
@click.option("--nuggets", metavar="F", help="A nugget file, whose topics are the ones scored.")
@digits_option
@encoding_option
def command(
    assignments: str,
    measures: tuple[str, ...],
    per_topic: bool,
    nuggets: str | None,
    digits: int,
    encoding: str | None,
) -> None:
    """Score generated answers from a file of nugget assignments.

    If the file has several runs, each one's lines follow a line with its runid.
    """
    source, *nugget_sources = resolve_sources([assignments, *filter(None, [nuggets])])
    with convert_to_usage_error(MeasureError):
        evaluation = score_assignments(
            source, list(measures), next(iter(nugget_sources), None), encoding
        )
    for report in evaluation.reports:
        print_warnings(report)
    rows = _format_rows(evaluation, per_topic, digits)
    write_stdout("".join(f"{name:<22}\t{topic}\t{text}\n" for name, topic, text in rows))


def _format_rows(
    evaluation: NuggetEvaluation, per_topic: bool, digits: int
) -> Iterator[tuple[str, str, str]]:
    for run, means in evaluation.means.items():
        if len(evaluation.means) > 1:
            yield "runid", "all", run
        topic_rows = evaluation.per_topic.filter(run=run).to_dicts() if per_topic else []
        for row in [*topic_rows, {"topic": "all", **means}]:
            for measure in evaluation.measures:
                precision = 0 if measure.is_count else digits
                yield measure.name, str(row["topic"]), f"{row[measure.name]:.{precision}f}"
