"""The complete list of a submission's errors and warnings: stored as Parquet, read as CSV."""

from collections.abc import Iterator

import polars as pl

from campaign.common.csv_export import escape_text_columns, format_spreadsheet_csv
from campaign.common.errors import NotFoundError
from campaign.models import RequestUser
from campaign.storage.files import open_table, save_table
from cranfield.diagnostics import Problem, Report
from cranfield.formats.problem_tables import OccurrenceCollector, build_example_rows
from runs.models import Submission
from runs.submissions.receipts import reveals_hidden_topics

CSV_COLUMNS = ["line", "severity", "kind", "reason", "remedy"]
BATCH_ROW_COUNT = 20_000


def store_problem_table(
    submission: Submission, report: Report, collector: OccurrenceCollector
) -> None:
    """Store the occurrences that `report` omits, if any. A rejected upload cannot be read again."""
    if (table := collector.build_table(report)) is not None:
        name = save_table("problems", table, row_group_size=BATCH_ROW_COUNT)
        Submission.objects.filter(pk=submission.pk).update(problem_table=name)


def stream_problems_csv(submission: Submission, user: RequestUser) -> Iterator[str]:
    """Return the chunks of a CSV file with one row per occurrence, errors first.

    Raises NotFoundError if `submission` has no report yet, or it is withheld from `user`.
    """
    if not submission.report or reveals_hidden_topics(submission, user):
        raise NotFoundError
    table = None
    if submission.problem_table:
        # Read before the response starts, so that a storage error cannot truncate the download.
        with open_table(submission.problem_table) as file:
            table = pl.scan_parquet(file.read())
    return _iterate_csv_chunks(Report.from_dict(submission.report), table)


def _iterate_csv_chunks(report: Report, table: pl.LazyFrame | None) -> Iterator[str]:
    yield format_spreadsheet_csv(CSV_COLUMNS, [])
    for problem in report.errors + report.warnings:
        omitted_count = problem.count
        for rows in _iterate_occurrences(problem, table):
            omitted_count -= len(rows)
            yield _format_rows(problem, rows)
        if omitted_count > 0:
            reason = f"{omitted_count:,} more of this kind are not listed"
            yield _format_rows(problem, pl.DataFrame({"line": [None], "reason": [reason]}))


def _iterate_occurrences(problem: Problem, table: pl.LazyFrame | None) -> Iterator[pl.DataFrame]:
    if table is not None and problem.count > len(problem.examples):
        matches = table.select("kind").with_row_index().filter(kind=problem.kind)
        start, row_count = matches.select(pl.col("index").min(), pl.len()).collect().row(0)
        for offset in range(0, row_count, BATCH_ROW_COUNT):
            yield table.slice(start + offset, min(BATCH_ROW_COUNT, row_count - offset)).collect()
        if row_count:
            return
    yield build_example_rows(problem.examples)


def _format_rows(problem: Problem, rows: pl.DataFrame) -> str:
    rows = rows.with_columns(
        severity=pl.lit(problem.severity), kind=pl.lit(problem.kind), remedy=pl.lit(problem.remedy)
    )
    return escape_text_columns(rows.select(CSV_COLUMNS)).write_csv(
        include_header=False, line_terminator="\r\n"
    )
