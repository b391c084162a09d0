"""Reading and writing qrels."""

# Only a file that the column reader refuses needs it.
__lazy_modules__ = ["cranfield.formats.query_judgments"]

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cranfield.diagnostics import InputError, Report
from cranfield.formats.column_evidence import ITERATION_PLACEHOLDERS, MAX_PLAUSIBLE_GRADE
from cranfield.formats.column_roles import ColumnFormat
from cranfield.formats.columns import format_trec_rows, parse_numbers, read_columns
from cranfield.formats.early_refusal import limit_repeats
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.judges import select_judge
from cranfield.formats.qrels_details import (
    MAX_STRATIFIED_GRADE,
    check_strata,
    drop_placeholder_subtopics,
    extend_qrels_format,
    group_subtopics,
    parse_detail_columns,
)
from cranfield.formats.query_judgments import read_query_judgments
from cranfield.formats.row_diagnostics import DiagnosticTemplate, find_duplicate_rows
from cranfield.limits import Limits
from cranfield.rankings import hash_topic_document_pairs

QRELS_FORMAT = ColumnFormat(
    column_orders=(
        ("topic", None, "document", "grade"),
        ("topic", "document", "grade"),
        ("topic", "document", "grade", "method", "probability"),
        ("topic", None, "document", "stratum", "grade"),
    ),
    required=({"topic"}, {"document"}, {"grade"}),
    remedy="A line of qrels is: topic 0 document grade.",
    nested_role="grade",
)
JUDGMENTS_SCHEMA = {"topic": pl.String, "document": pl.String, "grade": pl.Int64, "line": pl.UInt32}
# More rows than this, each in a stratum of its own, are a ranking.
MAX_SINGLETON_STRATUM_COUNT = 4
STRATIFIED_REMEDY = "Add a header line that names the columns topic, document and grade."

BAD_GRADE = DiagnosticTemplate(
    "bad grade",
    "error",
    "the grade '{grade_text}' of document {document} is not a whole number",
    "Write grades like 0, 2, -1 or L2.",
)
BAD_PRELS = DiagnosticTemplate(
    "bad prels",
    "error",
    "five columns are read as prels, but '{grade} {method} {probability}' "
    "is not a grade, method and probability",
    f"An id may not hold a blank. {QRELS_FORMAT.remedy}",
)
BAD_STRATUM = DiagnosticTemplate(
    "bad stratum",
    "error",
    "five columns are read as topic 0 document stratum grade, "
    "but the stratum '{stratum}' is not a positive integer",
    f"An id may not hold a blank. {QRELS_FORMAT.remedy}",
)
IMPLAUSIBLE_STRATIFIED_GRADE = DiagnosticTemplate(
    "unknown format",
    "error",
    "five columns are read as topic 0 document stratum grade, but '{grade}' is not a grade "
    f"from -{MAX_STRATIFIED_GRADE} to {MAX_STRATIFIED_GRADE}",
    STRATIFIED_REMEDY,
)
MISPLACED_DOCUMENT_COLUMN = DiagnosticTemplate(
    "other columns",
    "error",
    "the column that should contain the document has {document} on this line and those around it",
    f"Rearrange the columns. {QRELS_FORMAT.remedy}",
)
CONFLICTING_GRADES = DiagnosticTemplate(
    "conflicting grades",
    "error",
    "document {document} has grade {grade} for topic {topic}, "
    "but is {first_location} with {first_grade}",
    "Keep one grade per topic and document. Grades per assessor must be merged first. "
    "Grades per subtopic are read with a diversity measure, such as alpha_nDCG@10.",
)
DUPLICATE_JUDGMENT = DiagnosticTemplate(
    "repeated judgment",
    "warning",
    "document {document} is already {first_location} for topic {topic}, with the same grade",
    "It counts once. A column of subtopics is read only with a diversity measure.",
)
CONFLICTING_SUBTOPIC_GRADES = DiagnosticTemplate(
    "conflicting grades",
    "error",
    "document {document} has grade {grade} for subtopic {subtopic} of topic {topic}, "
    "but is {first_location} with {first_grade}",
    "Keep one grade per subtopic and document.",
)
DUPLICATE_SUBTOPIC_JUDGMENT = DiagnosticTemplate(
    "repeated judgment",
    "warning",
    "document {document} is already {first_location} for subtopic {subtopic} of topic {topic}",
    "It counts once.",
)


