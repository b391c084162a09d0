"""Runs and qrels as JSON Lines, or as an array, with one object for each row."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import polars as pl

from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.blocks import check_line_limit
from cranfield.formats.column_roles import SAMPLE_ROW_COUNT, ColumnFormat
from cranfield.formats.json_records import read_json_records
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.formats.streams import build_record_size_error
from cranfield.limits import Limits

ROWS_PER_BLOCK = 20_000
CHUNK_BYTES = 2**20
MAX_VALUE_CHARACTERS = 1000
STARTS_WITH_OBJECT = re.compile(rb'\s*+\{\s*+(?:\}|"(?:[^"\\]++|\\.)*+"\s*+:\s*+([\[{])?)')
JSON_ROWS_REMEDY = "Write one JSON object for each row, with a text or a number in each field."


def has_json_rows(start: bytes, column_format: ColumnFormat) -> bool:
    """Return whether JSON that begins with `start` has an object per row, unlike ranx's JSON."""
    if start.lstrip().startswith(b"["):
        return True
    match = STARTS_WITH_OBJECT.match(start)
    if match is None or match[0].endswith(b"}"):
        return False
    if not match[1]:
        return True
    with suppress(ValueError, RecursionError):
        record, _ = json.JSONDecoder().raw_decode(
            start[:CHUNK_BYTES].decode(errors="replace").lstrip()
        )
        scalar_keys = [key for key, value in record.items() if not isinstance(value, dict | list)]
        return not column_format.find_missing_roles(scalar_keys)
    return False


def read_json_rows(
    chunks: Iterator[bytes], column_format: ColumnFormat, report: Report, limits: Limits
) -> Iterator[pl.DataFrame]:
    """Yield blocks with a text column for each role. The first object's keys are the header."""
    key_by_role: dict[str, str] = {}
    rows: list[tuple[Any, ...]] = []
    # Errors go to a report of their own, which is checked after every chunk.
    syntax_report = Report(report.file)
    records = read_json_records(
        split_at_record_boundaries(chunks, syntax_report, limits),
        syntax_report,
        limits.document_bytes,
    )
    first_records = list(islice(records, SAMPLE_ROW_COUNT))
    for row_count, (line, record) in enumerate(chain(first_records, records), 1):
        if not isinstance(record, dict):
            raise build_input_error(
                report.file, "bad JSON", "is not a JSON object", JSON_ROWS_REMEDY, line
            )
        if not key_by_role:
            header = list(record)
            sample_rows = (
                [_format_value(sample.get(key), "tag", limits) for key in header]
                for _, sample in first_records
                if isinstance(sample, dict)
            )
            roles = column_format.require_roles(header, report.file, line, sample_rows)
            key_by_role = {role: key for role, key in zip(roles, record, strict=True) if role}
        values = [_format_value(record.get(key), role, limits) for role, key in key_by_role.items()]
        if None in values:
            key = list(key_by_role.values())[values.index(None)]
            type_name = "floating-point number" if type(record[key]) is float else "nested value"
            type_name = "boolean" if type(record[key]) is bool else type_name
            raise build_input_error(
                report.file,
                "bad JSON",
                f"{format_excerpt(key)} holds a {type_name}",
                JSON_ROWS_REMEDY,
                line,
            )
        rows.append((line, *values))
        if len(rows) == ROWS_PER_BLOCK:
            check_line_limit(report.file, row_count, limits)
            yield _build_rows(rows, key_by_role)
            rows = []
    syntax_report.raise_errors()
    if rows:
        check_line_limit(report.file, row_count, limits)
        yield _build_rows(rows, key_by_role)


def split_at_record_boundaries(
    chunks: Iterable[bytes], report: Report, limits: Limits
) -> Iterator[str]:
    """Yield UTF-8 `chunks` as short texts that end after a line feed or `}`.

    Raises the errors of `report` between texts, so that a file of syntax errors ends early.
    """
    remainder, line = b"", 1
    for chunk in chunks:
        for offset in range(0, len(chunk), CHUNK_BYTES):
            data = remainder + chunk[offset : offset + CHUNK_BYTES]
            end = data.rfind(b"\n") + 1 or data.rfind(b"}") + 1
            remainder = data[end:]
            if end:
                yield data[:end].decode().replace("\r\n", "\n")
                report.raise_errors()
                line += data.count(b"\n", 0, end)
                check_line_limit(report.file, line - 1, limits)
            if len(remainder) > limits.document_bytes:
                raise build_record_size_error(report, limits.document_bytes, line)
    yield remainder.decode()


def _format_value(value: object, role: str, limits: Limits) -> str | None:
    """Return `value` as a text cell, or None if its type is invalid for `role`."""
    is_id = role in ("topic", "document")
    if isinstance(value, str):
        # The start of an overlong value is enough to report it.
        return value[: limits.id_bytes + 1 if is_id else MAX_VALUE_CHARACTERS]
    if value is None:
        return ""
    if isinstance(value, bool):
        return None if is_id else str(int(value)) if role == "grade" else json.dumps(value)
    if isinstance(value, int) or (isinstance(value, float) and not is_id):
        return repr(value)
    return "" if role == "tag" else None


def _build_rows(rows: list[tuple[Any, ...]], roles: Iterable[str]) -> pl.DataFrame:
    schema = pl.Schema([("line", pl.UInt32), *((role, pl.String) for role in roles)])
    return pl.DataFrame(rows, schema, orient="row")
