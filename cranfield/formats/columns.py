"""Parsing runs, qrels and language lists into columns, one block of lines at a time."""

# Most files are text, and `eval` must start quickly.
__lazy_modules__ = [
    "cranfield.formats.json_rows",
    "cranfield.formats.parquet",
    "cranfield.formats.ranx_json",
    "cranfield.formats.sheet_text",
]

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import polars as pl

from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.blocks import (
    BLOCK_BYTES,
    Block,
    decode_chunks,
    get_stored_size,
    iterate_blocks,
    read_chunks,
)
from cranfield.formats.column_roles import ColumnFormat
from cranfield.formats.comments import drop_comments, has_numeric_value
from cranfield.formats.early_refusal import limit_errors
from cranfield.formats.files import PARQUET_START, Source, open_source, peek_head
from cranfield.formats.ids import SPREADSHEET_ERRORS
from cranfield.formats.json_rows import JSON_ROWS_REMEDY, has_json_rows, read_json_rows
from cranfield.formats.layouts import (
    COMMENT,
    IGNORED_LINE,
    UNSPACED_COMMENT,
    WHITESPACE,
    ColumnLayout,
    find_layout,
)
from cranfield.formats.parquet import read_parquet
from cranfield.formats.query_columns import convert_query_blocks
from cranfield.formats.ranx_json import read_ranx_json
from cranfield.formats.row_diagnostics import DiagnosticTemplate
from cranfield.formats.sheet_text import is_workbook, read_sheet_as_csv
from cranfield.limits import LONG_ID_REMEDY, Limits
from cranfield.parallel import map_in_threads

DTYPE_BY_ROLE = {
    "score": pl.Float64,
    "rank": pl.Int32,
    "grade": pl.Int32,
    "probability": pl.Float64,
}
QUOTED_FIELD = r'"(?:[^"]|"")*"'
OPEN_QUOTE = r'(?:^|[\t,;|])"(?:[^"]|"")*$'
ID_ROLES = ("topic", "document")
# `_split_irregular_block` needs about 50 times the size of its input in memory.
MAX_SPLIT_BYTES = 2**20
MAX_EXTRA_FIELDS = 1000
# The high byte of the metadata length, and the magic number.
PARQUET_END = b"\0PAR1"
# Group 1 has the comments, or the Markdown fence, above the JSON.
JSON_START = re.compile(rb'((?:\s++|(?:#|//|```)[^\n]*+)*+)(?:\{\s*+["}]|\[\s*+[\[\]{"])')
NESTED_LIST_START = re.compile(rb"\s*+\[\s*+\[")
SPREADSHEET_ERROR = re.compile("|".join(map(re.escape, SPREADSHEET_ERRORS)).encode())

TRAILING_TEXT = DiagnosticTemplate(
    "text after the last column",
    "warning",
    "the text after the sixth column is ignored",
    "Remove it, or write the run's tag without blanks.",
)
EMPTY_ID = DiagnosticTemplate("empty id", "error", "the {role} id is empty", "Fill it in.")
WHITESPACE_IN_ID = DiagnosticTemplate(
    "blank in an id",
    "error",
    "the {role} id '{id}' holds a blank",
    "TREC files cannot hold such an id: rename it.",
)
SPREADSHEET_ERROR_ID = DiagnosticTemplate(
    "spreadsheet error",
    "error",
    "the {role} id is {id}, a spreadsheet's error value",
    "Correct the formula in that cell.",
)


def read_columns(
    source: Source,
    column_format: ColumnFormat,
    report: Report,
    limits: Limits,
    encoding: str | None,
) -> Iterator[pl.DataFrame]:
    """Yield blocks of valid rows, with a column for each role and a column `line`.

    Invalid rows are added to `report`. A numeric column may still be text: see `parse_numbers`.
    """
    blocks = _read_any_format(source, column_format, report, limits, encoding)
    return limit_errors((_validate_id_lengths(rows, report, limits) for rows in blocks), report)


