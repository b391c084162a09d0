"""Detecting a file's delimiter, header and column roles from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.blocks import Block
from cranfield.formats.column_evidence import (
    ITERATION,
    describe_four_column_mismatch,
    describe_three_column_mismatch,
    find_empty_cell,
    has_iteration_column,
    is_generated_header,
    is_implausible_grade,
)
from cranfield.formats.column_roles import ColumnFormat, ColumnRoles
from cranfield.formats.query_ids import is_query_column
from cranfield.formats.row_diagnostics import DiagnosticTemplate, format_excerpt

WHITESPACE = " \t\v\f"
DELIMITERS = ";,|"
SAMPLE_LINES = 20
SAMPLE_BYTES = 4096
COMMENT = r'^[ \t\v\f]*"?#'
# No whitespace follows the `#`, so it may be the first character of an id.
UNSPACED_COMMENT = COMMENT + r"#*[^\s#]"
# NTCIR's description of a run, Excel's delimiter hint, a Markdown fence, or an empty row.
IGNORED_LINE = r'^(?:<SYSDESC>|sep=.$|[ \t]*```[A-Za-z]*[ \t]*$|[ \t\v\f,;|"\x1a]*$)'
NO_CONTENT = f"{COMMENT}|{IGNORED_LINE}"
CONTENT_LINE = re.compile(f"^(?!{NO_CONTENT}).+".encode(), re.MULTILINE)
UNSPACED_COMMENT_LINE = re.compile(f"{UNSPACED_COMMENT}.*".encode(), re.MULTILINE)
NUMBER = re.compile(r"[-+−L]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")

COMMENTED_DATA = DiagnosticTemplate(
    "commented data",
    "error",
    "the line starts with {first_field}, like a comment, but has the columns of a data line",
    "If it is data, use an id that does not start with #. If it is a comment, put a blank after #.",
)


@dataclass(frozen=True)
class ColumnLayout:
    """How to split a file into columns.

    `delimiter` is None if any whitespace separates fields. `offset` is the byte offset of the first
    row in its block. `has_iterations` says that the second field of the first rows is 0 or Q0.
    """

    delimiter: str | None
    quoted: bool
    roles: ColumnRoles
    has_header: bool
    offset: int
    has_iterations: bool = False
    # Whether the topic column holds each query's text in place of an id.
    has_query_texts: bool = False


@dataclass(frozen=True)
class _Sample:
    """A block's first content lines. `rows` has their non-empty fields."""

    file: str
    block: Block
    matches: list[re.Match[bytes]]
    lines: list[str]
    rows: list[list[str]]

    def get_line_number(self, index: int) -> int:
        return self.block.first_line + self.block.data.count(b"\n", 0, self.matches[index].start())

    def iterate_rows(self, start_index: int, delimiter: str | None) -> Iterator[list[str]]:
        """Yield the non-empty fields of each line of the whole block, from line `start_index`."""
        for match in CONTENT_LINE.finditer(self.block.data, self.matches[start_index].start()):
            yield list(filter(None, _split_fields(_decode_line(match[0]), delimiter)))

    def find_gaps(self) -> list[bool]:
        """Return, for each line but the last, whether a line without content follows it."""
        data = self.block.data
        return [
            data.count(b"\n", match.end(), next_match.start()) > 1
            for match, next_match in pairwise(self.matches)
        ]


