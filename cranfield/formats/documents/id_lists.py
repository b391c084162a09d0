"""Collections without text: lists with one document id per line."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from cranfield import languages
from cranfield.diagnostics import InputError, Report, build_input_error
from cranfield.formats.archives import iterate_members
from cranfield.formats.delimited import CODE_FENCE, Row, normalize_column_name
from cranfield.formats.documents.document import FIELD_ALIASES, SUPPORTED_FORMATS_REMEDY, Document
from cranfield.formats.documents.reader import (
    DOCUMENTATION_FILE_NAME,
    is_media,
    propagate_warnings,
    read_documents,
    reject_parquet,
)
from cranfield.formats.encodings import Decoder
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.ids import validate_id
from cranfield.formats.json_records import STARTS_AS_JSON
from cranfield.formats.record_headers import (
    build_unknown_header_error,
    detect_header,
    has_digit,
    is_id_name,
)
from cranfield.formats.streams import read_text_blocks, split_blocks_into_lines
from cranfield.formats.unsupported import reject_office_member, reject_unsupported_format
from cranfield.limits import Limits

# The second alternative is an entity id such as <dbpedia:Oak>.
SINGLE_WORD = re.compile(r"[^\s<>{}\[\],;|\"]+|<\w+:[^\s<>]+(?<!/)>")
QUOTED_WORD = re.compile(r'"([^\s"]+)"')
CELL_SEPARATOR = re.compile(r"[\t,;|]")
CONTROL_CHARACTER = re.compile(r"[\0-\x08\x0e-\x1f]")
ID_HEADER = re.compile(r"\D*(?:[ _-](?i:ids?)|[a-z]I[Dd]s?)")
SAMPLE_LINES = 200

NumberedLines = Iterator[tuple[int, str]]


def read_documents_or_ids(
    source: Source,
    *,
    language: str | None = None,
    encoding: str | None = None,
    limits: Limits | None = None,
    report: Report | None = None,
) -> Iterator[Document]:
    """Yield documents as `read_documents` does, or empty documents for a list of ids."""
    limits, report = limits or Limits.from_environment(), report or Report(get_source_name(source))
    # The first file decides. Only an id list starts with one word per line.
    if next(
        (is_list for _, _, is_list, _ in _iterate_files(source, language, encoding, limits)), False
    ):
        return _read_id_lists(source, language, encoding, limits, report)
    return read_documents(
        source, language=language, encoding=encoding, limits=limits, report=report
    )


def _iterate_files(
    source: Source, language: str | None, encoding: str | None, limits: Limits
) -> Iterator[tuple[str, Report, bool, NumberedLines]]:
    """Yield the path, report, whether it is an id list, and lines of each non-empty file."""
    name, limit = get_source_name(source), limits.document_bytes
    for path, stream in iterate_members(source):
        reject_office_member(path, name, SUPPORTED_FORMATS_REMEDY)
        if is_media(path) or DOCUMENTATION_FILE_NAME.search(path):
            continue
        report = Report(f"{name}/{path}" if path else name)
        reject_parquet(stream, report.file)
        blocks = read_text_blocks(stream, Decoder(report, language, encoding), limit)
        numbered_lines = enumerate(
            map(str.strip, split_blocks_into_lines(blocks, report, limit)), 1
        )
        lines = (
            (number, _unquote_line(line) if line[0] == '"' else line)
            for number, line in numbered_lines
            if line and not (line[0] == "`" and CODE_FENCE.fullmatch(line))
        )
        if sample := list(islice(lines, SAMPLE_LINES)):
            is_list = _is_id_list([line for _number, line in sample], report)
            start = _count_header_lines(sample, report) if is_list else 0
            yield path, report, is_list, chain(sample[start:], lines)


def _unquote_line(line: str) -> str:
    match = QUOTED_WORD.fullmatch(line)
    return match[1] if match else line


def _is_id_list(lines: list[str], report: Report) -> bool:
    """Return whether `lines` are single words, apart from invalid ones that are reported later."""
    is_word = [SINGLE_WORD.fullmatch(line) is not None for line in lines]
    # Some lines may fail to match, because an id such as Washington,_D.C. contains a separator.
    non_word_lines = [line for line, word in zip(lines, is_word, strict=True) if not word]
    starts_with_id = is_word[0] and has_digit(lines[0])
    has_few_words = len(non_word_lines) * 2 > len(lines)
    if has_few_words and (not starts_with_id or any(map(CELL_SEPARATOR.search, non_word_lines))):
        return False
    if any(line.startswith("<") for line in non_word_lines[:1]):
        return False
    text = "\n".join(lines)
    if STARTS_AS_JSON.match(text):
        return False
    try:
        reject_unsupported_format(text, report.file, "documents", SUPPORTED_FORMATS_REMEDY)
    except InputError:
        return False  # `read_documents` decides whether it can read that format
    separated_count = sum(CELL_SEPARATOR.search(line) is not None for line in non_word_lines)
    starts_as_table = CELL_SEPARATOR.search(lines[0]) and (
        "\t" in lines[0] or is_id_name(CELL_SEPARATOR.split(lines[0])[0])
    )
    return not starts_as_table and separated_count * 3 <= len(lines)


def _count_header_lines(sample: list[tuple[int, str]], report: Report) -> int:
    """Return 1 if the list starts with the name of its column, or 0 if it starts with an id."""
    first, *later_rows = (Row(number, [line]) for number, line in sample)
    name = first.cells[0]
    if normalize_column_name(name) in FIELD_ALIASES["id"]:
        return 1
    if name == "0" and later_rows and not any(row.cells[0].isdecimal() for row in later_rows):
        reason = "0 was skipped as the header that pandas writes for an unnamed column"
        report.warn("heading", reason, "If it is an id, add the header id above it.", first.line)
        return 1
    if len(name.split()) > 1 and not is_id_name(name):
        return 0
    if not detect_header(first, later_rows, report):
        return 0
    if ID_HEADER.fullmatch(name):
        return 1
    if len(later_rows) < 2:
        return 0
    raise build_unknown_header_error(first, report.file, "id")


def _read_id_lists(
    source: Source, language: str | None, encoding: str | None, limits: Limits, report: Report
) -> Iterator[Document]:
    remedy = "Runs are checked against them, but assessors have no text to judge."
    report.warn("only ids", "was read as a list of ids", remedy)
    language = language and languages.normalize_language(language)
    for path, file_report, is_list, lines in _iterate_files(source, language, encoding, limits):
        if not is_list:
            reason = "is not a list of ids, as the files before it are"
            raise build_input_error(
                file_report.file, "mixed files", reason, "Import it on its own."
            )
        for number, line in lines:
            validate_id(line, "document", number, file_report, limits)
            if not line.isprintable() and CONTROL_CHARACTER.search(line):
                reason = f'the document id "{line[:60]}" holds a control character'
                file_report.error(
                    "bad id", reason, "Give a text file with one id on each line.", number
                )
            if file_report.problems:
                file_report.raise_errors()
            yield Document(line, "", language, {}, number, file_report.file)
        propagate_warnings(file_report, path, report)
