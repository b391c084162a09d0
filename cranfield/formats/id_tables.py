"""Reading files that assign ids to classes, in bounded memory."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.encodings import Decoder
from cranfield.formats.files import Source, get_source_name, open_decompressed
from cranfield.formats.layouts import NO_CONTENT, SAMPLE_LINES
from cranfield.formats.record_headers import WORD_BOUNDARY, has_digit
from cranfield.formats.row_diagnostics import DiagnosticTemplate, find_duplicate_rows
from cranfield.formats.streams import read_text_blocks
from cranfield.id_mapping import IdMapping, find_classes, validate_separator
from cranfield.limits import LONG_ID_REMEDY, Limits

# The number of rows that are checked for conflicts at once.
PARTITION_ROWS = 1_000_000
# CAsT's form: `class:member,member`. The list may be empty.
LIST_LINE_PATTERN = r"^([^\s:,]+)\s*:\s*((?:[^\s:,]+(?:\s*,\s*[^\s:,]+)*)?)[\s,]*$"
# Deep Learning's and the Washington Post's form: two ids, and then any text.
PAIR_LINE_PATTERN = r'^"?([^\s"]+)"?(?: *\t *| +)"?([^\s"]+)'
CSV_LINE_PATTERN = r'^"?([^\s,;"]+)"?\s*[,;]\s*"?([^\s,;"]+)"?\s*(?:[,;]|$)'
# The row number that pandas and R write in a first column without a name.
INDEX_COLUMN_PATTERN = r'^"?\d+"?\s*[,;\s]\s*'
CELL_DELIMITER = re.compile(r"[\t,;]")
# Of two columns, that with the lower level holds the members. The first listed word decides.
COLUMN_LEVELS = {
    **dict.fromkeys(["class", "cluster", "representative", "canonical", "original"], 3),
    **dict.fromkeys(["member", "passage", "duplicate", "pid"], 0),
    **dict.fromkeys(["doc", "document", "docno"], 2),
    "id": 1,
}
NEUTRAL_COLUMN_WORDS = {"near", "name", "number", "no", "identifier"}
FORMAT_REMEDY = "Write every line as `class member`, or every line as `class:member,member`."

BAD_LINE = DiagnosticTemplate(
    "bad line", "error", "the line '{text}' does not name a class and a member", FORMAT_REMEDY
)
LONG_ID = DiagnosticTemplate("long id", "error", "an id in this line is too long", LONG_ID_REMEDY)
TWO_CLASSES = DiagnosticTemplate(
    "two classes",
    "error",
    "{id} is assigned to {class}, but {first_location} to {first_class}",
    "Give each id one class. If the other column holds the class, change the column order.",
)
CYCLE = DiagnosticTemplate(
    "cycle",
    "error",
    "{id} is in a chain of classes that returns to its start",
    "Choose one id of the chain as its class.",
)


@dataclass(frozen=True)
class IdTable:
    # The columns `id` and `class`. Each id occurs once, and no class is an id.
    rows: pl.LazyFrame
    id_count: int
    report: Report


@dataclass(frozen=True)
class _Layout:
    pattern: str
    # The number of titles and headers before the first pair.
    skipped_line_count: int
    member_first: bool
    has_index_column: bool


@contextmanager
def open_id_table(
    source: Source,
    *,
    prefix: str = "",
    member_first: bool = False,
    limits: Limits | None = None,
    encoding: str | None = None,
) -> Iterator[IdTable]:
    """Yield the table of `source`, which temporary files hold. Raises InputError.

    `prefix` is added to each id that lacks it. `member_first` swaps the columns of a file of pairs
    that has no header. If a class is itself a member of a class, its members follow it.
    """
    report, limits = Report(get_source_name(source)), limits or Limits.from_environment()
    if prefix and prefix.split() != [prefix]:
        report.error("bad prefix", f"the prefix {prefix!r} holds a blank", "Remove it.")
        report.raise_errors()
    with TemporaryDirectory(prefix="poolhouse-ids-") as directory_name:
        directory, row_count = Path(directory_name), 0
        with open_decompressed(source) as stream:
            blocks = _read_pairs(stream, Decoder(report, None, encoding), limits, member_first)
            for index, pairs in enumerate(blocks):
                pairs = _normalize_pairs(pairs, prefix, limits, report)
                report.raise_errors()
                pairs.write_parquet(directory / f"block-{index}", compression="lz4")
                row_count += pairs.height
        if not row_count:
            report.error("empty", "assigns no id to another id", FORMAT_REMEDY)
        report.raise_errors()
        links, id_count = _write_partitions(directory, row_count, report)
        rows = pl.scan_parquet(directory / "partition-*").select("id", "class")
        if links.height:
            roots = _resolve_chains(links, report).select(pl.col("id").alias("class"), root="class")
            rows = rows.join(roots.lazy(), "class", "left", maintain_order="left")
            rows = rows.select("id", pl.coalesce("root", "class").alias("class"))
        yield IdTable(rows, id_count, report)


@contextmanager
def open_id_mapping(
    source: Source | None = None,
    *,
    passage_separator: str = "",
    prefix: str = "",
    member_first: bool = False,
    encoding: str | None = None,
) -> Iterator[IdMapping]:
    """Yield the mapping of the file `source`, of `passage_separator`, or of both."""
    validate_separator(passage_separator)
    if source is None:
        yield IdMapping(passage_separator)
        return
    with open_id_table(
        source, prefix=prefix, member_first=member_first, encoding=encoding
    ) as table:
        rows = table.rows.collect().lazy() if table.id_count <= PARTITION_ROWS else table.rows
        yield IdMapping(passage_separator, partial(find_classes, rows))


def _read_lines(stream: IO[bytes], decoder: Decoder, limits: Limits) -> Iterator[pl.DataFrame]:
    """Yield non-empty frames of `line` and `text`, without blank lines and comments."""
    first_line, remainder = 1, ""
    blocks = read_text_blocks(stream, decoder, limits.document_bytes)
    while (block := next(blocks, None)) is not None or remainder:
        *texts, remainder = (remainder + ("\n" if block is None else block)).split("\n")
        if len(remainder) > limits.document_bytes:
            line = first_line + len(texts)
            decoder.report.error("too large", "the line is too long", FORMAT_REMEDY, line)
            decoder.report.raise_errors()
        lines = pl.DataFrame({"text": texts}, {"text": pl.String})
        lines = lines.with_row_index("line", first_line).with_columns(
            pl.col("text").str.strip_chars(), is_indented=pl.col("text").str.starts_with("\t")
        )
        first_line += len(texts)
        if (lines := lines.filter(~pl.col("text").str.contains(NO_CONTENT))).height:
            yield lines


def _read_pairs(
    stream: IO[bytes], decoder: Decoder, limits: Limits, member_first: bool
) -> Iterator[pl.DataFrame]:
    """Yield frames of `line`, `id` and `class`. The first lines decide the file's form."""
    layout = None
    for lines in _read_lines(stream, decoder, limits):
        if layout is None:
            layout = _detect_layout(lines.head(SAMPLE_LINES), member_first)
            lines = lines.slice(layout.skipped_line_count)
        if layout.has_index_column:
            lines = lines.with_columns(pl.col("text").str.replace(INDEX_COLUMN_PATTERN, ""))
        names = ["id", "class"] if layout.member_first else ["class", "id"]
        groups = pl.col("text").str.extract_groups(layout.pattern).struct.rename_fields(names)
        pairs = lines.with_columns(groups=groups).unnest("groups")
        pairs = BAD_LINE.report_and_filter(decoder.report, pairs, pairs["id"].is_null())
        pairs = pairs.select("line", "id", "class")
        if layout.pattern == LIST_LINE_PATTERN:
            pairs = pairs.with_columns(pl.col("id").str.split(",")).explode("id")
            pairs = pairs.with_columns(pl.col("id").str.strip_chars()).filter(pl.col("id") != "")
        yield pairs


