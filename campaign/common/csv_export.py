"""CSV output for spreadsheets, with text cells escaped against formula injection."""

import csv
from collections.abc import Iterable, Sequence
from io import StringIO

import polars as pl

from cranfield.formats.spreadsheet_cells import FORMULA_START
from cranfield.formats.tables import escape_formula


def escape_cell(cell: object) -> object:
    return escape_formula(cell) if isinstance(cell, str) else cell


def escape_text_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Apply `escape_formula` to every text cell of `rows`."""
    return rows.with_columns(pl.col(pl.String).str.replace(f"^{FORMULA_START.pattern}", "'${0}"))


def format_spreadsheet_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    # Without the byte order mark, Excel reads the file in a legacy code page.
    output = StringIO("\ufeff")
    output.seek(1)
    csv.writer(output).writerows(map(escape_cell, row) for row in [header, *rows])
    return output.getvalue()
