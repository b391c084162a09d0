"""Runs and qrels in a workbook, converted to text for the reader of columns."""

import zipfile

from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.column_roles import ColumnFormat
from cranfield.formats.files import Source, open_source
from cranfield.formats.tables import XLS_SIGNATURE, read_text_or_sheets
from cranfield.limits import Limits

WORKBOOK_PARTS = {"xl/workbook.xml", "META-INF/manifest.xml"}
HEADER_ROW_COUNT = 20


def is_workbook(source: Source) -> bool:
    """Return whether `source`, which must be seekable, is a spreadsheet in a binary format."""
    with open_source(source) as stream:
        if stream.read(len(XLS_SIGNATURE)) == XLS_SIGNATURE:
            return True
        try:
            return not WORKBOOK_PARTS.isdisjoint(zipfile.ZipFile(stream).namelist())
        except zipfile.BadZipFile, OSError, ValueError, NotImplementedError:
            return False  # The archive reader reports the damage.


def read_sheet_as_csv(
    source: Source, column_format: ColumnFormat, report: Report, limits: Limits
) -> bytes:
    """Return the sheet that holds the data as CSV, with row n on line n."""
    content = read_text_or_sheets(source, report, None, None, limits)
    if isinstance(content, str):
        return content.encode()
    sheets = list(filter(None, content))
    if len(sheets) > 1:
        sheets = [
            sheet
            for sheet in sheets
            if any(
                not column_format.find_missing_roles(row.cells) for row in sheet[:HEADER_ROW_COUNT]
            )
        ]
        if len(sheets) != 1:
            reason = f"has several sheets, of which {len(sheets)} have a known header"
            raise build_input_error(
                report.file, "several sheets", reason, "Put all rows on one sheet."
            )
        reason = "has several sheets, of which only the one with a known header was read"
        report.warn("several sheets", reason, "Put all rows on one sheet.")
    lines, previous_line = [], 1
    for line, cells in sheets[0] if sheets else []:
        lines.append("\n" * (line - previous_line) + ",".join(map(_quote_cell, cells)))
        previous_line = line
    return "".join(lines).encode()


def _quote_cell(cell: str) -> str:
    return '"' + cell.replace('"', '""').replace("\n", " ") + '"' if cell else ""
