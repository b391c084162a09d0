"""Record readers for QA files: JSON, tables with a header, and QA@CLEF's line formats."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from typing import Any

from cranfield.diagnostics import Report
from cranfield.formats.delimited import Row, detect_dialect, iterate_lines, normalize_column_name
from cranfield.formats.ids import SPREADSHEET_ERRORS
from cranfield.formats.json_records import STARTS_AS_JSON, read_json_records
from cranfield.formats.json_rows import split_at_record_boundaries
from cranfield.formats.layouts import COMMENTED_DATA
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.formats.tables import stream_table, validate_row_width
from cranfield.limits import Limits

FileContent = str | list[list[Row]]
NumberedRecord = tuple[int, dict[str, Any]]
NumberedRecords = list[NumberedRecord]
DELIMITED_LINE_START = re.compile(r'^"?[A-Za-z?]"?[\t,;|]', re.MULTILINE)
# A type, a verdict or a spreadsheet's error value after the `#`, and at least four more fields.
COMMENTED_LINE = re.compile(
    rf"(#[FDTRWXU?]|{'|'.join(map(re.escape, SPREADSHEET_ERRORS))})(?:\s+\S+){{4}}"
)
EMPTY_FIELD = "-"


def read_keyed_records(
    content: FileContent, columns: Container[str], report: Report
) -> Iterator[NumberedRecord] | None:
    """Return (line, record) pairs of JSON objects or rows under a header, or else None."""
    if isinstance(content, str) and STARTS_AS_JSON.match(content):
        return _read_json_objects(content, report)
    probe_report = Report(report.file)
    header, _ = stream_table(content, columns, probe_report)
    if sum(name in columns for name in header or []) < 2:
        return None
    return _read_table_records(content, columns, report)


def _read_json_objects(text: str, report: Report) -> Iterator[NumberedRecord]:
    limits = Limits.from_environment()
    texts = split_at_record_boundaries([text.encode()], Report(report.file), limits)
    for line, value in read_json_records(texts, report, limits.document_bytes):
        if isinstance(value, dict):
            yield line, {normalize_column_name(key): item for key, item in value.items()}
        else:
            report.error("bad JSON", "is not a JSON object", "Write one on each line.", line)


def _read_table_records(
    content: FileContent, columns: Container[str], report: Report
) -> Iterator[NumberedRecord]:
    header, rows = stream_table(content, columns, report)
    assert header is not None
    for row in rows:
        if not row.cells[0].startswith("```") and validate_row_width(row, header, report):
            yield row.line, defaultdict(str, zip(header, row.cells, strict=False))


def split_lines(
    content: FileContent, get_field_count: Callable[[str], int], report: Report
) -> Iterator[Row]:
    """Yield each line's fields, which are separated by whitespace or are table cells.

    `get_field_count` gets a line's first field. The last field runs to the end of the line.
    """
    if not isinstance(content, str):
        rows, is_delimited = iter(next(filter(None, content), [])), True
    elif DELIMITED_LINE_START.search(content[:10_000]):
        dialect = detect_dialect(content, (), is_complete=True)
        rows, is_delimited = dialect.rows(iterate_lines(content), report), True
    else:
        numbered_lines = enumerate(iterate_lines(content), 1)
        rows, is_delimited = (Row(number, [line]) for number, line in numbered_lines), False
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        text = " ".join(cell or EMPTY_FIELD for cell in cells)
        if match := COMMENTED_LINE.match(text):
            reason = COMMENTED_DATA.reason.format(first_field=format_excerpt(match[1]))
            report.error(COMMENTED_DATA.kind, reason, COMMENTED_DATA.remedy, line)
        if not cells or cells[0].startswith(("#", "```")):
            continue
        field_count = get_field_count(text.split(None, 1)[0])
        if not is_delimited or validate_row_width(Row(line, cells), [""] * field_count, report):
            yield Row(line, text.split(None, field_count - 1))


def is_heading(cells: list[str]) -> bool:
    """Return whether a line before the first valid one is a heading rather than malformed data."""
    return len(cells[0]) > 1 and not any(word.isdecimal() for word in cells[:4] if len(cells) > 4)


def get_first_value(record: dict[str, Any], names: list[str]) -> Any:
    return next((record[name] for name in names if record.get(name) not in (None, "")), None)