def _read_any_format(
    source: Source,
    column_format: ColumnFormat,
    report: Report,
    limits: Limits,
    encoding: str | None,
) -> Iterator[pl.DataFrame]:
    if _is_workbook(source):
        text = read_sheet_as_csv(source, column_format, report, limits)
        slices = (
            text[offset : offset + BLOCK_BYTES] for offset in range(0, len(text), BLOCK_BYTES)
        )
        return _read_lines(slices, column_format, report, limits)
    has_parquet_footer = _has_parquet_footer(source)
    start, chunks = _peek_first(read_chunks(source, limits))
    if PARQUET_START.match(start):
        blocks = read_parquet(chunks, column_format, report, limits)
    elif has_parquet_footer:
        reason = "is a damaged or truncated Parquet file (its first bytes are missing)"
        raise build_input_error(report.file, "damaged Parquet", reason, "Save it again.")
    else:
        start, chunks = _peek_first(decode_chunks(chunks, report, limits, encoding))
        if not (match := JSON_START.match(start)):
            return _read_lines(chunks, column_format, report, limits)
        start = b"\n" * match[1].count(b"\n") + start[match.end(1) :]
        blocks = _read_json(
            start, chain([start], islice(chunks, 1, None)), column_format, report, limits
        )
    return (_validate_id_characters(rows, report) for rows in blocks)


def _is_workbook(source: Source) -> bool:
    if not get_stored_size(source):
        return False
    with open_source(source) as stream:
        if not peek_head(stream).startswith((b"PK\x03", b"\xd0\xcf")):
            return False
    return is_workbook(source)


def _has_parquet_footer(source: Source) -> bool:
    """Return whether `source` ends with a metadata length and Parquet's magic number."""
    size = get_stored_size(source)
    if size < len(PARQUET_END):
        return False
    with open_source(source) as stream:
        stream.seek(size - len(PARQUET_END))
        return stream.read() == PARQUET_END


