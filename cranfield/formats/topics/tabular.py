"""Topics in rows: a table with or without a header, or lines such as `701:oil industry`."""

__lazy_modules__ = ["cranfield.formats.topics.query_tables"]

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from cranfield.diagnostics import Report
from cranfield.formats.delimited import (
    HEADER_SEARCH_ROWS,
    Row,
    detect_dialect,
    find_header_row,
    iterate_lines,
)
from cranfield.formats.record_headers import (
    build_ambiguous_id_error,
    build_missing_id_error,
    build_unknown_header_error,
    check_rows_above_header,
    detect_header,
    find_ambiguous_id_column,
    find_id_column,
    has_digit,
    is_id_name,
)
from cranfield.formats.tables import ParsedTable, get_column_names, parse_table
from cranfield.formats.topics.queries import find_query_column, read_query_table
from cranfield.formats.topics.query_tables import read_distinct_query_rows
from cranfield.formats.topics.topic import (
    FIELD_ALIASES,
    KNOWN_FIELD_NAMES,
    SPECIFIC_ID_NAMES,
    TEXT_FIELDS,
    RawTopicRecord,
    build_topic_field,
    split_language,
)

ID_THEN_TEXT = re.compile(r"\s*<?(#?[\w./-]{0,99}\d[\w./-]{0,99}+)(?:[:>]|  *+(?![\t,;|]))(.*)")
HASHTAG_THEN_TEXT = re.compile(r"\s*#+[^\s#:]++[: ]\s*\S")
# Below this size, parsing every row is faster than importing Polars.
MIN_PREFILTERED_CHARACTERS = 2**18
PRIORITY = re.compile(r"[1-4]:")
DOCUMENT_WORDS = ("doc", "document", "passage", "product", "corpus", "user", "author")


class _KnownColumnNames:
    def __contains__(self, name: object) -> bool:
        return split_language(str(name))[0] in KNOWN_FIELD_NAMES


def read_tabular_topic_records(
    content: str | list[list[Row]], report: Report
) -> Iterator[RawTopicRecord]:
    table_report = Report(report.file)
    query_rows = (
        isinstance(content, str)
        and len(content) > MIN_PREFILTERED_CHARACTERS
        and read_distinct_query_rows(content, _KnownColumnNames())
    )
    table = parse_table([query_rows] if query_rows else content, _KnownColumnNames(), table_report)
    # Numbered lines under a header are a list inside a quoted cell.
    numbered_table = (
        isinstance(content, str) and not table.header and _parse_numbered_lines(content, report)
    )
    if not numbered_table:
        report.problems += table_report.problems
    table = numbered_table or replace(table, report=report)
    if query_column := find_query_column(table.header or []):
        yield from read_query_table(table, query_column)
        return
    table.rows = [row for row in table.rows if not _is_comment(row, table.header)]
    if table.header is None:
        _assign_positional_header(table)
    elif not numbered_table:
        header, early_rows = _locate_header(content)
        if header:
            check_rows_above_header(header, early_rows, report)
        _resolve_id_column(table, table.header, header.line if header else None)
    if isinstance(content, str):
        _join_split_queries(table, content.split("\n"))
    for line, cells in table.iterate_records():
        yield RawTopicRecord(
            line, [build_topic_field(name, cell) for name, cell in cells.items() if cell]
        )


def _is_comment(row: Row, header: list[str] | None) -> bool:
    """Return whether `row` is a comment. One that has the shape of data is not."""
    first = row.cells[0]
    if not first.startswith(("#", "```")):
        return False
    words = first.lstrip("#").split()
    if not any(row.cells[1:]):
        # "#7" before an empty cell is a topic that has no text.
        return len(row.cells) == 1 or len(first.split()) > 1 or not has_digit(first)
    if not re.match(r"#+\s|```", first):
        return False
    if header and header[0] not in FIELD_ALIASES["id"] and len(row.cells) == len(header):
        return False
    return len(words) != 1 or not (has_digit(first) or is_id_name(words[0]))


def _parse_numbered_lines(text: str, report: Report) -> ParsedTable | None:
    """Parse lines that start with `701:`, `701 ` (TREC query logs) or `<701>` (Genomics).

    Return None unless most lines of `text` do.
    """
    lines = [
        (line_number, line) for line_number, line in enumerate(text.split("\n"), 1) if line.strip()
    ]
    lines = [
        (line_number, line) for line_number, line in lines if not re.match(r"\s*#+(\s|$)", line)
    ]
    matches = [ID_THEN_TEXT.match(line) for _, line in lines]
    unmatched = [
        numbered_line for numbered_line, match in zip(lines, matches, strict=True) if not match
    ]
    hashtag_lines = [
        line_number
        for line_number, line in unmatched
        if HASHTAG_THEN_TEXT.match(line) and "\t" not in line
    ]
    other_count = len(lines) - len(hashtag_lines)
    if other_count and sum(map(bool, matches)) * 2 <= other_count:
        return None
    for line_number in hashtag_lines:
        reason = "starts with #, and could be either a topic or a comment"
        remedy = "Put a tab after a topic's id, or a space after a comment's #."
        report.error("ambiguous comment", reason, remedy, line_number)
    rows = [
        Row(line_number, [match[1], match[2].strip()] if match else line.strip().split("\t", 1))
        for (line_number, line), match in zip(lines, matches, strict=True)
    ]
    if len(rows) > 1 and all(PRIORITY.match(row.cells[-1]) for row in rows):  # Million Query 2009
        rows = [Row(line, [cells[0], *cells[-1].split(":", 1)]) for line, cells in rows]
        return ParsedTable(["id", "priority", "title"], rows, report)
    return ParsedTable(None, rows, report)


