"""`poolhouse agreement`."""

import math

import click
import numpy as np
import polars as pl

from cranfield.agreement import Ratings
from cranfield.diagnostics import build_input_error
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.judges import SeveralJudgesError
from cranfield.formats.qrels import Qrels, read_qrels
from cranfield.formats.row_diagnostics import format_excerpt
from poolhouse.cli.file_options import (
    COUNT_RANGE,
    digits_option,
    encoding_option,
    print_reader_warnings,
    resolve_sources,
    write_stdout,
)

# The matrices have a cell for each pair of grades. This admits a scale from 0 to 100.
MAX_GRADE_COUNT = 101


@click.command("agreement")
@click.argument("qrels", metavar="QRELS QRELS...", nargs=-1, required=True)
@click.option(
    "-l",
    "--relevance-level",
    type=COUNT_RANGE,
    default=1,
    metavar="N",
    help="The lowest relevant grade, for overlap and cohen_kappa_binary.",
)
@digits_option
@encoding_option
def command(
    qrels: tuple[str, ...], relevance_level: int, digits: int, encoding: str | None
) -> None:
    """Measure how far assessors agree, given a qrels file or a column of each.

    A document that a file lacks, or grades below 0, is one that the assessor did not judge.
    A figure that is undefined prints as nan.
    """
    files = resolve_sources(qrels)
    judgments = [
        _validate_grade_count(print_reader_warnings(judge_qrels))
        for file in files
        for judge_qrels in _read_judges(file, encoding)
    ]
    if len(judgments) < 2:
        raise click.UsageError("Give at least two qrels files, one for each assessor.")
    ratings = Ratings.from_qrels(judgments)
    statistics = ratings.summary(relevance_level)
    if not statistics["judged_by_several"]:
        first_item, second_item = (
            format_excerpt(" ".join(frame.row(0)[:2])) for frame in judgments[:2]
        )
        reason = (
            "judges no document that another file judges: "
            f"it has {first_item}, the next {second_item}"
        )
        remedy = "Check that the files write topic and document ids alike."
        raise build_input_error(get_source_name(files[0]), "nothing shared", reason, remedy)
    if unshared_count := ratings.counts.sum() - statistics["judged_by_several"]:
        reason = f"documents left out because only one file judges them: {unshared_count:,.0f}"
        click.echo(f"warning: {reason}.", err=True)
    if len(judgments) == 2:
        for (row, column), count in np.ndenumerate(ratings.confusion_matrix()):
            first, second = ratings.grades[[row, column]]
            statistics[f"confusion_{first:.0f}_{second:.0f}"] = int(count)
    for name, value in statistics.items():
        write_stdout(f"{name}\t{value:z.{0 if isinstance(value, int) else digits}f}\n")
    if undefined := [name for name, value in statistics.items() if math.isnan(value)]:
        click.echo(f"warning: undefined on these judgments: {', '.join(undefined)}.", err=True)


def _read_judges(file: Source, encoding: str | None) -> list[Qrels]:
    try:
        return [read_qrels(file, encoding=encoding)]
    except SeveralJudgesError as error:
        return list(error.qrels_by_judge.values())


def _validate_grade_count(qrels: Qrels) -> pl.DataFrame:
    grades = qrels.judgments["grade"]
    if (grade_count := grades.filter(grades >= 0).n_unique()) > MAX_GRADE_COUNT:
        reason = f"has {grade_count:,} different grades, and the limit is {MAX_GRADE_COUNT}"
        raise build_input_error(
            qrels.report.file, "too many grades", reason, "Group them into a grade scale."
        )
    return qrels.judgments
