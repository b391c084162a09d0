"""Streaming of JSON records: JSON Lines, a JSON array, or concatenated multi-line values."""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from cranfield.diagnostics import Report
from cranfield.formats.streams import check_record_size, split_blocks_into_lines

# NaN and Infinity are not JSON, though Python writes them for missing values.
DECODER = json.JSONDecoder(
    strict=False,
    parse_constant=lambda _: None,
    parse_float=lambda digits: number if math.isfinite(number := float(digits)) else digits,
)
COMMENT = r"(?:#|//|```)[^\n]*+"
# Concatenated files may have a byte order mark, or no line ending, between two values.
VALUE_SEPARATOR = re.compile(rf"(?:[\s,\[\]\ufeff]++|{COMMENT})*+")
# Storing, copying and displaying a value all recurse, so deeper values are refused when read.
MAX_NESTING_DEPTH = 100
NESTING_REMEDY = "Flatten the structure, or remove the nested field."
CONTAINER_TYPES = frozenset({dict, list})
DEEP_ARRAY = rf"(?:\[\s*+){{{MAX_NESTING_DEPTH + 1}}}"
STARTS_AS_DEEP_ARRAY = re.compile(rf"(?:\s++|{COMMENT})*+(?={DEEP_ARRAY})")
STARTS_AS_JSON = re.compile(rf"(?:\s++|{COMMENT})*+(?:(\[\s*+)?\{{|{DEEP_ARRAY})")
SINGLE_LINE_OBJECT = re.compile(rf"(?:\s++|{COMMENT})*+\{{.*\}} *$", re.MULTILINE)
SURROGATE_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
JSON_LINES_REMEDY = "Write one JSON object on each line."


def _replace_lone_surrogates(text: str) -> str:
    """Replace unpaired surrogate escapes by U+FFFD, because they cannot be encoded as UTF-8."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return SURROGATE_ESCAPE.sub(lambda match: r"\ufffd" if match[1] else match[0], text)


def _check_depth(value: Any) -> None:
    """Raise RecursionError if arrays and objects are nested deeper than MAX_NESTING_DEPTH."""
    level = [value] if type(value) in CONTAINER_TYPES else []
    for _depth in range(MAX_NESTING_DEPTH):
        if not level:
            return
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in CONTAINER_TYPES
        ]
    if level:
        raise RecursionError


def _count_inner_brackets(line: str) -> int:
    """Return the number of opening brackets, without one that starts the line."""
    # `find` is several times faster than `count`, and most lines have no such bracket.
    return line.count("[", line.find("[", 1)) + line.count("{", line.find("{", 1))


def parse_json_value(text: str) -> Any:
    """Parse one value as `read_json_records` does. Raises ValueError or RecursionError."""
    value = DECODER.decode(_replace_lone_surrogates(text))
    _check_depth(value)
    return value


def report_deep_nesting(report: Report, line: int) -> None:
    reason = f"has JSON nested more than {MAX_NESTING_DEPTH} levels deep"
    report.error("nested too deeply", reason, NESTING_REMEDY, line)


def read_json_records(
    blocks: Iterable[str], report: Report, limit: int = sys.maxsize
) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value in `blocks` with its line number.

    Invalid JSON is an error in `report`. Raises InputError if a record exceeds `limit` bytes.
    """
    blocks = map(_replace_lone_surrogates, blocks)
    first_block = next(blocks, "")
    if preamble := STARTS_AS_DEEP_ARRAY.match(first_block):
        report_deep_nesting(report, preamble[0].count("\n") + 1)
        return iter(())
    read_values = (
        _read_json_lines if SINGLE_LINE_OBJECT.match(first_block) else _read_concatenated_json
    )
    return read_values(chain([first_block], blocks), report, limit)


def _find_next_value(text: str, position: int) -> int:
    separator = VALUE_SEPARATOR.match(text, position)
    return separator.end() if separator else position


def _report_json_error(error: Exception, report: Report, line: int) -> None:
    if isinstance(error, RecursionError):
        report_deep_nesting(report, line)
        return
    cause = error.msg if isinstance(error, json.JSONDecodeError) else "a number is too long"
    report.error("bad JSON", f"is not JSON ({cause})", JSON_LINES_REMEDY, line)


def _read_json_lines(
    blocks: Iterable[str], report: Report, limit: int
) -> Iterator[tuple[int, Any]]:
    for line_number, line in enumerate(split_blocks_into_lines(blocks, report, limit), 1):
        start = 0 if line.startswith("{") else _find_next_value(line, 0)
        while start < len(line):
            try:
                value, start = DECODER.raw_decode(line, start)
                # Counting is faster than walking the value, and few brackets cannot be deep.
                if _count_inner_brackets(line) >= MAX_NESTING_DEPTH:
                    _check_depth(value)
            except (ValueError, RecursionError) as error:
                _report_json_error(error, report, line_number)
                break
            yield line_number, value
            if start < len(line):
                start = _find_next_value(line, start)


def _read_concatenated_json(
    blocks: Iterable[str], report: Report, limit: int
) -> Iterator[tuple[int, Any]]:
    text, line = "", 1
    for block in chain(blocks, [None]):
        text, end = text + (block or ""), 0
        while (start := _find_next_value(text, end)) < len(text):
            line += text.count("\n", end, start)
            try:
                value, end = DECODER.raw_decode(text, start)
                _check_depth(value)
            except (ValueError, RecursionError) as error:
                error_offset = getattr(error, "pos", start)
                is_truncated = error_offset >= len(text.rstrip()) or "Unterminated" in str(error)
                if block is None or not is_truncated:
                    _report_json_error(error, report, line + text.count("\n", start, error_offset))
                    return
                end = start
                check_record_size(text[start:], report, limit, line)
                break
            check_record_size(text[start:end], report, limit, line)
            yield line, value
            line += text.count("\n", start, end)
        text = text[end:]
