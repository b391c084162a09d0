"""`read_documents`: format detection and validation, streamed one document at a time."""

import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

from cranfield import languages
from cranfield.diagnostics import Example, Report, build_input_error
from cranfield.formats.archives import iterate_members
from cranfield.formats.delimited import HEADER_SEARCH_ROWS, normalize_column_name
from cranfield.formats.documents.document import (
    SPECIFIC_ID_NAMES,
    SUPPORTED_FORMATS_REMEDY,
    Document,
    normalize_field_names,
    pop_language,
    pop_text,
)
from cranfield.formats.documents.passages import PassageIdResolver
from cranfield.formats.documents.sgml import detect_record_tag, read_sgml_records
from cranfield.formats.documents.tabular import read_tabular_records
from cranfield.formats.encodings import Decoder
from cranfield.formats.files import PARQUET_START, Source, get_source_name, peek_head
from cranfield.formats.ids import validate_id
from cranfield.formats.json_records import STARTS_AS_JSON, read_json_records
from cranfield.formats.record_headers import (
    AMBIGUOUS_ID_REMEDY,
    build_ambiguous_id_error,
    describe_ambiguous_id,
    find_ambiguous_id_column,
)
from cranfield.formats.streams import read_text_blocks
from cranfield.formats.unsupported import (
    PARQUET_END,
    reject_office_member,
    reject_unsupported_format,
)
from cranfield.limits import Limits

MEDIA_FILE_NAME = re.compile(
    r"(?i)\.(avif|bmp|gif|heic|ico|jpe?g|png|svg|tiff?|webp"
    r"|aac|flac|m4a|mp3|oga|ogg|opus|wav|avi|mkv|mov|mp4|webm)$"
)
DOCUMENTATION_FILE_NAME = re.compile(
    r"(?i)(^|/)(read_?me[^/]*|readchg|readfrcg|licen[cs]e|copying|copyright|(md5|sha\d+)sums?)"
    r"(\.(txt|html?|rst))?(\.gz)?$|(dtd|\.(md|md5|pdf|sha\d+|xsd))(\.gz)?$"
)
# An id such as <dbpedia:Oak> at the start of a table is not a tag.
SGML_START = re.compile(r"(?im)\A\s*(?!<\w+:[^\s<>]+>[\t,]+[^\s<])<|^[ \t]*<doc>\s*<")
CONTENT_FIELDS = ("title", "html", "url", "image", "audio")
MAX_ERROR_COUNT = 1000


def is_media(path: str) -> bool:
    """Return whether the extension of `path` is that of an image, audio or video file."""
    return MEDIA_FILE_NAME.search(path) is not None


def reject_parquet(stream: IO[bytes], file: str) -> None:
    """Raise InputError if the stream is Parquet, intact or damaged. Call it before decoding."""
    tail = b""
    if stream.seekable():
        position = stream.tell()
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - len(PARQUET_END)))
        tail = stream.read()
        stream.seek(position)
    if tail == PARQUET_END or PARQUET_START.match(peek_head(stream)):
        reason = "is a Parquet file, from which documents are not read"
        raise build_input_error(
            file, "unknown format", reason, f"Convert it first. {SUPPORTED_FORMATS_REMEDY}"
        )


def read_documents(
    source: Source,
    *,
    language: str | None = None,
    encoding: str | None = None,
    limits: Limits | None = None,
    report: Report | None = None,
) -> Iterator[Document]:
    """Yield the documents of a file, directory or archive. `language` is their default language.

    Warnings go to `report`. InputError may be raised after documents were yielded, so commit
    nothing before the iterator is exhausted. Duplicate ids are not detected, because that would
    take memory for each id.
    """
    name = get_source_name(source)
    report = report or Report(name)
    limits = limits or Limits.from_environment()
    language = language and languages.normalize_language(language)
    has_documents = False
    id_resolver = PassageIdResolver()
    for path, stream in iterate_members(source):
        reject_office_member(path, name, SUPPORTED_FORMATS_REMEDY)
        if is_media(path):
            continue
        if DOCUMENTATION_FILE_NAME.search(path):
            remedy = "If it holds documents, rename it."
            report.warn("skipped file", f"{path} was taken for a note and skipped", remedy)
            continue
        file_report = Report(f"{name.rstrip('/')}/{path}" if path else name)
        records = _read_records(stream, Decoder(file_report, language, encoding), limits)
        for line, record in id_resolver.resolve_ids(records, file_report):
            if document := _build_document(record, line, language, file_report, limits):
                has_documents = True
                yield document
            elif sum(problem.count for problem in file_report.errors) >= MAX_ERROR_COUNT:
                break
        file_report.raise_errors()
        propagate_warnings(file_report, path, report)
    if not has_documents:
        raise build_input_error(
            name, "no documents", "holds no documents", SUPPORTED_FORMATS_REMEDY
        )


