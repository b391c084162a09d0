"""Recognizing what a spreadsheet adds to a table: escapes, scientific notation and totals."""

import re

from cranfield.diagnostics import Report

# A spreadsheet evaluates a cell that starts like a formula, unless an apostrophe precedes it.
FORMULA_START = re.compile(r"'*[=+@\t\r-]")
# The sign of the exponent is required, because 1E06 is also a hexadecimal id.
SCIENTIFIC_NUMBER = r"^\d(?:[.,]\d+)?[Ee]\+\d+$"
TOTAL_LABEL = re.compile(r"(?i)(?:(?:grand|sub)[ -]?)?totals?:?|sum:?")
NUMBER_OR_EMPTY = re.compile(r"[\d.,Ee+ ]*")


def unescape_formula(cell: str) -> str:
    """Return `cell` stripped, and without an apostrophe that escapes a formula."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and FORMULA_START.match(cell) else cell


def report_total_row(query: str, document: str, line: int | None, report: Report) -> None:
    """Add an error if these cells of a table's last row are those of a row of totals."""
    if TOTAL_LABEL.fullmatch(query) and NUMBER_OR_EMPTY.fullmatch(document):
        reason = f"the last row, '{query}', looks like a spreadsheet's row of totals"
        remedy = "Delete it. If it is a query, move it above another row."
        report.error("row of totals", reason, remedy, line)
