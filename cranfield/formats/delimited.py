"""CSV and TSV parsing: detection of the separator, the quoting mode and the header row."""

import csv
import re
import sys
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from cranfield.diagnostics import InputError, Report, build_input_error
from cranfield.formats.streams import build_record_size_error

SEPARATORS = "\t,;|"
HEADER_SEARCH_ROWS = 30
QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]++|"")*+)(?:"(?![^\t\n])|\Z)')
# A writer that quotes the header's first name quotes every cell that needs it.
QUOTED_NAME = re.compile(r'"[^"]*"[\t,;|]')
NEEDS_QUOTES = re.compile(r'["\t\n,]')
# Each cell takes memory, however short it is. A spreadsheet has at most 16,384 columns.
MAX_SEPARATORS_PER_ROW = 1_000_000
SAMPLE_CHARACTERS = 2**22
MAX_INSPECTED_LINES = 1000
MAX_INSPECTED_COLUMNS = 50
CODE_FENCE = re.compile(r"```+[\w-]*\s*")
STRAY_QUOTE_REMEDY = (
    "If the quotes are text, put each such cell in quotes and double the quotes inside it. "
    "If the lines are one cell, put the first column name of the header in quotes."
)

csv.field_size_limit(2**31 - 1)  # the readers enforce their own size limits


class Row(NamedTuple):
    line: int
    cells: list[str]


def iterate_lines(text: str) -> Iterator[str]:
    """Yield the items of `text.split("\\n")` without holding them all."""
    start = 0
    while (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def normalize_column_name(cell: str) -> str:
    """Return `cell` in lower case with `_` between its words: `topic_id` for "Topic ID:"."""
    return "_".join(re.findall(r"[^\W_]+", cell.casefold())) or cell.strip()


def find_header_row(rows: Iterable[Row], columns: Container[str]) -> tuple[int, Row | None]:
    """Return the number of known names in the header row, and that row; or `(0, None)`.

    The header is the row, among the first HEADER_SEARCH_ROWS, with the most names in `columns`.
    """
    best: tuple[int, Row | None] = (0, None)
    first_rows = list(islice(rows, HEADER_SEARCH_ROWS))
    has_multiple_columns = any(sum(map(bool, row.cells)) > 1 for row in first_rows)
    follows_data = False
    for row in first_rows:
        cells = [cell for cell in row.cells if cell.strip()]
        known_name_count = sum(
            len(cell) < 50 and normalize_column_name(cell) in columns for cell in cells
        )
        if has_multiple_columns and len(cells) == 1:
            continue
        # A data row may contain a known name too, as a query or a team's name.
        has_digits = [bool(re.search(r"\d", cell)) for cell in cells]
        is_plausible = (
            not any(has_digits[:1])
            if known_name_count > 1
            else not (follows_data or any(has_digits))
        )
        if is_plausible and known_name_count > best[0]:
            best = (known_name_count, row)
        follows_data = True
    return best


class SpanKind(Enum):
    """The interpretation of a record that spans several lines.

    It has either a quoted cell with line breaks, or two literal quotes (`"oak` and `12 inch"`) with
    complete rows between them. Both parse, so the contents of the lines decide.
    """

    CELL = auto()
    AMBIGUOUS = auto()
    ROWS = auto()


def _classify_span(
    lines: Sequence[str], separator: str, column_counts: Collection[int]
) -> SpanKind:
    """Return whether the physical `lines` of one record are a multi-line cell or separate rows.

    They are rows if most have one of `column_counts`, and one column has similar ids on all of
    them. With only a part of that evidence, the result is AMBIGUOUS.
    """
    lines = [line for line in lines[:MAX_INSPECTED_LINES] if line.strip()]
    if not any(separator in line for line in lines[1:]):
        return SpanKind.CELL
    rows = [line.split(separator) for line in lines]
    is_tsv = separator == "\t"
    # The text of an unquoted TSV row may contain further tabs.
    full_row_count = sum(
        len(row) >= max(2, min(column_counts)) if is_tsv else len(row) in column_counts
        for row in rows
    )
    has_full_rows = full_row_count * 2 > len(rows)
    if not (has_full_rows or is_tsv):
        return SpanKind.CELL
    columns = [
        [_get_id_shape(row[index]) if index < len(row) else None for row in rows]
        for index in range(min(len(rows[0]), MAX_INSPECTED_COLUMNS))
    ]
    # Commas are common in prose and tabs are not, so TSV needs only half of the ids to be similar.
    required_count = (len(rows) - 1) / (2 if is_tsv else 1)
    has_similar_ids = any(
        first is not None and others.count(first) >= required_count for first, *others in columns
    )
    if has_full_rows and has_similar_ids and not _has_cell_syntax(lines, separator):
        return SpanKind.ROWS
    is_ambiguous = (has_full_rows or has_similar_ids) if is_tsv else any(map(all, columns))
    return SpanKind.AMBIGUOUS if is_ambiguous else SpanKind.CELL


def _get_id_shape(cell: str) -> str | None:
    """Return the character class of `cell`, or None if it is not one word without quotes."""
    if len(cell.split(maxsplit=1)) != 1 or '"' in cell:
        return None
    if re.search(r"\d", cell):
        return "alphanumeric" if re.search(r"[^\W\d]", cell) else "numeric"
    return "capitalized" if cell.lstrip()[0].isupper() else "word"


def _has_cell_syntax(lines: Sequence[str], separator: str) -> bool:
    """Return whether `lines` have an escaped quote, or use the separator as punctuation."""
    if any('""' in line for line in lines):
        return True
    punctuation = re.compile(rf"{re.escape(separator)} |\d,\d{{3}} ")
    return (
        separator != "\t"
        and not punctuation.search(lines[0].partition('"')[0])
        and all(map(punctuation.search, lines[1:]))
    )


@dataclass(frozen=True)
class Dialect:
    """A separator and a quoting mode.

    `stray_quote_line` is the line of a quote that was taken as text because rows follow it.
    """

    separator: str
    quoted: bool
    stray_quote_line: int | None = None

    def rows(self, lines: Iterable[str], report: Report, limit: int = sys.maxsize) -> Iterator[Row]:
        """Yield the rows of `lines`, except empty ones and Markdown code fences.

        Invalid quoting is an error in `report`. Raises InputError if a row has too many separators
        or a quoted row is larger than `limit` bytes.
        """
        if self.quoted:
            return self._parse_quoted_rows(lines, report, limit)
        return self._split_rows(lines, report)

    def _split_rows(self, lines: Iterable[str], report: Report) -> Iterator[Row]:
        if self.stray_quote_line:
            reason = "a quote was read as text, because the lines after it look like rows"
            report.warn("stray quote", reason, STRAY_QUOTE_REMEDY, self.stray_quote_line)
        for line_number, line in enumerate(lines, 1):
            if len(line) > MAX_SEPARATORS_PER_ROW < line.count(self.separator):
                raise _build_width_error(report, line_number)
            if line.strip() and not (line[0] == "`" and CODE_FENCE.fullmatch(line)):
                yield Row(line_number, line.split(self.separator))

    def _parse_quoted_rows(self, lines: Iterable[str], report: Report, limit: int) -> Iterator[Row]:
        start_line, byte_count, separator_count = 1, 0, 0
        record_lines: list[str] = []

        def iterate_checked_lines() -> Iterator[str]:
            nonlocal byte_count, separator_count
            for line in lines:
                byte_count += len(line.encode())
                separator_count += line.count(self.separator)
                if byte_count > limit:
                    raise build_record_size_error(report, limit, start_line)
                if separator_count > MAX_SEPARATORS_PER_ROW:
                    raise _build_width_error(report, start_line)
                if len(record_lines) < MAX_INSPECTED_LINES:
                    record_lines.append(line)
                yield line + "\n"

        reader = csv.reader(
            iterate_checked_lines(),
            delimiter=self.separator,
            strict=True,
            skipinitialspace=self.separator != "\t",
        )
        column_count, has_quoted_header = 0, False
        try:
            for cells in reader:
                kind = SpanKind.CELL
                if len(record_lines) > 1 and not has_quoted_header:
                    column_counts = {len(cells), column_count or len(cells)}
                    kind = _classify_span(record_lines, self.separator, column_counts)
                    _report_span(kind, start_line, reader.line_num, report)
                if not column_count and len(cells) > 1:
                    column_count = len(cells)
                    has_quoted_header = QUOTED_NAME.match(record_lines[0]) is not None
                is_fence = len(cells) == 1 and CODE_FENCE.fullmatch(record_lines[0])
                if kind is not SpanKind.ROWS and not is_fence and any(map(str.strip, cells)):
                    yield Row(start_line, cells)
                start_line, byte_count, separator_count = reader.line_num + 1, 0, 0
                record_lines.clear()
        except csv.Error as error:
            reason = f"this row's quotes are broken ({error})"
            remedy = "Put the whole cell in quotes, and double the quotes inside it."
            report.error("bad quotes", reason, remedy, start_line)


def _report_span(kind: SpanKind, start_line: int, end_line: int, report: Report) -> None:
    reason = f"a quote opens here and closes on line {end_line}"
    if kind is SpanKind.ROWS:
        reason += ", but the lines between look like rows"
        report.error("bad quotes", reason, STRAY_QUOTE_REMEDY, start_line)
    elif kind is SpanKind.AMBIGUOUS:
        reason += "; the lines between could be rows, but were read as one cell"
        report.warn("multi-line cell", reason, STRAY_QUOTE_REMEDY, start_line)


def _build_width_error(report: Report, line: int) -> InputError:
    reason = f"the row has more than {MAX_SEPARATORS_PER_ROW:,} separators"
    return build_input_error(
        report.file, "too large", reason, "Put each record on its own line.", line
    )


def detect_dialect(sample: str, columns: Container[str], is_complete: bool) -> Dialect:
    """Return the dialect under which `sample` has a header, or else rows of equal width.

    `columns` has the known column names. `is_complete` says whether `sample` is the entire file.
    """
    if len(sample) > SAMPLE_CHARACTERS:
        sample, is_complete = sample[:SAMPLE_CHARACTERS], False
    lines = [line[: MAX_SEPARATORS_PER_ROW // 10] for line in sample.split("\n", 1000)[:1000]]

    def score_dialect(dialect: Dialect) -> tuple[int, bool, int, int]:
        rows = list(islice(dialect.rows(lines, Report("")), 200))
        split_rows = [row.cells for row in rows if len(row.cells) > 1]
        known_name_count, header = find_header_row(rows, columns)
        # An id is one word. With the wrong separator, the first cell seldom is.
        single_word_id_count = sum(len(cells[0].split()) == 1 for cells in split_rows)
        return (
            known_name_count if header and len(header.cells) > 1 else 0,
            dialect.separator == "\t" and len(split_rows) * 2 > len(rows),
            single_word_id_count,
            _count_rows_of_modal_width(split_rows),
        )

    tab_dialect = _find_tab_dialect(sample, is_complete, columns)
    return max(
        [tab_dialect, *(Dialect(separator, True) for separator in SEPARATORS[1:])],
        key=score_dialect,
    )


def _count_rows_of_modal_width(rows: Sequence[list[str]]) -> int:
    widths = [len(cells) for cells in rows]
    return max(map(widths.count, widths), default=0)


def _find_tab_dialect(sample: str, is_complete: bool, columns: Container[str]) -> Dialect:
    """Return the TSV dialect of `sample`.

    Spreadsheets and pandas quote cells in TSV. In most other TSV files, a quote is literal text.
    """
    unquoted = Dialect("\t", quoted=False)
    if '"' not in sample or '"' in QUOTED_CELL.sub("", sample):
        return unquoted
    first_lines = islice(iterate_lines(sample), HEADER_SEARCH_ROWS)
    first_rows = [Row(0, line.split("\t", 1000)) for line in first_lines]
    header = find_header_row(first_rows, columns)[1]
    needs_quotes = has_quoting_evidence = False
    stray_quote_line = None
    for match in QUOTED_CELL.finditer(sample):
        cell, start = match[1], match.start()
        if is_complete and match.end(1) == len(sample):
            return unquoted
        if header is None and re.search(r"\n\S+\t", cell):
            return unquoted
        if "\n" in cell and _classify_tab_span(match, header) is SpanKind.ROWS:
            stray_quote_line = stray_quote_line or sample.count("\n", 0, start) + 1
        elif "\n" in cell or '""' in cell or start == 0:
            has_quoting_evidence = True
        needs_quotes |= bool(NEEDS_QUOTES.search(cell)) or start == 0 or sample[start - 1] == "\n"
    if stray_quote_line and not has_quoting_evidence:
        return Dialect("\t", quoted=False, stray_quote_line=stray_quote_line)
    return Dialect("\t", needs_quotes)


def _classify_tab_span(quoted_cell: re.Match[str], header: Row | None) -> SpanKind:
    """Classify the physical lines that the match of QUOTED_CELL spans."""
    sample = quoted_cell.string
    line_end = sample.find("\n", quoted_cell.end())
    before = sample[sample.rfind("\n", 0, quoted_cell.start()) + 1 : quoted_cell.start()]
    after = sample[quoted_cell.end() : line_end if line_end >= 0 else None]
    cell_count = before.count("\t") + after.count("\t") + 1
    column_counts = {cell_count, len(header.cells) if header else cell_count}
    return _classify_span((before + quoted_cell[0] + after).split("\n"), "\t", column_counts)