def _peek_first(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first chunk, and an iterator that still starts with it."""
    first_chunk = next(chunks, b"")
    return first_chunk, chain([first_chunk], chunks)


def _read_json(
    start: bytes,
    chunks: Iterator[bytes],
    column_format: ColumnFormat,
    report: Report,
    limits: Limits,
) -> Iterator[pl.DataFrame]:
    if NESTED_LIST_START.match(start):
        raise build_input_error(
            report.file,
            "bad JSON",
            "is nested too deeply: a list holds a list",
            JSON_ROWS_REMEDY,
            1,
        )
    if column_format.nested_role and not has_json_rows(start, column_format):
        return read_ranx_json(chunks, column_format, report, limits)
    return read_json_rows(chunks, column_format, report, limits)


def _read_lines(
    chunks: Iterator[bytes], column_format: ColumnFormat, report: Report, limits: Limits
) -> Iterator[pl.DataFrame]:
    blocks = iterate_blocks(chunks, report, limits)
    for block in blocks:
        if layout := find_layout(block, column_format, report):
            break
    else:
        return
    data_blocks = chain([block.slice_from(layout.offset)], blocks)
    row_blocks: Iterator[pl.DataFrame] = (
        _validate_rows(rows, layout, column_format, report)
        for rows in map_in_threads(
            lambda block: _split_block(block, layout, report.file), data_blocks
        )
    )
    if layout.has_query_texts:
        row_blocks = (
            _validate_id_characters(rows, report)
            for rows in convert_query_blocks(row_blocks, report, is_escaped=True)
        )
    yield from row_blocks


def _validate_rows(
    rows: pl.DataFrame, layout: ColumnLayout, column_format: ColumnFormat, report: Report
) -> pl.DataFrame:
    """Return the valid rows of a result of `_split_block`. Query texts are not checked as ids."""
    if "columns" not in rows:
        return rows
    _reject_multiline_cells(rows, layout, report.file)
    rows = drop_comments(rows.drop("has_open_quote"), layout, column_format, report)
    rows = _validate_column_counts(rows, layout, column_format, report)
    return rows if layout.has_query_texts else _validate_id_characters(rows, report)


def parse_numbers(column: pl.Series) -> pl.Series:
    """Return `column` as numbers, null where invalid. Accepts a decimal comma and U+2212."""
    if column.dtype != pl.String:
        return column
    numbers = column.cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        return numbers
    numbers = column.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
    if column.str.contains(".", literal=True).any():
        # If other values have a decimal point, the comma in 1,234 may separate thousands.
        return numbers.set(column.str.contains(r"^[-+−]?[1-9]\d{0,2},\d{3}$"), None)
    return numbers


def _split_block(block: Block, layout: ColumnLayout, file: str) -> pl.DataFrame:
    if (rows := _split_regular_block(block, layout)) is not None:
        return rows
    subblocks = list(block.split_lines(max_bytes=MAX_SPLIT_BYTES))
    for subblock in subblocks:
        _reject_wide_lines(subblock, layout, file)
    return pl.concat([_split_irregular_block(subblock, layout) for subblock in subblocks])


def _reject_wide_lines(block: Block, layout: ColumnLayout, file: str) -> None:
    """Raise InputError at a line with so many fields that splitting it would be costly."""
    max_fields = len(layout.roles) + MAX_EXTRA_FIELDS
    if len(block.data) <= 2 * max_fields * block.line_count:
        return
    field = re.compile(f"[^{layout.delimiter or WHITESPACE}]+".encode())
    for line_number, line in enumerate(block.data.split(b"\n"), block.first_line):
        # A quoted text may hold any number of delimiters.
        unquoted = re.sub(rb'"[^"]*+"', b"-", line) if layout.quoted else line
        if next(islice(field.finditer(unquoted), max_fields, None), None):
            reason = f"expected {len(layout.roles)} columns but found more than {max_fields:,}"
            raise build_input_error(
                file, "extra column", reason, "Put each row on its own line.", line_number
            )


def _split_regular_block(block: Block, layout: ColumnLayout) -> pl.DataFrame | None:
    """Split `block` with Polars' CSV parser, many times faster than `_split_irregular_block`.

    Return None unless every line is a valid row with single-character separators.
    """
    data = block.data
    separator = layout.delimiter or ("\t" if b"\t" in data else " ")
    irregular_characters = WHITESPACE.replace(separator, "") + '"' * layout.quoted
    if any(character.encode() in data for character in irregular_characters):
        return None
    if b"#" in data and (b"\n#" in b"\n" + data or SPREADSHEET_ERROR.search(data)):
        return None
    # Polars would allocate a column for every field of the first line, without a limit.
    if data.count(separator.encode(), 0, data.find(b"\n") + 1 or None) != len(layout.roles) - 1:
        return None
    schema = {
        role or f"unused {index}": DTYPE_BY_ROLE.get(role or "", pl.String)
        for index, role in enumerate(layout.roles)
    }
    try:
        rows = pl.read_csv(
            data, has_header=False, separator=separator, quote_char=None, schema=schema
        )
    except pl.exceptions.PolarsError, OSError:
        return None
    if len(rows) != block.line_count or any(column.has_nulls() for column in rows):
        return None
    # Gathering from a contiguous column is several times as fast.
    rows.replace_column(rows.get_column_index("document"), rows["document"].rechunk())
    return rows.with_row_index("line", block.first_line)


def _split_irregular_block(block: Block, layout: ColumnLayout) -> pl.DataFrame:
    """Return a text column for each role, each line's field count, and its comment flags."""
    text, field = pl.col("text"), pl.element()
    if delimiter := layout.delimiter:
        padding = WHITESPACE + delimiter
        text = (
            text.str.strip_chars_end(padding)
            if layout.has_header
            else text.str.strip_chars(padding)
        )
        fields = (text + delimiter).str.extract_all(
            f"(?: *{QUOTED_FIELD} *|[^{delimiter}]*)[{delimiter}]"
        )
        if delimiter == "\t":
            # With one tab between each two columns, no quote can enclose a tab: it is text.
            has_all_tabs = pl.col("text").str.count_matches("\t") == len(layout.roles) - 1
            unquoted = (text + delimiter).str.extract_all("[^\t]*\t")
            fields = pl.when(has_all_tabs).then(unquoted).otherwise(fields)
        field = field.str.strip_suffix(delimiter).str.strip_chars(WHITESPACE)
    else:
        fields = text.str.extract_all(
            f"{QUOTED_FIELD}|[^{WHITESPACE}]+" if layout.quoted else f"[^{WHITESPACE}]+"
        )
    if layout.quoted:
        unquoted_field = (
            field.str.slice(1).str.strip_suffix('"').str.replace_all('""', '"', literal=True)
        )
        is_quoted = field.str.contains(f"^{QUOTED_FIELD}$")
        fields = fields.list.eval(
            pl.when(is_quoted).then(unquoted_field.str.strip_chars(WHITESPACE)).otherwise(field)
        )
    lines = pl.Series("text", [block.data.decode()]).str.split("\n").explode().to_frame()
    line_text, has_open_quote = pl.col("text"), pl.lit(False)
    if layout.has_header and b'"' in block.data:
        has_odd_quote_count = line_text.str.count_matches('"', literal=True) % 2 == 1
        has_open_quote = has_odd_quote_count & line_text.str.contains(OPEN_QUOTE)
    return (
        lines.with_row_index("line", block.first_line)
        .filter(~line_text.str.contains(IGNORED_LINE))
        .select(
            "line",
            fields=fields,
            has_open_quote=has_open_quote,
            is_comment=line_text.str.contains(COMMENT),
            is_unspaced=line_text.str.contains(UNSPACED_COMMENT),
        )
        .select(
            "line",
            "has_open_quote",
            "is_comment",
            "is_unspaced",
            first_field=pl.col("fields").list.first(),
            second_field=pl.col("fields").list.get(1, null_on_oob=True),
            columns=pl.col("fields").list.len(),
            **{
                # Concatenation copies the text, which frees the buffer of the unused columns.
                role: pl.col("fields").list.get(index, null_on_oob=True).fill_null("") + ""
                for index, role in enumerate(layout.roles)
                if role
            },
        )
    )


def _reject_multiline_cells(rows: pl.DataFrame, layout: ColumnLayout, file: str) -> None:
    """Raise InputError at an unclosed quote, unless a data row follows and so the quote is text."""
    if not rows["has_open_quote"].any():
        return
    is_next_row_data = (has_numeric_value(layout) | pl.col("is_comment")).shift(-1, fill_value=True)
    lines = rows.filter(pl.col("has_open_quote") & ~pl.col("is_comment") & ~is_next_row_data)[
        "line"
    ]
    if len(lines):
        reason = "a quoted cell continues on the next line"
        remedy = "Remove that column or its line breaks, or save the table as Parquet."
        raise build_input_error(file, "line break in a cell", reason, remedy, lines[0])


def _validate_column_counts(
    rows: pl.DataFrame, layout: ColumnLayout, column_format: ColumnFormat, report: Report
) -> pl.DataFrame:
    width = len(layout.roles)
    remedy = (
        "Give each line the columns of the header." if layout.has_header else column_format.remedy
    )
    reason = f"expected {width} columns but found {{columns}}"
    missing_column = DiagnosticTemplate("missing column", "error", reason, remedy)
    # A spreadsheet may leave the last cells of a row empty.
    if not (layout.delimiter and layout.has_header):
        rows = missing_column.report_and_filter(report, rows, rows["columns"] < width)
    has_extra_columns = rows["columns"] > width
    if (
        column_format.allows_trailing_text
        and layout.roles == column_format.column_orders[0]
        and has_extra_columns.any()
    ):
        # An id with a space would shift the rank to column 5 and the score to column 6.
        are_columns_aligned = (
            rows["rank"].str.contains(r"^[-+]?\d+$") & parse_numbers(rows["tag"]).is_null()
        )
        TRAILING_TEXT.report_and_filter(report, rows, has_extra_columns & are_columns_aligned)
        has_extra_columns &= ~are_columns_aligned
    extra_column = replace(
        missing_column, kind="extra column", remedy=f"An id may not hold a blank. {remedy}"
    )
    return extra_column.report_and_filter(report, rows, has_extra_columns).drop("columns")


def validate_ids(rows: pl.DataFrame, report: Report, limits: Limits) -> pl.DataFrame:
    """Return the rows whose topic and document ids are valid, and report the others."""
    return _validate_id_lengths(_validate_id_characters(rows, report), report, limits)


def _validate_id_characters(rows: pl.DataFrame, report: Report) -> pl.DataFrame:
    for role in filter(rows.__contains__, ID_ROLES):
        rows = rows.with_columns(role=pl.lit(role), id=role)
        rows = EMPTY_ID.report_and_filter(report, rows, rows[role] == "")
        rows = SPREADSHEET_ERROR_ID.report_and_filter(
            report, rows, rows[role].is_in(SPREADSHEET_ERRORS)
        )
        rows = WHITESPACE_IN_ID.report_and_filter(
            report, rows, rows[role].str.contains(f"[{WHITESPACE}\r\n\0]")
        )
    return rows.drop("role", "id")


def _validate_id_lengths(rows: pl.DataFrame, report: Report, limits: Limits) -> pl.DataFrame:
    for role in filter(rows.__contains__, ID_ROLES):
        reason = f"the {role} id {{{role}}} is longer than the limit of {limits.id_bytes} bytes"
        is_too_long = rows[role].str.len_bytes() > limits.id_bytes
        rows = DiagnosticTemplate("long id", "error", reason, LONG_ID_REMEDY).report_and_filter(
            report, rows, is_too_long
        )
    return rows


def format_trec_rows(rows: pl.DataFrame) -> bytes:
    return rows.write_csv(separator=" ", include_header=False, quote_style="never").encode()
