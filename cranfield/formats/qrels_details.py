"""The subtopics and strata of qrels: their columns, validation and output."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.column_evidence import ITERATION_PLACEHOLDERS
from cranfield.formats.column_roles import ColumnFormat
from cranfield.formats.columns import format_trec_rows
from cranfield.formats.row_diagnostics import DiagnosticTemplate, find_duplicate_rows
from cranfield.judgment_details import DETAIL_SCHEMA, explode_subtopics, list_detail_columns

# Without a header, a fifth column with larger values holds scores or times, not grades.
MAX_STRATIFIED_GRADE = 5
# ir_measures holds the subtopic in `iteration`.
SUBTOPIC_NAMES = ["subtopicid", "subtopic", "intentid", "intent", "aspect", "iteration", "iter"]
# The role of a stratum that a header names, which needs no evidence from the other columns.
NAMED_STRATUM = "named_stratum"

BAD_SUBTOPIC = DiagnosticTemplate(
    "bad subtopic",
    "error",
    "the subtopic '{subtopic}' of document {document} is empty, too long or holds a blank",
    "Write the subtopic's number.",
)
BAD_STRATUM_NUMBER = DiagnosticTemplate(
    "bad stratum",
    "error",
    "the stratum '{stratum}' of document {document} is not a positive integer below 10^9",
    "Number the strata from 1.",
)
CONFLICTING_STRATA = DiagnosticTemplate(
    "conflicting strata",
    "error",
    "document {document} is in stratum {stratum} for topic {topic}, "
    "but is {first_location} in stratum {first_stratum}",
    "Keep one stratum per topic and document.",
)


def extend_qrels_format(qrels_format: ColumnFormat, details: Collection[str]) -> ColumnFormat:
    """Return `qrels_format` with the columns of `details`. Raises ValueError for an unknown one."""
    if unknown_names := sorted({*details} - {*DETAIL_SCHEMA}):
        raise ValueError(f"details must be a list of subtopics or stratum, got {unknown_names}.")
    if "stratum" in details:
        qrels_format = replace(qrels_format, extra_names={NAMED_STRATUM: ["stratum"]})
    if "subtopics" not in details:
        return qrels_format
    return replace(
        qrels_format,
        column_orders=tuple(
            tuple(role or "subtopic" for role in order)
            for order in qrels_format.column_orders
            if "probability" not in order
        ),
        remedy="A line of qrels by subtopic is: topic subtopic document grade.",
        extra_names={**qrels_format.extra_names, "subtopic": SUBTOPIC_NAMES},
    )


def parse_detail_columns(
    rows: pl.DataFrame, report: Report, details: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    """Return the valid `rows`, and the names of their parsed columns: subtopic and stratum."""
    names = []
    if "subtopic" in rows:
        rows = rows.with_columns(pl.col("subtopic").cast(pl.String).fill_null(""))
        is_valid = rows["subtopic"].str.contains(r"^[^\s\p{C}]{1,100}$")
        rows = BAD_SUBTOPIC.report_and_filter(report, rows, ~is_valid)
        names.append("subtopic")
    rows = rows.rename({NAMED_STRATUM: "stratum"}, strict=False)
    if "stratum" in details and "stratum" in rows:
        rows = rows.with_columns(pl.col("stratum").cast(pl.String).fill_null(""))
        is_valid = rows["stratum"].str.contains(r"^0*[1-9][0-9]{0,8}(\.0)?$")
        rows = BAD_STRATUM_NUMBER.report_and_filter(report, rows, ~is_valid)
        rows = rows.with_columns(pl.col("stratum").cast(pl.Float64).cast(pl.Int64))
        names.append("stratum")
    return rows, names


def drop_placeholder_subtopics(rows: pl.DataFrame) -> pl.DataFrame:
    """Drop the column subtopic if it is TREC's unused 0 or Q0 throughout."""
    if "subtopic" in rows and rows["subtopic"].is_in(ITERATION_PLACEHOLDERS).all():
        return rows.drop("subtopic")
    return rows


def check_strata(rows: pl.DataFrame, report: Report) -> None:
    """Report the documents that repeated `rows` put in two strata."""
    if "stratum" in rows:
        repeats = find_duplicate_rows(rows, "topic", "document")
        CONFLICTING_STRATA.report(
            report, repeats.filter(pl.col("stratum") != pl.col("first_stratum"))
        )


def group_subtopics(rows: pl.DataFrame, report: Report) -> pl.DataFrame:
    """Return a row per topic and document, with its highest grade and a column subtopics."""
    judgments = rows.group_by("topic", "document", maintain_order=True).agg(
        pl.col("grade").max(),
        pl.exclude("topic", "document", "grade", "subtopic").first(),
        subtopics=pl.struct("subtopic", "grade"),
    )
    if judgments.height == rows.height:
        report.warn(
            "no shared document",
            "the second column was read as the subtopic, but no document is judged for two",
            "If it numbers iterations, rounds or assessors, diversity measures have no meaning.",
        )
    return judgments


def write_detailed_qrels(judgments: pl.DataFrame) -> bytes:
    """Return `topic subtopic document stratum grade`, with 0 for no subtopic, and no stratum
    column unless `judgments` have strata. Grades too large to be recognized there get a header.
    """
    details = list_detail_columns(judgments)
    strata = ["stratum"] if "stratum" in details else []
    if "subtopics" in details:
        rows = explode_subtopics(judgments, ["topic", "document", *strata])
    else:
        rows = judgments.with_columns(subtopic=pl.lit("0"))
    rows = rows.select("topic", "subtopic", "document", *strata, "grade")
    needs_header = strata and (rows["grade"].abs() > MAX_STRATIFIED_GRADE).any()
    header = " ".join(rows.columns) + "\n" if needs_header else ""
    return header.encode() + format_trec_rows(rows)