def _locate_header(content: str | list[list[Row]]) -> tuple[Row | None, list[Row]]:
    """Return the header row that `parse_table` selects, and the first rows of its sheet."""
    if isinstance(content, str):
        dialect = detect_dialect(content, _KnownColumnNames(), is_complete=True)
        content = [
            list(islice(dialect.rows(iterate_lines(content), Report("")), HEADER_SEARCH_ROWS))
        ]
    sheet = max(content, key=lambda rows: find_header_row(rows, _KnownColumnNames())[0])
    return find_header_row(sheet, _KnownColumnNames())[1], sheet[:HEADER_SEARCH_ROWS]


def _resolve_id_column(table: ParsedTable, header: list[str], line: int | None) -> None:
    """Raise InputError unless the header says which column holds the ids."""
    file = table.report.file
    id_column = find_id_column(header, FIELD_ALIASES["id"], DOCUMENT_WORDS)
    # "topic" and "query" name an id in some files and a text in others.
    if id_column in FIELD_ALIASES["title"]:
        id_names = set(FIELD_ALIASES["id"]) - set(FIELD_ALIASES["title"])
        id_column = find_id_column(header, id_names, DOCUMENT_WORDS) or id_column
    if id_column is None:
        raise build_missing_id_error(header, file, line)
    if id_column not in FIELD_ALIASES["id"]:
        header[header.index(id_column)] = "id"
        return
    records = [dict(zip(header, row.cells, strict=False)) for row in table.rows]
    if other_name := find_ambiguous_id_column(records, SPECIFIC_ID_NAMES, is_unique=False):
        raise build_ambiguous_id_error(other_name, file, line)


def _assign_positional_header(table: ParsedTable) -> None:
    """Set `table.header` from a detected header, or to id, title, description and narrative."""
    rows = table.rows
    widths = Counter(len(row.cells) for row in rows)
    modal_width = max(widths, key=widths.__getitem__, default=2)
    start = next((index for index, row in enumerate(rows) if not _is_heading(row, modal_width)), 0)
    for row in rows[:start]:
        reason = f'"{" ".join(row.cells).strip()[:60]}" was taken for a heading'
        table.report.warn("heading", reason, "If it is a topic, start it with its id.", row.line)
    table.rows = rows = rows[start:]
    if (
        rows
        and any(rows[0].cells[1:])
        and detect_header(rows[0], rows[1:HEADER_SEARCH_ROWS], table.report)
    ):
        table.header, table.rows = get_column_names(rows[0]), rows[1:]
        if not any(name in _KnownColumnNames() for name in table.header):
            expected_names = "id and title, and optionally description and narrative"
            raise build_unknown_header_error(rows[0], table.report.file, expected_names)
        _resolve_id_column(table, table.header, rows[0].line)
        return
    if all(len(cells) > 2 and not cells[-1] for _line, cells in rows):  # a separator ends each row
        rows = [Row(line, cells[:-1]) for line, cells in rows]
    widths = Counter(len(row.cells) for row in rows)
    # A row with more cells than the mode was split at a separator in its text.
    width = max(widths, key=lambda count: (widths[count], -count), default=2)
    names = ["id", *TEXT_FIELDS, *(f"column_{index}" for index in range(5, width + 1))]
    table.header = names[: max(width, 2)]


def _is_heading(row: Row, modal_width: int) -> bool:
    """Return whether `row` is a heading: one cell, or a phrase that was split at a separator."""
    words = row.cells[0].split() or [""]
    is_phrase = len(words) > 1 and len(row.cells) != modal_width
    return (is_phrase or not any(row.cells[1:])) and not has_digit(words[0])


def _join_split_queries(table: ParsedTable, lines: list[str]) -> None:
    """In a two-column TSV table, merge any further cells of a row into its text."""
    if len(header := table.header or []) != 2 or header[0] not in FIELD_ALIASES["id"]:
        return
    for index, (line, cells) in enumerate(table.rows):
        if any(cells[2:]) and lines[line - 1].count("\t") == len(cells) - 1:
            table.rows[index] = Row(line, [cells[0], "\t".join(cells[1:]).strip()])
            remedy = "If the tab starts another column, name all columns in a header."
            reason = f"a tab was read as a part of the text of topic {cells[0][:60]}"
            table.report.warn("tab in text", reason, remedy, line)
