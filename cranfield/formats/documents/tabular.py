"""Documents in rows of TSV or CSV."""

__lazy_modules__ = ["statistics"]

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from statistics import mode

from cranfield.diagnostics import Report
from cranfield.formats.delimited import HEADER_SEARCH_ROWS, Row, detect_dialect, find_header_row
from cranfield.formats.documents.document import (
    FIELD_ALIASES,
    KNOWN_FIELD_NAMES,
    SPECIFIC_ID_NAMES,
    SUPPORTED_FORMATS_REMEDY,
)
from cranfield.formats.record_headers import (
    build_ambiguous_id_error,
    build_missing_id_error,
    build_unknown_header_error,
    check_rows_above_header,
    detect_header,
    find_ambiguous_id_column,
    find_id_column,
)
from cranfield.formats.streams import split_blocks_into_lines
from cranfield.formats.tables import get_column_names, validate_row_width

TOPIC_WORDS = ("query", "topic", "question", "user", "author")


def read_tabular_records(
    sample: str, remaining_blocks: Iterable[str], report: Report, limit: int
) -> Iterator[tuple[int, dict[str, str]]]:
    remaining_blocks = iter(remaining_blocks)
    blocks = [sample, *islice(remaining_blocks, 2)]
    dialect = detect_dialect("".join(blocks), KNOWN_FIELD_NAMES, is_complete=len(blocks) < 3)
    rows = dialect.rows(
        split_blocks_into_lines(chain(blocks, remaining_blocks), report, limit), report, limit
    )
    first_rows = list(islice(rows, HEADER_SEARCH_ROWS))
    header = find_header_row(first_rows, KNOWN_FIELD_NAMES)[1]
    if header is None and (first_rows := _skip_heading_rows(first_rows, report)):
        header = first_rows[0] if detect_header(first_rows[0], first_rows[1:], report) else None
    if header:
        check_rows_above_header(header, first_rows, report)
        first_rows = [row for row in first_rows if row.line > header.line]
        names = _read_header(header, first_rows, report)
    elif first_rows:
        names = _infer_column_names(first_rows)
    else:
        return
    # Without quoting, a tab in the last column can only be a part of its text.
    text_may_contain_tabs = not dialect.quoted and names[-1] == "text"
    unnamed_columns = {name for name in names if name.startswith("column_")}
    for row in chain(first_rows, rows):
        line, cells = row
        if len(cells) != len(names):
            if text_may_contain_tabs and len(cells) > len(names):
                last_cell = "\t".join(cells[len(names) - 1 :]).rstrip("\t")
                cells = [*cells[: len(names) - 1], last_cell]
            elif len(cells) == 1:
                remedy = "Keep each document on one line, with a tab after its id."
                report.error("one cell", "has no separator after an id", remedy, line)
                continue
            elif not validate_row_width(row, names, report):
                continue
        if header is None or cells != header.cells:
            record = dict(zip(names, map(str.strip, cells), strict=False))
            for name in unnamed_columns and unnamed_columns.intersection(record):
                if not record[name]:
                    del record[name]
            yield line, record


def _read_header(header: Row, rows: list[Row], report: Report) -> list[str]:
    """Return the columns' names. Raise InputError unless they say which column holds the ids."""
    names = get_column_names(header)
    id_column = find_id_column(names, FIELD_ALIASES["id"], TOPIC_WORDS)
    if id_column is None and KNOWN_FIELD_NAMES.isdisjoint(names):
        raise build_unknown_header_error(header, report.file, "id and text")
    if id_column is None:
        raise build_missing_id_error(names, report.file, header.line)
    records = [dict(zip(names, row.cells, strict=False)) for row in rows]
    if other_name := find_ambiguous_id_column(records, SPECIFIC_ID_NAMES, is_unique=True):
        raise build_ambiguous_id_error(other_name, report.file, header.line)
    if id_column not in FIELD_ALIASES["id"]:
        names[names.index(id_column)] = "id"
    return names


def _skip_heading_rows(rows: list[Row], report: Report) -> list[Row]:
    start = next((index for index, row in enumerate(rows) if any(row.cells[1:])), len(rows))
    if start == len(rows):
        report.error(
            "unknown format", "holds no documents in a known format", SUPPORTED_FORMATS_REMEDY
        )
        return []
    # A single word with a digit is more likely the id of an empty document than a heading.
    while start and re.fullmatch(r"(?=.*\d)\S+", rows[start - 1].cells[0]):
        start -= 1
    for row in rows[:start]:
        reason = f'"{row.cells[0][:60]}" was taken for a heading'
        report.warn("heading", reason, "If it is a document, start it with its id.", row.line)
    return rows[start:]


def _infer_column_names(rows: list[Row]) -> list[str]:
    """Return names for headerless `rows`: id first, then text for the longest column.

    The next longest is the title, and a column of URLs is `url`, as in MS MARCO.
    """
    width = max(2, mode(len(row.cells) for row in rows))
    columns = {
        index: [row.cells[index] for row in rows if index < len(row.cells)]
        for index in range(1, width)
    }
    names = {0: "id"}
    url_indexes = [
        index for index, cells in columns.items() if all(cell.startswith("http") for cell in cells)
    ]
    if url_indexes and width > 2:
        names[url_indexes[0]] = "url"
    indexes_by_length = sorted(
        columns.keys() - names.keys(), key=lambda index: -sum(map(len, columns[index]))
    )
    names |= zip(
        (index for index in indexes_by_length if any(columns[index])),
        ["text", "title"],
        strict=False,
    )
    return [names.get(index, f"column_{index + 1}") for index in range(width)]