def _detect_layout(sample: pl.DataFrame, member_first: bool) -> _Layout:
    """Return the layout of a file whose first lines are `sample`."""
    texts, index, has_index_column = sample["text"].to_list(), 0, False
    for index, text in enumerate(texts):
        if (header_order := _parse_header(text)) is not None:
            member_first = header_order
            has_index_column = sample["is_indented"][index] or bool(re.match(r'("")?[,;\t]', text))
        elif not _is_title(text, texts[index + 1 :]):
            break
    else:
        return _Layout(PAIR_LINE_PATTERN, len(texts), member_first, has_index_column)
    pattern = _detect_pattern(texts[index])
    member_first &= pattern != LIST_LINE_PATTERN
    return _Layout(pattern, index, member_first, has_index_column)


def _detect_pattern(text: str) -> str:
    patterns = (LIST_LINE_PATTERN, CSV_LINE_PATTERN)
    return next((pattern for pattern in patterns if re.match(pattern, text)), PAIR_LINE_PATTERN)


def _split_cells(text: str) -> list[str]:
    return [cell for part in CELL_DELIMITER.split(text) if (cell := part.strip(' "'))]


def _parse_header(text: str) -> bool | None:
    """Return whether the header `text` names the member first, or None if it is no header."""
    names = cells if len(cells := _split_cells(text)) > 1 else text.split()
    if len(names) < 2 or any(map(has_digit, names[:2])) or re.match(LIST_LINE_PATTERN, text):
        return None
    first_level, second_level = map(_get_column_level, names[:2])
    if first_level is None or second_level is None or first_level == second_level:
        return None
    return first_level < second_level


