"""Runs and qrels as ranx saves them: a JSON object of topics, each an object of documents.

The text is split into slices of complete entries for `json.loads`, so memory does not depend on the
size of the file or of one topic.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain

import polars as pl

from cranfield.diagnostics import InputError, Report, build_input_error
from cranfield.formats.blocks import BLOCK_BYTES, check_line_limit
from cranfield.formats.column_roles import NAMES_BY_ROLE, ColumnFormat
from cranfield.limits import Limits

ENTRIES_PER_BLOCK = 50_000
MAX_EMPTY_TOPIC_COUNT = 1_000_000
STRING = rb'"(?:[^"\\]++|\\.)*+"'
ENTRY = rb"\s*+%b\s*+:\s*+(?:%b|[-+.\w]++)\s*+" % (STRING, STRING)
FILE_START = re.compile(rb"\s*+\{")
TOPIC_START = re.compile(rb"\s*+(?:(%b)\s*+:\s*+\{|\})" % STRING)
# Entries up to the end of their topic (group 1), or else entries that end in a comma.
ENTRIES = re.compile(
    rb"(?=\s*+\}|%b[,}])(?:%b,){0,%d}+(?:(?:%b)?\s*+(\}))?"
    % (ENTRY, ENTRY, ENTRIES_PER_BLOCK, ENTRY)
)
TOPIC_END = re.compile(rb"\s*+([,}])")
KEY_AND_BRACKET = re.compile(rb"\s*+(?:%b\s*+:\s*+([\[{])?)?" % STRING)
# Pairs keep a repeated document, which a dict would drop.
DECODER = json.JSONDecoder(
    object_pairs_hook=list, parse_float=str, parse_int=str, parse_constant=str
)


class _Scanner:
    """Matches patterns one after another in a stream of bytes."""

    def __init__(self, chunks: Iterator[bytes], file: str, remedy: str) -> None:
        self.chunks, self.file, self.remedy = chunks, file, remedy
        self.buffer, self.offset, self.first_line = b"", 0, 1

    def consume(self, pattern: re.Pattern[bytes], expected: str) -> re.Match[bytes]:
        while not (match := pattern.match(self.buffer, self.offset)):
            if len(self.buffer) - self.offset > BLOCK_BYTES or not (
                chunk := next(self.chunks, None)
            ):
                raise self.build_syntax_error(expected)
            self.first_line += self.buffer.count(b"\n", 0, self.offset)
            self.buffer, self.offset = self.buffer[self.offset :] + chunk, 0
        self.offset = match.end()
        return match

    def require_end(self) -> None:
        """Raise InputError if anything but whitespace or a closing Markdown fence remains."""
        remainder = b""
        for chunk in chain([self.buffer[self.offset :]], self.chunks):
            remainder += chunk.strip()
            if not b"```".startswith(remainder):
                raise self.build_syntax_error("the end of the file")

    def build_syntax_error(self, expected: str) -> InputError:
        match = KEY_AND_BRACKET.match(self.buffer, self.offset)
        assert match is not None
        reasons = {b"[": "has a list", b"{": "is nested too deeply"}
        reason = reasons.get(match[1], f"is not one JSON object of topics: expected {expected}")
        return self.build_error(reason, match.end())

    def build_error(self, reason: str, offset: int) -> InputError:
        line = self.first_line + self.buffer.count(b"\n", 0, offset)
        return build_input_error(self.file, "bad JSON", reason, self.remedy, line)

    def decode(self, text: bytes, offset: int) -> list[tuple[str, object]]:
        """Return the pairs of `text`, the inside of an object that is at `offset` in the buffer."""
        try:
            pairs: list[tuple[str, object]] = DECODER.decode(f"{{{text.decode()}}}")
        except json.JSONDecodeError as error:
            offset += len(error.doc[1 : error.pos].encode())
            raise self.build_error(f"is not JSON: {error.msg.lower()}", offset) from None
        return pairs


def read_ranx_json(
    chunks: Iterator[bytes], column_format: ColumnFormat, report: Report, limits: Limits
) -> Iterator[pl.DataFrame]:
    """Yield blocks with topic, document, the value as text, and a line that is null."""
    role = str(column_format.nested_role)
    remedy = f'Write {{"topic": {{"document": {role}, ...}}, ...}}, or use columns.'
    topics: list[str] = []
    entries: list[tuple[str, object]] = []
    first_topics: dict[str, None] = {}
    row_count = empty_topic_count = byte_count = 0
    for topic, pairs, slice_bytes in _read_slices(_Scanner(chunks, report.file, remedy)):
        if len(first_topics) < 2 * len(NAMES_BY_ROLE) and topic not in first_topics:
            first_topics[topic] = None
            if not column_format.find_missing_roles(list(first_topics)):
                reason = "has column names in place of topics, as pandas writes by default"
                raise build_input_error(
                    report.file, "bad JSON", reason, 'Save it with orient="records".'
                )
        row_count += len(pairs)
        check_line_limit(report.file, row_count, limits)
        if not pairs and (empty_topic_count := empty_topic_count + 1) > MAX_EMPTY_TOPIC_COUNT:
            reason = f"has more than {MAX_EMPTY_TOPIC_COUNT:,} topics without a document"
            raise build_input_error(report.file, "too large", reason, "Leave them out.")
        # The id is copied for each row. Its start is enough to fail the check of its length.
        topics += [topic[: limits.id_bytes + 1]] * len(pairs)
        entries += pairs
        byte_count += slice_bytes
        if len(entries) >= ENTRIES_PER_BLOCK or byte_count >= BLOCK_BYTES:
            yield _build_rows(topics, entries, role, report)
            topics, entries, byte_count = [], [], 0
    yield _build_rows(topics, entries, role, report)


def _read_slices(scanner: _Scanner) -> Iterator[tuple[str, list[tuple[str, object]], int]]:
    """Yield a topic, some of its (document, value) pairs, and their size in bytes."""
    scanner.consume(FILE_START, "{")
    while (start := scanner.consume(TOPIC_START, "a topic and an object of documents"))[1]:
        topic = scanner.decode(start[1] + b":0", start.start(1))[0][0]
        is_open = True
        while is_open:
            match = scanner.consume(ENTRIES, "a document and a number")
            is_open = not match[1]
            text = match[0][:-1].rstrip().removesuffix(b",")
            yield topic, scanner.decode(text, match.start()), len(text)
        if scanner.consume(TOPIC_END, "a comma or }")[1] == b"}":
            break
    scanner.require_end()


def _build_rows(
    topics: list[str], entries: list[tuple[str, object]], role: str, report: Report
) -> pl.DataFrame:
    columns = {
        "topic": topics,
        "document": [document for document, _ in entries],
        role: [value if isinstance(value, str) else json.dumps(value) for _, value in entries],
    }
    try:
        rows = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    except UnicodeError, TypeError:
        reason = "an id holds half of a surrogate pair"
        raise build_input_error(
            report.file, "bad JSON", reason, "Write whole characters."
        ) from None
    return rows.with_columns(line=pl.lit(None, dtype=pl.UInt32))
