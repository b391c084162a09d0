"""In-memory tables in CSV, TSV or xlsx."""

# Importing openpyxl takes longer than reading most tables.
__lazy_modules__ = ["cranfield.formats.workbooks"]

import io
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.delimited import (
    HEADER_SEARCH_ROWS,
    Row,
    detect_dialect,
    find_header_row,
    iterate_lines,
    normalize_column_name,
)
from cranfield.formats.encodings import decode_text
from cranfield.formats.files import (
    PARQUET_START,
    Source,
    Upload,
    build_file_size_error,
    get_source_name,
    open_source,
    read_bytes,
)
from cranfield.formats.spreadsheet_cells import FORMULA_START, unescape_formula
from cranfield.formats.unsupported import PARQUET_END
from cranfield.formats.workbooks import read_sheets
from cranfield.limits import Limits

TABLE_BYTES_SETTING = Limits.get_variable_name("table_bytes")
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


@dataclass
class ParsedTable:
    """A table's normalized column names and data rows.

    `header` is None if no row has a known column name.
    """

    header: list[str] | None
    rows: list[Row]
    report: Report

    def iterate_records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield each row's line number and its cells by column name. Missing cells are empty.

        A row with more cells than the header is reported as an error and skipped.
        """
        header = self.header or []
        for row in self.rows:
            if validate_row_width(row, header, self.report):
                yield row.line, defaultdict(str, zip(header, row.cells, strict=False))


def validate_row_width(row: Row, header: list[str], report: Report) -> bool:
    """Return whether `row` has no value beyond `header`. Otherwise add an error to `report`."""
    if len(row.cells) <= len(header) or not any(row.cells[len(header) :]):
        return True
    reason = f"has {len(row.cells)} cells, where {len(header)} are expected"
    remedy = "Name every column in a header, and put quotes around text that holds the separator."
    report.error("too many cells", reason, remedy, row.line)
    return False


def get_column_names(header: Row) -> list[str]:
    """Return a unique, normalized name for each cell of `header`.

    An empty name becomes `column_3`, and a repeated one gets its position: `image_3`.
    """
    names: dict[str, None] = {}
    for position, name in enumerate(map(normalize_column_name, header.cells), 1):
        name = name or f"column_{position}"
        while name in names:
            name += f"_{position}"
        names[name] = None
    return list(names)


def escape_formula(text: str) -> str:
    """Return `text` escaped against evaluation as a formula. `read_table` reverses this."""
    return f"'{text}" if FORMULA_START.match(text) else text


def read_table(
    source: Source,
    columns: Container[str] = (),
    *,
    language: str | None = None,
    encoding: str | None = None,
    limits: Limits | None = None,
) -> ParsedTable:
    """Return the table in `source`, whose header is the row with the most names in `columns`.

    Cells are stripped and empty rows are omitted. Raises InputError if the file is invalid.
    """
    report = Report(get_source_name(source))
    table = parse_table(
        read_text_or_sheets(source, report, language, encoding, limits), columns, report
    )
    report.raise_errors()
    return table


def read_text_or_sheets(
    source: Source,
    report: Report,
    language: str | None,
    encoding: str | None,
    limits: Limits | None,
) -> str | list[list[Row]]:
    """Return the text of `source` with LF line endings or, for a workbook, each sheet's rows.

    Raises InputError if the file exceeds `limits` or is neither text nor xlsx.
    """
    limits = limits or Limits.from_environment()
    limit = limits.table_bytes
    with open_source(source) as stream:
        data = stream.read(limit + 1)
    if len(data) > limit:
        raise build_file_size_error(report.file, limit, TABLE_BYTES_SETTING)
    if data.startswith(b"PK") and b"xl/workbook.xml" in data:
        return read_sheets(data, report, limits)
    if data.startswith(XLS_SIGNATURE) or b"vnd.oasis.opendocument" in data[:100]:
        reason = "is an office file of a kind that cannot be read"
        raise build_input_error(report.file, "unknown format", reason, "Save it as xlsx or CSV.")
    data = read_bytes(Upload(report.file, io.BytesIO(data)), limit, TABLE_BYTES_SETTING)
    if PARQUET_START.match(data) or data.endswith(PARQUET_END):
        reason = "is a Parquet file, which is read only as a ranked run or qrels"
        raise build_input_error(
            report.file, "unknown format", reason, "Convert it to CSV or JSON Lines."
        )
    text = decode_text(data, report, language, encoding)
    if "\0" in text:
        raise build_input_error(
            report.file, "unknown format", "is not text", "Save it as UTF-8 text."
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").rstrip("\x1a")
    # Each line, object or tag takes hundreds of bytes in memory, however short it is.
    if max(map(text.count, "\n{<")) > limits.table_items:
        reason = f"has more than the limit of {limits.table_items:,} lines, JSON objects or tags"
        remedy = f"Split the file, or raise {Limits.get_variable_name('table_items')}."
        raise build_input_error(report.file, "too large", reason, remedy)
    return text


def parse_table(
    content: str | list[list[Row]], columns: Container[str], report: Report
) -> ParsedTable:
    """Return the table in `content`, a result of `read_text_or_sheets`.

    Of several sheets, the one whose header has the most names in `columns` is used.
    """
    header, rows = stream_table(content, columns, report)
    return ParsedTable(header, list(rows), report)


def stream_table(
    content: str | list[list[Row]],
    columns: Container[str],
    report: Report,
    *,
    keeps_header_spelling: bool = False,
) -> tuple[list[str] | None, Iterator[Row]]:
    """Return the header and rows as `parse_table` does, but parse text lazily."""
    rows: Iterator[Row]
    if isinstance(content, str):
        raw_rows = detect_dialect(content, columns, is_complete=True).rows(
            iterate_lines(content), report
        )
        rows = (Row(row.line, list(map(unescape_formula, row.cells))) for row in raw_rows)
    else:
        sheets = sorted(
            filter(None, content), key=lambda sheet: -find_header_row(sheet, columns)[0]
        )
        if len(sheets) > 1:
            reason = f"has {len(sheets)} sheets, of which one was read"
            report.warn("several sheets", reason, "Put all rows on one sheet.")
        rows = iter(sheets[0] if sheets else [])
    first_rows = list(islice(rows, HEADER_SEARCH_ROWS))
    rows = chain(first_rows, rows)
    if (header := find_header_row(first_rows, columns)[1]) is None:
        return None, rows
    data_rows = (row for row in rows if row.line > header.line and row.cells != header.cells)
    return header.cells if keeps_header_spelling else get_column_names(header), data_rows
