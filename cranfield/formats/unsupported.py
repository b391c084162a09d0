"""Detection of unsupported formats that would otherwise parse as topics or documents."""

import re

from cranfield.diagnostics import build_input_error
from cranfield.formats.delimited import CODE_FENCE

SAMPLE_CHARACTERS = 4000
# Maps a pattern for the start of a file to the error's reason and remedy.
UNSUPPORTED_SIGNATURES = {
    r"WARC/\d": (
        "is a WARC file, which is not read",
        "Import the crawl by its name in ir_datasets, or convert it first.",
    ),
    r"\.I +\S+\s*\n\.[A-Z]\b": (
        "is in SMART's format (.I, .W), which is not read",
        "Convert it first, with the ids that its qrels use.",
    ),
    "PAR1\x15": ("is a Parquet file, which is not read", "Convert it first."),
    r"%PDF-\d": ("is a PDF file, which is not read", "Extract its text first."),
    r"query-id\W+corpus-id\W+score\s": ("holds BEIR's qrels", "Choose another file."),
}
# The most significant byte of the footer's length, and the magic number.
PARQUET_END = b"\0PAR1"
# Office Open XML and OpenDocument files are zip archives with these members.
OFFICE_MEMBER = re.compile(
    r"(?:^|/)(?:\[Content_Types\]\.xml|docProps/\w+\.xml|xl/[\w/]+\.xml(?:\.rels)?|mimetype)$"
)
NUMBER = r"[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?"
# These match a line whose columns are separated by single spaces.
RUN_LINE = re.compile(rf"\S+ Q?0 \S+ \d+ {NUMBER} \S+")
QRELS_LINE = re.compile(r"\S+ (?:Q0|\d(?:\.5)?) \S+ -?\d")
THREE_COLUMN_LINE = re.compile(rf"\S+ \S+ L?{NUMBER}")


def reject_unsupported_format(
    text: str, file: str, expected_content: str, formats_remedy: str
) -> None:
    """Raise InputError if `text` starts like an unsupported format, a run or qrels.

    `expected_content` is "topics" or "documents". `formats_remedy` lists the supported formats.
    """
    sample = text[:SAMPLE_CHARACTERS].lstrip()
    for signature, (reason, remedy) in UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, sample):
            raise build_input_error(file, "unknown format", reason, f"{remedy} {formats_remedy}")
    complete_lines = sample.split("\n")[: -1 if len(text) > SAMPLE_CHARACTERS else None]
    rows = [
        row for line in complete_lines if (row := line.split()) and not CODE_FENCE.fullmatch(line)
    ]
    if kind := rows and _detect_run_or_qrels(rows):
        raise build_input_error(
            file, "unknown format", f"looks like {kind}, not {expected_content}", formats_remedy
        )


def reject_office_member(path: str, file: str, remedy: str) -> None:
    """Raise InputError if `path`, a member of the archive `file`, is a part of an office file."""
    if match := OFFICE_MEMBER.search(path):
        office_file = f"{file}/{path[: match.start()]}" if match.start() else file
        reason = "is a workbook or another office file, from which documents are not read"
        raise build_input_error(office_file, "unknown format", reason, f"Save it as CSV. {remedy}")


def _detect_run_or_qrels(rows: list[list[str]]) -> str | None:
    lines = [" ".join(row) for row in rows]
    if all(map(RUN_LINE.fullmatch, lines)):
        return "a run"
    if all(map(QRELS_LINE.fullmatch, lines)):
        return "qrels"
    # "1 windows 10" is also a valid topic, but a topic id is not repeated.
    if all(map(THREE_COLUMN_LINE.fullmatch, lines)) and len({row[0] for row in rows}) < len(
        set(lines)
    ):
        return "a run or qrels"
    return None