def _read_records(stream: IO[bytes], decoder: Decoder, limits: Limits) -> Iterator[tuple[int, Any]]:
    report, limit = decoder.report, limits.document_bytes
    reject_parquet(stream, report.file)
    blocks = read_text_blocks(stream, decoder, limit)
    sample = next(blocks, "") + next(blocks, "")
    if not sample.strip():
        if any(block.strip() for block in blocks):
            report.error("unknown format", "starts with megabytes of blanks", "Remove them.")
        return iter(())
    if STARTS_AS_JSON.match(sample):
        return _check_json_ids(read_json_records(chain([sample], blocks), report, limit), report)
    if not SGML_START.search(sample, 0, 4000):
        reject_unsupported_format(sample, report.file, "documents", SUPPORTED_FORMATS_REMEDY)
        return read_tabular_records(sample, blocks, report, limit)
    if name := detect_record_tag(sample):
        return read_sgml_records(chain([sample], blocks), name, report, limit)
    raise build_input_error(
        report.file, "unknown format", "has no <DOC> element", SUPPORTED_FORMATS_REMEDY
    )


def _check_json_ids(
    records: Iterator[tuple[int, Any]], report: Report
) -> Iterator[tuple[int, Any]]:
    """Return `records`. Raise InputError if the first ones have a row number as their `id`."""
    sample = list(islice(records, 1))
    if not sample or not isinstance(first := sample[0][1], dict):
        return chain(sample, records)
    if "id" in first and not SPECIFIC_ID_NAMES.isdisjoint(map(normalize_column_name, first)):
        sample += islice(records, HEADER_SEARCH_ROWS)
        objects = [record for _line, record in sample if isinstance(record, dict)]
        if other_name := find_ambiguous_id_column(objects, SPECIFIC_ID_NAMES, is_unique=True):
            line = sample[0][0]
            # A row number is a JSON number. Exported documents have their real ids as strings.
            if not isinstance(first["id"], str):
                raise build_ambiguous_id_error(other_name, report.file, line)
            reason = f"{describe_ambiguous_id(other_name)}; id was used"
            report.warn("ambiguous id", reason, AMBIGUOUS_ID_REMEDY, line)
    return chain(sample, records)


def _build_document(
    record: Any, line: int, language: str | None, report: Report, limits: Limits
) -> Document | None:
    if not isinstance(record, dict):
        report.error("bad JSON", "is not a JSON object", "Write each document as one.", line)
        return None
    fields = normalize_field_names(record)
    document_id = validate_id(fields.pop("id", None), "document", line, report, limits)
    if document_id is None:
        return None
    # An export lists a restricted collection as ids and languages.
    is_id_only = len(fields) == 1 and "language" in fields
    if "language" in fields:
        language = pop_language(fields) or language
    text = pop_text(fields)
    if not (text or is_id_only or any(map(fields.get, CONTENT_FIELDS))):
        remedy = "It was kept; give it a text if it should have one."
        report.warn("empty document", f"document {document_id} is empty", remedy, line)
    return Document(document_id, text, language, fields, line, report.file)


def propagate_warnings(file_report: Report, path: str, report: Report) -> None:
    """Copy the warnings of an archive member to `report`, prefixing each reason with `path`."""
    for problem in file_report.warnings:
        examples = problem.examples
        if path:
            locations = (
                path if example.line is None else f"{path}:{example.line}" for example in examples
            )
            pairs = zip(locations, examples, strict=True)
            examples = [
                Example(None, f"{location}: {example.reason}") for location, example in pairs
            ]
        report.add(problem.kind, "warning", problem.remedy, examples, problem.count)