def find_layout(block: Block, column_format: ColumnFormat, report: Report) -> ColumnLayout | None:
    """Return None if `block` has no content. Raises InputError if the columns are ambiguous."""
    matches = list(islice(CONTENT_LINE.finditer(block.data), SAMPLE_LINES))
    if not matches:
        _reject_commented_data(block, column_format, report.file)
        return None
    lines = [_decode_line(match[0]) for match in matches]
    delimiter = _find_delimiter(column_format, lines)
    quoted = delimiter is not None or all(re.match(r'\s*"|\S+\s+"Q0"', line) for line in lines[-2:])
    rows = [[field for field in _split_fields(line, delimiter) if field] for line in lines]
    sample = _Sample(report.file, block, matches, lines, rows)
    layout = ColumnLayout(
        delimiter, quoted, _select_column_order(column_format, rows), has_header=False, offset=0
    )

    if header := _find_header(column_format, sample, layout):
        skipped_count, layout = header
    else:
        _reject_partial_header(column_format, sample, layout)
        skipped_count = _count_preamble_lines(rows, sample.find_gaps(), layout.roles)
        if named_layout := _find_commented_header(column_format, sample, layout):
            return named_layout
        _reject_empty_cells(column_format, sample, skipped_count, layout)
        _reject_unknown_header(column_format, sample, skipped_count, layout)
        _reject_mismatched_columns(column_format, sample, skipped_count, layout)
        # The comments above the first row go to the splitter, which checks them for data.
        start = matches[skipped_count - 1].end() if skipped_count else 0
        end = matches[skipped_count].start()
        comment = UNSPACED_COMMENT_LINE.search(block.data, start, end)
        layout = replace(layout, offset=comment.start() if comment else end)
    for index in range(skipped_count):
        reason = f"'{format_excerpt(lines[index])}' was skipped as a title or a header"
        line = sample.get_line_number(index)
        report.warn("skipped line", reason, "If it is data, correct it.", line)
    data_rows = rows[skipped_count + layout.has_header :]
    return replace(layout, has_iterations=bool(data_rows) and has_iteration_column(data_rows))


def find_value_index(roles: ColumnRoles) -> int | None:
    """Return the index of the numeric column that every data row has."""
    value_roles = ("score", "value", "grade", "rank")
    return next((roles.index(role) for role in value_roles if role in roles), None)


def _decode_line(line: bytes) -> str:
    return line[:SAMPLE_BYTES].decode(errors="replace")


def _reject_commented_data(block: Block, column_format: ColumnFormat, file: str) -> None:
    """Raise InputError if a block that holds only comments starts with commented data."""
    for match in islice(UNSPACED_COMMENT_LINE.finditer(block.data), SAMPLE_LINES):
        line = _decode_line(match[0])
        row = _split_fields(line, _find_delimiter(column_format, [line]))
        if any(
            len(row) == len(roles) and _has_value(row, roles)
            for roles in column_format.column_orders
        ):
            reason = COMMENTED_DATA.reason.format(first_field=format_excerpt(row[0]))
            line_number = block.first_line + block.data.count(b"\n", 0, match.start())
            raise build_input_error(
                file, COMMENTED_DATA.kind, reason, COMMENTED_DATA.remedy, line_number
            )


