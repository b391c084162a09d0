"""`poolhouse eval-labels`."""

import click

from cranfield.classification.api import evaluate_labels
from cranfield.classification.measures import LABEL_MEASURES
from cranfield.classification.output import format_confusion_matrix, format_scores
from cranfield.classification.tables import read_label_names
from cranfield.measures import MeasureError
from poolhouse.cli.file_options import (
    convert_to_usage_error,
    digits_option,
    encoding_option,
    print_warnings,
    resolve_sources,
    write_stdout,
)


@click.command("eval-labels")
@click.argument("gold")
@click.argument("run")
@click.option("-m", "--measure", "measures", multiple=True, help="A measure. By default, all.")
@click.option("-q", "--per-class", is_flag=True, help="Add each class's figures.")
@click.option("--confusion", is_flag=True, help="Print the confusion matrix instead, as TSV.")
@click.option("--multi-label", is_flag=True, help="An item has any number of labels.")
@click.option("--labels", metavar="F", help="The valid labels, one per line. By default, GOLD's.")
@click.option("--ignore-unknown-ids", is_flag=True, help="Skip the items that GOLD lacks.")
@digits_option
@encoding_option
def command(
    gold: str,
    run: str,
    measures: tuple[str, ...],
    per_class: bool,
    confusion: bool,
    multi_label: bool,
    labels: str | None,
    ignore_unknown_ids: bool,
    digits: int,
    encoding: str | None,
) -> None:
    """Score a classification run against gold labels. Items are joined by id."""
    if confusion and multi_label:
        raise click.UsageError("--confusion needs one label per item. Use -q with --multi-label.")
    gold_source, run_source, *label_sources = resolve_sources([gold, run, *filter(None, [labels])])
    with convert_to_usage_error(MeasureError):
        evaluation = evaluate_labels(
            gold_source,
            run_source,
            measures or LABEL_MEASURES,
            multi_label=multi_label,
            labels=read_label_names(label_sources[0], encoding) if label_sources else (),
            ignore_unknown_ids=ignore_unknown_ids,
            encoding=encoding,
            warn=False,
        )
    for report in evaluation.reports:
        print_warnings(report)
    if confusion and evaluation.confusion is not None:
        write_stdout(format_confusion_matrix(evaluation.confusion))
    else:
        scores = evaluation.scores if measures else {"num_items": evaluation.item_count}
        classes = evaluation.classes if per_class else None
        write_stdout(format_scores(scores | evaluation.scores, classes, digits))