@dataclass(frozen=True, eq=False)
class Qrels:
    """Parsed qrels. `judgments` has the columns topic, document, grade and line, in file order.

    It also has the requested details that the file holds: see `cranfield.judgment_details`.
    `judge` is the name of the grades' column, if the file has a column for each judge.
    """

    judgments: pl.DataFrame
    report: Report
    judge: str = ""


def read_qrels(
    source: Source,
    *,
    limits: Limits | None = None,
    encoding: str | None = None,
    allow_empty: bool = False,
    details: Collection[str] = (),
    judge: str | None = None,
) -> Qrels:
    """Read qrels in any supported format. Raises InputError for invalid or ambiguous input.

    With "subtopics" in `details`, the second column is the subtopic. With "stratum", the strata are
    kept. `judge` selects a column of a file that has one for each judge.
    """
    report = Report(get_source_name(source))
    limits = limits or Limits.from_environment()
    try:
        blocks = read_columns(
            source, extend_qrels_format(QRELS_FORMAT, details), report, limits, encoding
        )
        checked_blocks = limit_repeats(blocks, report, ["topic", "document", "^subtopic$"])
        qrels_by_judge = {"": build_qrels_from_blocks(checked_blocks, report, allow_empty, details)}
    except InputError:
        if (query_judgments := read_query_judgments(source, limits, encoding)) is None:
            raise
    else:
        return select_judge(qrels_by_judge, judge, report.file)
    rows_by_judge, report = query_judgments
    qrels_by_judge = {
        name: replace(
            build_qrels_from_blocks([rows], Report.from_dict(report.to_dict()), allow_empty),
            judge=name,
        )
        for name, rows in rows_by_judge.items()
    }
    return select_judge(qrels_by_judge, judge, report.file)


def build_qrels_from_blocks(
    blocks: Iterable[pl.DataFrame],
    report: Report,
    allow_empty: bool = False,
    details: Collection[str] = (),
) -> Qrels:
    """Build Qrels from `blocks`, which have a column `line` and the roles of QRELS_FORMAT."""
    frames = [_parse_grades(rows, report, details) for rows in blocks]
    if not any(map(len, frames)):
        if not (report.errors or allow_empty):
            report.error("empty", "contains no judgments", QRELS_FORMAT.remedy)
        report.raise_errors()
        return Qrels(pl.DataFrame(schema=JUDGMENTS_SCHEMA), report)
    judgments = drop_placeholder_subtopics(pl.concat(frames, rechunk=True))
    if "subtopic" in judgments:
        check_strata(judgments, report)
        templates = CONFLICTING_SUBTOPIC_GRADES, DUPLICATE_SUBTOPIC_JUDGMENT
        judgments = _drop_repeats(judgments, ["topic", "document", "subtopic"], report, *templates)
        report.raise_errors()
        return Qrels(group_subtopics(judgments, report), report)
    keys = np.sort(
        hash_topic_document_pairs(judgments["topic"].hash().to_numpy(), judgments["document"])
    )
    if (keys[1:] == keys[:-1]).any():
        check_strata(judgments, report)
        templates = CONFLICTING_GRADES, DUPLICATE_JUDGMENT
        judgments = _drop_repeats(judgments, ["topic", "document"], report, *templates)
    report.raise_errors()
    return Qrels(judgments, report)


def _drop_repeats(
    judgments: pl.DataFrame,
    key: list[str],
    report: Report,
    conflict: DiagnosticTemplate,
    repeat: DiagnosticTemplate,
) -> pl.DataFrame:
    duplicates = find_duplicate_rows(judgments, *key)
    is_conflict = duplicates["grade"] != duplicates["first_grade"]
    repeat.report(report, conflict.report_and_filter(report, duplicates, is_conflict))
    return judgments.unique(key, keep="first", maintain_order=True)


