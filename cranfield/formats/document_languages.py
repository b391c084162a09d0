"""Reading a list that maps document ids to languages."""

# Most lists have only two-letter codes, and commands must start quickly.
__lazy_modules__ = ["cranfield.languages"]

from collections.abc import Iterable

import polars as pl

from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.column_roles import ColumnFormat
from cranfield.formats.columns import read_columns
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.row_diagnostics import (
    DiagnosticTemplate,
    find_duplicate_rows,
    format_excerpt,
)
from cranfield.languages import parse_language_label
from cranfield.limits import Limits

LANGUAGES_FORMAT = ColumnFormat(
    column_orders=(("document", "language"),),
    required=({"document"}, {"language"}),
    remedy="A line is: document, tab, language.",
)
CONFLICTING_LANGUAGES = DiagnosticTemplate(
    "conflicting languages",
    "error",
    "document {document} has the language {language}, "
    "but is {first_location} with {first_language}",
    "Give each document one language.",
)
INCONSISTENT_LANGUAGE_CODE = DiagnosticTemplate(
    "two spellings",
    "error",
    "the language {language} is {first_location} as {first_language}",
    "Write each language in one way.",
)


def read_languages(
    source: Source, *, limits: Limits | None = None, encoding: str | None = None
) -> pl.DataFrame:
    """Return a frame with the columns document and language, the latter in lower case."""
    report = Report(get_source_name(source))
    limits = limits or Limits.from_environment()
    return build_language_frame(
        read_columns(source, LANGUAGES_FORMAT, report, limits, encoding), report
    )


def build_language_frame(blocks: Iterable[pl.DataFrame], report: Report) -> pl.DataFrame:
    """Build the frame of `read_languages` from `blocks` with the roles of LANGUAGES_FORMAT."""
    language = pl.col("language").cast(pl.String).str.to_lowercase()
    frames = [rows.select("document", language, "line").filter(language != "") for rows in blocks]
    report.raise_errors()
    if not any(map(len, frames)):
        raise build_input_error(
            report.file, "empty", "contains no languages", LANGUAGES_FORMAT.remedy
        )
    rows = pl.concat(frames)
    if rows["document"].n_unique() < len(rows):
        duplicates = find_duplicate_rows(rows, "document")
        CONFLICTING_LANGUAGES.report_and_filter(
            report, duplicates, duplicates["language"] != duplicates["first_language"]
        )
        report.raise_errors()
    _reject_unknown_header(rows, report)
    _require_consistent_codes(rows.unique("language", keep="first", maintain_order=True), report)
    return rows.drop("line")


def _reject_unknown_header(rows: pl.DataFrame, report: Report) -> None:
    """Raise InputError if only the first row has a word where the others have language codes."""
    is_code = rows["language"].str.contains("^[a-z]{2,3}(?:[-_]|$)")
    if len(rows) < 2 or is_code[0] or not is_code[1:].all():
        return
    if not parse_language_label(label := rows["language"][0]):
        reason = f"{format_excerpt(label)} is not a language, so the line looks like a header"
        remedy = "Name the columns document and language."
        raise build_input_error(report.file, "unknown header", reason, remedy, rows["line"][0])


def _require_consistent_codes(first_rows: pl.DataFrame, report: Report) -> None:
    """Raise InputError if a language has two codes, such as en and eng."""
    if first_rows["language"].str.contains("^[a-z]{2}$").all():
        return
    codes = [parse_language_label(label.strip(".,;")) or label for label in first_rows["language"]]
    INCONSISTENT_LANGUAGE_CODE.report(
        report, find_duplicate_rows(first_rows.with_columns(codes=pl.Series(codes)), "codes")
    )
    report.raise_errors()
