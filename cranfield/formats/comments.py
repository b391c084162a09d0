"""Distinguishing comments from data rows that start with `#`, in runs and qrels."""

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.column_evidence import ITERATION
from cranfield.formats.column_roles import ColumnFormat
from cranfield.formats.ids import SPREADSHEET_ERRORS
from cranfield.formats.layouts import COMMENTED_DATA, NUMBER, ColumnLayout, find_value_index
from cranfield.formats.row_diagnostics import DiagnosticTemplate

NUMERIC_VALUE = f"^(?:{NUMBER.pattern}|(?i:[-+]?inf(?:inity)?|nan))$"

LEADING_SPREADSHEET_ERROR = DiagnosticTemplate(
    "spreadsheet error",
    "error",
    "the line starts with {first_field}, a spreadsheet's error value",
    "Correct the formula in that cell.",
)
COMMENT_READ_AS_DATA = DiagnosticTemplate(
    "comment read as data",
    "warning",
    "the line starts with '{first_field}', but has all columns of the header and was read as data",
    "If it is a comment, delete it.",
)


def has_numeric_value(layout: ColumnLayout) -> pl.Expr:
    """Return whether a row's score, rank or grade is a number or a spreadsheet's error value."""
    index = find_value_index(layout.roles)
    if index is None:
        return pl.col("columns") >= len(layout.roles)
    return _is_numeric(str(layout.roles[index]))


def _is_numeric(role: str) -> pl.Expr:
    return pl.col(role).str.contains(NUMERIC_VALUE) | pl.col(role).is_in(SPREADSHEET_ERRORS)


def drop_comments(
    rows: pl.DataFrame, layout: ColumnLayout, column_format: ColumnFormat, report: Report
) -> pl.DataFrame:
    """Return `rows` without comments. Report an error for a comment that may be a data row."""
    if rows["is_comment"].any():
        starts_with_text = layout.roles[0] is None or (
            layout.has_query_texts and layout.roles[0] == "topic"
        )
        if layout.delimiter and layout.has_header and starts_with_text:
            rows = _unmark_text_cells(rows, layout, report)
        comments = rows.filter("is_comment", "is_unspaced")
        comments = LEADING_SPREADSHEET_ERROR.report_and_filter(
            report, comments, comments["first_field"].is_in(SPREADSHEET_ERRORS)
        )
        if find_value_index(layout.roles) is not None:
            COMMENTED_DATA.report(report, comments.filter(_has_data_shape(layout, column_format)))
        rows = rows.filter(~rows["is_comment"])
    return rows.drop("is_comment", "is_unspaced", "first_field", "second_field")


def _unmark_text_cells(rows: pl.DataFrame, layout: ColumnLayout, report: Report) -> pl.DataFrame:
    """Clear `is_comment` where the `#` starts a query, or a first column that is not read."""
    is_commented_row_number = pl.col("first_field").str.contains(r"^#+\s+\d*$")
    is_data = pl.col("is_comment") & has_numeric_value(layout) & ~is_commented_row_number
    COMMENT_READ_AS_DATA.report(report, rows.filter(is_data, ~pl.col("is_unspaced")))
    return rows.with_columns(is_comment=pl.col("is_comment") & ~is_data)


def _has_data_shape(layout: ColumnLayout, column_format: ColumnFormat) -> pl.Expr:
    width = len(layout.roles)
    if layout.has_iterations:
        numeric_roles = [role for role in layout.roles if role in ("rank", "score", "grade")]
        is_iteration = pl.col("second_field").str.contains(f"(?i)^(?:{ITERATION.pattern})$")
        has_digit = pl.col("document").str.contains(r"\d") & (pl.col("columns") == width)
        has_number = pl.any_horizontal(has_digit, *map(_is_numeric, numeric_roles))
        return is_iteration & has_number
    if column_format.allows_trailing_text and layout.roles == column_format.column_orders[0]:
        return has_numeric_value(layout) & (pl.col("columns") >= width) & _is_numeric("rank")
    if layout.delimiter and layout.has_header:
        return has_numeric_value(layout)
    return has_numeric_value(layout) & (pl.col("columns") == width)
