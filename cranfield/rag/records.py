"""Reading and writing the JSON objects of runs, nugget files and assignments files."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cranfield.diagnostics import Report
from cranfield.formats.blocks import decode_chunks, read_chunks
from cranfield.formats.early_refusal import MAX_ERROR_COUNT, READING_STOPPED_KIND
from cranfield.formats.files import Source
from cranfield.formats.json_records import JSON_LINES_REMEDY, read_json_records
from cranfield.formats.json_rows import split_at_record_boundaries
from cranfield.limits import Limits

type Record = dict[str, Any]


def read_objects(
    source: Source, report: Report, limits: Limits, encoding: str | None
) -> Iterator[tuple[int, Record]]:
    """Yield each JSON object of `source` with its line number. May raise InputError."""
    chunks = decode_chunks(read_chunks(source, limits), report, limits, encoding)
    texts = split_at_record_boundaries(chunks, Report(report.file), limits)
    object_count = 0
    for line, value in read_json_records(
        _stop_on_errors(texts, report), report, limits.document_bytes
    ):
        if isinstance(value, dict):
            object_count += 1
            yield line, value
        else:
            report.error("bad JSON", "is not a JSON object", JSON_LINES_REMEDY, line)
    if not object_count and not report.errors:
        report.error("empty file", "has no JSON object", JSON_LINES_REMEDY)


def _stop_on_errors(texts: Iterable[str], report: Report) -> Iterator[str]:
    for text in texts:
        if sum(problem.count for problem in report.errors) > MAX_ERROR_COUNT:
            reason = f"has more than {MAX_ERROR_COUNT:,} errors, so the rest was not read"
            report.error(READING_STOPPED_KIND, reason, "Correct the other errors first.")
            report.raise_errors()
        yield text


def get_field(record: Record, names: Sequence[str]) -> Any:
    """Return the first non-null value of `names` in the record's `metadata`, or else in itself."""
    metadata = record.get("metadata")
    scopes = [metadata, record] if isinstance(metadata, dict) else [record]
    return next(
        (scope[name] for scope in scopes for name in names if scope.get(name) is not None), None
    )


def write_objects(records: Iterable[Record]) -> bytes:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()