def _parse_grades(rows: pl.DataFrame, report: Report, details: Collection[str]) -> pl.DataFrame:
    if _has_placeholder_documents(rows):
        MISPLACED_DOCUMENT_COLUMN.report(report, rows)
        rows = rows.clear()
    if "probability" in rows:
        is_invalid = (
            parse_numbers(rows["method"]).is_null()
            | ~parse_numbers(rows["probability"]).is_between(0, 1).fill_null(False)
            | (parse_numbers(rows["grade"]) > MAX_PLAUSIBLE_GRADE)
        )
        rows = BAD_PRELS.report_and_filter(report, rows, is_invalid)
    if "stratum" in rows:
        rows = _validate_strata(rows, report)
    if rows["grade"].dtype != pl.Int32:
        grade_text = rows["grade"].cast(pl.String)
        numbers = parse_numbers(grade_text.str.replace(r"^[Ll](\d)", "$1"))
        grades = numbers.cast(pl.Int32, strict=False)
        rows = rows.with_columns(grade_text=grade_text, grade=grades)
        rows = BAD_GRADE.report_and_filter(report, rows, (grades != numbers).fill_null(True))
    rows, detail_names = parse_detail_columns(rows, report, details)
    columns = [rows["topic"], rows["document"], rows["grade"].cast(pl.Int64), rows["line"]]
    return pl.DataFrame(columns + [rows[name] for name in detail_names])


def _validate_strata(rows: pl.DataFrame, report: Report) -> pl.DataFrame:
    """Return the rows that fit `topic 0 document stratum grade`, and report the others."""
    is_stratum = rows["stratum"].str.contains(r"^0*[1-9]\d*$")
    rows = BAD_STRATUM.report_and_filter(report, rows, ~is_stratum)
    grades = parse_numbers(rows["grade"])
    is_implausible = grades.abs() > MAX_STRATIFIED_GRADE
    if rows.is_empty() or is_implausible.any():
        return IMPLAUSIBLE_STRATIFIED_GRADE.report_and_filter(report, rows, is_implausible)
    max_topic_size = rows["topic"].unique_counts().to_numpy().max()
    min_ranking_size = 2 if (grades > 0).all() else MAX_SINGLETON_STRATUM_COUNT + 1
    ranks = pl.int_range(1, pl.len() + 1).over("topic").cast(pl.String)
    line = rows["line"][0]
    if (
        max_topic_size >= min_ranking_size
        and rows.select(ranks == pl.col("stratum")).to_series().all()
    ):
        reason = "the fourth of five columns counts 1, 2, ... like the ranks of a run without a tag"
        report.error("unknown format", reason, STRATIFIED_REMEDY, line)
    elif not any(problem.kind == "stratified qrels" for problem in report.problems):
        reason = "five columns were read as topic 0 document stratum grade"
        remedy = "If the grade is in another column, add a header line."
        report.warn("stratified qrels", reason, remedy, line)
    return rows


def _has_placeholder_documents(rows: pl.DataFrame) -> bool:
    """Return whether the document column holds only 0, as in SMART's `topic document 0 0`."""
    if len(rows) < 2 or rows["document"][0] not in ITERATION_PLACEHOLDERS:
        return False
    is_ungraded = "probability" in rows or (parse_numbers(rows["grade"]) == 0).all()
    return is_ungraded and rows["document"].is_in(ITERATION_PLACEHOLDERS).all()


def write_qrels(qrels: pl.DataFrame | Qrels) -> bytes:
    """Return `qrels` in TREC's four columns. A frame needs topic, document and grade."""
    frame = qrels.judgments if isinstance(qrels, Qrels) else qrels
    return format_trec_rows(
        frame.select("topic", pl.lit(0).alias("iteration"), "document", "grade")
    )
