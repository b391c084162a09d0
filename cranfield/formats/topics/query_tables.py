"""Skipping the repeated queries in a large table of judgments, without parsing each row."""

import re
from collections.abc import Container
from itertools import islice

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.delimited import Row, detect_dialect, iterate_lines
from cranfield.formats.spreadsheet_cells import unescape_formula
from cranfield.formats.tables import get_column_names
from cranfield.formats.topics.queries import JUDGMENT_NAMES, find_query_column


def read_distinct_query_rows(text: str, columns: Container[str]) -> list[Row] | None:
    """Return the header, each query's first row, and the last two rows, which may be totals.

    Return None unless `text` is a table of judgments whose every line is one well-formed row.
    """
    dialect, report = detect_dialect(text, columns, is_complete=True), Report("")
    header = next(dialect.rows(islice(iterate_lines(text), 1), report), None)
    names = get_column_names(header) if header else []
    if JUDGMENT_NAMES.isdisjoint(names) or not (query_column := find_query_column(names)):
        return None
    separator = re.escape(dialect.separator) if dialect.separator != "\t" else r"\t"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}]*)' if dialect.quoted else f"[^{separator}]*"
    lines = pl.Series("text", [text.rstrip("\n")]).str.split("\n").explode()
    try:
        if not lines.str.contains(f"^{cell}(?:{separator}{cell}){{0,{len(names) - 1}}}$").all():
            return None
    except pl.exceptions.ComputeError:  # With thousands of columns, the pattern is too large.
        return None
    # The key includes the first cell, which decides whether a row is a comment.
    prefix = f"^((?:{cell}{separator}){{{names.index(query_column)}}}{cell})"
    is_selected = pl.col("text").str.extract(prefix).fill_null(
        pl.col("text")
    ).is_first_distinct() | (pl.col("line") >= len(lines) - 1)
    selected_lines = lines.to_frame().with_row_index("line", 1).filter(is_selected)
    line_numbers = selected_lines["line"].to_list()
    rows = [
        Row(line_numbers[row.line - 1], list(map(unescape_formula, row.cells)))
        for row in dialect.rows(selected_lines["text"], report)
    ]
    return None if report.problems else rows