def _get_column_level(name: str) -> int | None:
    words = normalize_column_name(WORD_BOUNDARY.sub(" ", name)).split("_")
    stems = {word if word in COLUMN_LEVELS else word.removesuffix("id") for word in words}
    # An id such as `doc_alpha` has other words too.
    if not stems <= {*COLUMN_LEVELS, *NEUTRAL_COLUMN_WORDS}:
        return None
    return next((level for word, level in COLUMN_LEVELS.items() if word in stems), None)


def _is_title(text: str, later_texts: list[str]) -> bool:
    """Return whether `text` is a title or column names, by contrast with `later_texts`."""
    cells = _split_cells(text)
    words = cells[0].split() if cells else []
    if not later_texts or not words or re.match(LIST_LINE_PATTERN, text):
        return False
    if all(map(has_digit, words[:2])):
        return False
    if any(_parse_header(later_text) is not None for later_text in later_texts):
        return True
    if len(cells) > 1:
        return len(words) > 1 and _is_delimited(later_texts[-1])
    if len(words) == 1 or _is_delimited(later_texts[-1]):
        return True
    # In a file that blanks separate, a title has the form of a pair and its text.
    return (
        len(words) > 2
        and not has_digit(words[0])
        and all(has_digit(later_text.split()[0]) for later_text in later_texts)
    )


def _is_delimited(text: str) -> bool:
    """Return whether something other than blanks separates the ids of the line `text`."""
    return _detect_pattern(text) != PAIR_LINE_PATTERN or bool(re.match(r"\S+ *\t", text))


def _normalize_pairs(
    pairs: pl.DataFrame, prefix: str, limits: Limits, report: Report
) -> pl.DataFrame:
    if prefix:
        pairs = pairs.with_columns(
            (prefix + pl.col(name).str.strip_prefix(prefix)).alias(name) for name in ("id", "class")
        )
    is_long = pl.any_horizontal(pl.col("id", "class").str.len_bytes() > limits.id_bytes)
    LONG_ID.report(report, pairs.filter(is_long))
    return pairs.filter(pl.col("id") != pl.col("class"))


def _write_partitions(directory: Path, row_count: int, report: Report) -> tuple[pl.DataFrame, int]:
    """Write the blocks in `directory` without repeats, partitioned by the hash of the id.

    Returns the rows whose id is also a class, and the number of all rows.
    """
    blocks, partition_count = (
        pl.scan_parquet(directory / "block-*"),
        math.ceil(row_count / PARTITION_ROWS),
    )
    links, id_count = [], 0
    for index in range(partition_count):
        rows = blocks.filter(pl.col("id").hash() % partition_count == index)
        pairs = rows.collect(engine="streaming")
        if pairs["id"].n_unique() < pairs.height:
            repeats = find_duplicate_rows(pairs, "id")
            TWO_CLASSES.report(report, repeats.filter(pl.col("class") != pl.col("first_class")))
            report.raise_errors()
            pairs = pairs.unique("id")
        classes = blocks.select("class").filter(pl.col("class").hash() % partition_count == index)
        linked_ids = classes.unique().collect(engine="streaming")
        links.append(pairs.join(linked_ids, left_on="id", right_on="class", how="semi"))
        pairs.write_parquet(directory / f"partition-{index}", compression="lz4")
        id_count += pairs.height
    return pl.concat(links), id_count


def _resolve_chains(links: pl.DataFrame, report: Report) -> pl.DataFrame:
    """Return `links` with each class replaced by the end of its chain. Raises at a cycle."""
    # Each pass doubles the distance that a row has followed.
    for _ in range(links.height.bit_length() + 1):
        successors = links.select(pl.col("id").alias("class"), successor="class")
        joined = links.join(successors, "class", "left")
        if joined["successor"].null_count() == joined.height:
            return links
        links = joined.select("line", "id", pl.coalesce("successor", "class").alias("class"))
    CYCLE.report(report, joined.drop_nulls("successor"))
    report.raise_errors()
    return links