def _find_delimiter(column_format: ColumnFormat, lines: list[str]) -> str | None:
    min_width = min(map(len, column_format.column_orders))
    for delimiter in DELIMITERS:
        if _is_delimiter(delimiter, lines, min_width):
            return delimiter
    # Ids with spaces hide the delimiter. Finding it lets the error name the id.
    whitespace_rows = [_split_fields(line, None) for line in lines]
    if has_iteration_column(whitespace_rows[len(lines) // 2 :]):
        return None
    for delimiter in "\t" + DELIMITERS:
        rows = [_split_fields(line, delimiter) for line in lines]
        if delimiter != "\t" and any(_count_roles(column_format, row) > 1 for row in rows[:3]):
            return delimiter
        later_rows = rows[len(rows) // 2 :]
        if any(" " in field for row in rows for field in row) and any(
            all(len(row) == len(roles) and _has_value(row, roles) for row in later_rows)
            for roles in column_format.column_orders
        ):
            return delimiter
    return None


def _count_roles(column_format: ColumnFormat, header: list[str]) -> int:
    """Count the columns with a known name. The tag's names are too common in titles to count."""
    return len(set(column_format.match_roles(header)) - {None, "tag"})


def _list_header_delimiters(lines: list[str], layout: ColumnLayout) -> list[str | None]:
    # Under a header with tabs, a name or a column that is not read may contain spaces.
    is_tabbed = all("\t" in line and " \t" not in line for line in lines)
    return ["\t", None] if is_tabbed and not layout.delimiter else [layout.delimiter]


def _find_header(
    column_format: ColumnFormat, sample: _Sample, layout: ColumnLayout
) -> tuple[int, ColumnLayout] | None:
    """Return the index of a line that names all required columns, and the layout under it."""
    for index, row in enumerate(sample.rows):
        if _has_value(row, layout.roles) and _has_topic_id_prefix(row, sample.rows[index + 1 :]):
            break
        for delimiter in _list_header_delimiters(sample.lines[index:], layout):
            header = _split_fields(sample.lines[index], delimiter)
            if not column_format.find_missing_roles(header):
                roles = column_format.require_roles(
                    header,
                    sample.file,
                    sample.get_line_number(index),
                    [_split_fields(line, delimiter) for line in sample.lines[index + 1 :]],
                )
            elif _is_trec_header(column_format, header, sample.rows[index + 1 :]):
                roles = column_format.column_orders[0]
            else:
                continue
            offset = sample.matches[index].end() + 1
            return index, ColumnLayout(
                delimiter,
                layout.quoted or bool(delimiter),
                roles,
                True,
                offset,
                has_query_texts="topic" in roles and is_query_column(header[roles.index("topic")]),
            )
    return None


def _is_trec_header(column_format: ColumnFormat, header: list[str], rows: list[list[str]]) -> bool:
    """Return whether `rows` are TREC lines and the known names in `header` are in TREC's order."""
    roles = column_format.column_orders[0]
    return (
        {len(header), *map(len, rows[:1])} == {len(roles)}
        and bool(rows)
        and has_iteration_column(rows)
        and _count_roles(column_format, header) > 1
        and not _has_value(header, roles)
        and _matches_column_order(column_format, header, roles)
    )


def _matches_column_order(
    column_format: ColumnFormat, header: list[str], roles: ColumnRoles
) -> bool:
    """Return whether each known name in `header` is at the index of its role in `roles`."""
    return len(header) == len(roles) and all(
        role in (None, expected)
        for role, expected in zip(column_format.match_roles(header), roles, strict=True)
    )


def _reject_partial_header(
    column_format: ColumnFormat, sample: _Sample, layout: ColumnLayout
) -> None:
    """Raise InputError for a header that names some of the required columns."""
    rows, gaps = sample.rows, sample.find_gaps()
    for index in range(min(_find_first_data_row(rows, layout.roles) + 1, len(gaps))):
        if _has_topic_id_prefix(rows[index], rows[index + 1 :]):
            continue
        for delimiter in _list_header_delimiters(sample.lines[index:], layout):
            header, next_row = (
                _split_fields(line, delimiter) for line in sample.lines[index : index + 2]
            )
            role_count, has_row_width = (
                _count_roles(column_format, header),
                len(header) == len(next_row),
            )
            if role_count > 1:
                is_header = has_row_width or not gaps[index]
            else:
                is_data = (
                    _has_value(header, layout.roles) and not column_format.match_roles(header)[0]
                )
                is_header = role_count == 1 and has_row_width and not gaps[index] and not is_data
            if is_header:
                column_format.require_roles(header, sample.file, sample.get_line_number(index))


def _find_commented_header(
    column_format: ColumnFormat, sample: _Sample, layout: ColumnLayout
) -> ColumnLayout | None:
    """Return the layout under a header such as `# docno qid score`, as NumPy writes it."""
    start = sample.matches[0].start()
    preceding_text = sample.block.data[max(0, start - SAMPLE_BYTES) : start].removesuffix(b"\n")
    comment = _decode_line(preceding_text.rpartition(b"\n")[2])
    if not re.match(COMMENT, comment):
        return None
    for delimiter in _list_header_delimiters([comment, *sample.lines], layout):
        width = len(_split_fields(sample.lines[0], delimiter))
        # A lone `#` may also be the name of a column of row numbers.
        for header in (
            _split_fields(comment.lstrip("# "), delimiter),
            _split_fields(comment, delimiter),
        ):
            if len(header) != width or _count_roles(column_format, header) < 2:
                continue
            if _matches_column_order(column_format, header, layout.roles):
                return None
            # A sentence about the file can hold two such names by chance.
            if delimiter or not column_format.find_missing_roles(header):
                rows = [_split_fields(line, delimiter) for line in sample.lines]
                roles = column_format.require_roles(
                    header, sample.file, sample.get_line_number(0) - 1, rows
                )
                return ColumnLayout(delimiter, layout.quoted or bool(delimiter), roles, True, start)
    return None


def _reject_empty_cells(
    column_format: ColumnFormat, sample: _Sample, skipped_count: int, layout: ColumnLayout
) -> None:
    """Raise InputError if `layout.roles` fits only because empty cells were not counted."""
    lines = sample.lines[skipped_count:]
    cell_rows = [_split_fields(line, layout.delimiter or "\t") for line in lines]
    all_rows = sample.iterate_rows(skipped_count, layout.delimiter)
    if empty_cell := find_empty_cell(column_format, layout.roles, cell_rows, all_rows):
        index, role = empty_cell
        reason = f"the line has {len(cell_rows[0])} cells, and the one for the {role} is empty"
        remedy = f"Fill it in, or remove the extra delimiters. {column_format.remedy}"
        line = sample.get_line_number(skipped_count + index)
        raise build_input_error(sample.file, "empty cell", reason, remedy, line)


def _reject_unknown_header(
    column_format: ColumnFormat, sample: _Sample, skipped_count: int, layout: ColumnLayout
) -> None:
    """Raise InputError for an unknown header, unless the rows confirm `layout.roles`."""
    roles, rows, index = layout.roles, sample.rows[skipped_count:], skipped_count - 1
    first_cell, *other_cells = _split_fields(sample.lines[0], layout.delimiter or "\t")
    if not first_cell and is_generated_header(other_cells) and len(rows[-1]) > len(other_cells):
        index = 0  # A data frame was saved with its index.
    elif not skipped_count or len(sample.rows[index]) != len(roles):
        return
    elif len(roles) > 3:
        has_iterations = all(ITERATION.fullmatch("".join(row[1:2])) for row in rows)
        # Above an empty row, it is a title that happens to have one word for each column.
        if has_iteration_column(rows) or (has_iterations and sample.find_gaps()[index]):
            return
    elif "grade" not in roles or not any(is_implausible_grade("".join(row[2:3])) for row in rows):
        return
    reason = f"the header '{format_excerpt(sample.lines[index])}' has no known column name"
    remedy = f"Name the columns {column_format.describe_required_roles()}."
    raise build_input_error(
        sample.file, "unknown format", reason, remedy, sample.get_line_number(index)
    )


def _reject_mismatched_columns(
    column_format: ColumnFormat, sample: _Sample, skipped_count: int, layout: ColumnLayout
) -> None:
    """Raise InputError if the rows contradict `layout.roles`, chosen by column count."""
    roles, rows = layout.roles, sample.rows[skipped_count:]
    all_rows = sample.iterate_rows(skipped_count, layout.delimiter)
    reason = None
    if all("".join(row[1:2]).startswith("qid:") for row in rows):
        reason = "looks like a learning-to-rank file (grade qid:N features), which is not read"
    elif "grade" in roles and all(len(row) == 6 and row[1] == "Q0" for row in rows):
        reason = "looks like a run, not qrels"
    elif any(len(row) != len(roles) for row in rows) or has_iteration_column(rows):
        return
    elif len(roles) == 3:
        reason = describe_three_column_mismatch(rows, all_rows)
    elif len(roles) == 4:
        reason = describe_four_column_mismatch(rows, all_rows)
    if reason:
        line = sample.get_line_number(skipped_count)
        raise build_input_error(sample.file, "unknown format", reason, column_format.remedy, line)


def _find_first_data_row(rows: list[list[str]], roles: ColumnRoles) -> int:
    return next((index for index, row in enumerate(rows) if _has_value(row, roles)), 0)


def _count_preamble_lines(rows: list[list[str]], gaps: list[bool], roles: ColumnRoles) -> int:
    """Count the leading rows that are an unknown header, or a title followed by an empty row."""
    if _has_numeric_header(rows):
        return 1
    first_data_index = _find_first_data_row(rows, roles)
    if first_data_index == 1 and len(rows[0]) == len(roles) and is_generated_header(rows[0]):
        return 1
    if not first_data_index or any(
        _has_topic_id_prefix(row, rows[first_data_index:]) for row in rows[:first_data_index]
    ):
        return 0
    preceding_text = "".join(rows[first_data_index - 1]).upper().replace("Q0", "")
    is_header = len(rows[first_data_index - 1]) == len(roles) and not re.search(
        r"\d", preceding_text
    )
    return (
        first_data_index
        if is_header or (gaps[first_data_index - 1] and "Q0" not in rows[first_data_index - 1])
        else 0
    )


def _has_numeric_header(rows: list[list[str]]) -> bool:
    """Return whether the first row is 0, 1, 2, ..., as pandas writes for unnamed columns."""
    header, *following_rows = rows
    if not following_rows or header != [str(index) for index in range(len(header))]:
        return False
    if len(header) == 3:
        return not any("".join(row[1:2]).isdecimal() for row in following_rows)
    return len(header) > 3 and has_iteration_column(following_rows)


def _has_value(row: list[str], roles: ColumnRoles) -> bool:
    index = find_value_index(roles)
    return index is not None and len(row) >= len(roles) and bool(NUMBER.fullmatch(row[index]))


def _has_topic_id_prefix(row: list[str], following_rows: list[list[str]]) -> bool:
    """Return whether `row[0]` is like a topic id: it has a digit, or starts a following row."""
    return bool(row and re.search(r"\d", row[0])) or any(
        row[:1] == next_row[:1] for next_row in following_rows
    )


def _split_fields(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [field.strip('"') for field in re.findall(f"[^{WHITESPACE}]+", line)]
    (fields,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [field.strip() for field in fields]


def _is_delimiter(delimiter: str, lines: list[str], min_width: int) -> bool:
    """Return whether `delimiter` splits most `lines` into at least `min_width` fields.

    An id or a decimal number may contain a comma, but then the fields contain whitespace too.
    """

    def is_split_by_delimiter(line: str) -> bool:
        fields = [*filter(None, _split_fields(line, delimiter))] if delimiter in line else []
        return len(fields) >= min_width and len("".join(fields[:min_width]).split()) == 1

    # The earlier lines may be a title and a header.
    later_lines = lines[len(lines) // 2 :]
    return 2 * sum(map(is_split_by_delimiter, later_lines)) >= len(later_lines)


def _select_column_order(column_format: ColumnFormat, rows: list[list[str]]) -> ColumnRoles:
    """Return the column order with the most frequent width. The second column breaks ties."""
    max_width = len(column_format.column_orders[0])
    widths = Counter(
        min(len(row), max_width) if column_format.allows_trailing_text else len(row) for row in rows
    )
    width = max(map(len, column_format.column_orders), key=widths.__getitem__)
    candidates = [roles for roles in column_format.column_orders if len(roles) == width]
    has_iterations = has_iteration_column(rows[len(rows) // 2 :])
    return max(candidates, key=lambda roles: (roles[1] is None) == has_iterations)
