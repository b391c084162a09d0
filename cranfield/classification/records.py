"""Locating the id and the label of each record, in JSON, a table or lines of two fields."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import polars as pl

from cranfield.diagnostics import InputError, Report, build_input_error
from cranfield.formats.delimited import (
    HEADER_SEARCH_ROWS,
    Row,
    iterate_lines,
    normalize_column_name,
)
from cranfield.formats.json_records import STARTS_AS_JSON, read_json_records
from cranfield.formats.tables import stream_table, validate_row_width

# Each list of column names is in order of priority.
ID_NAMES = ["id", "item", "item_id", "docno", "docid", "doc_id", "document_id", "image_id"]
FALLBACK_ID_NAMES = ["document", "image", "filename", "file_name", "file"]
NEUTRAL_LABEL_NAMES = [
    *("label", "labels", "class", "classes", "class_label", "category", "categories"),
    *("target", "concepts", "tags"),
]
GOLD_LABEL_NAMES = ["gold", "gold_label", "gold_labels", "true_label", "truth", "y_true"]
PREDICTION_NAMES = [
    *("prediction", "predictions", "predicted", "predicted_label", "predicted_labels"),
    *("predicted_class", "pred", "pred_label", "y_pred"),
]
# The columns of an item file, which are never taken for a label column with an unknown name.
CONTENT_NAMES = {"text", "sentence", "tweet", "tweet_text", "title", "caption", "image", "url"}
ID_NAME_PATTERN = re.compile(r".+_id|(?:tweet|sentence|image|item|post|article|u)id|index")
FORMAT_REMEDY = "Give a table with the header id and label, or JSON Lines with those fields."


class LabelRecord(NamedTuple):
    line: int
    id: object
    value: object


class _HeaderNames:
    """The container of the names that identify a header row."""

    def __init__(self, label_names: Sequence[str]) -> None:
        self.names = {*ID_NAMES, *FALLBACK_ID_NAMES, *label_names}

    def __contains__(self, name: object) -> bool:
        return name in self.names or ID_NAME_PATTERN.fullmatch(str(name)) is not None


def read_label_records(
    content: str | list[list[Row]], label_names: Sequence[str], report: Report
) -> Iterator[LabelRecord]:
    """Return the records of `content`. The first of `label_names` that it has holds the labels."""
    if isinstance(content, str) and STARTS_AS_JSON.match(content):
        return _read_json(content, label_names, report)
    header_names = _HeaderNames(label_names)
    header, rows = stream_table(content, header_names, report, keeps_header_spelling=True)
    first_rows = list(islice(rows, HEADER_SEARCH_ROWS))
    if isinstance(content, str) and _is_whitespace_separated(header, first_rows, content):
        return _read_whitespace_separated(content, header_names)
    rows = (row for row in chain(first_rows, rows) if not _is_comment(row))
    if header is None:
        return _read_headerless(rows, report)
    return _read_table(header, rows, label_names, report)


def split_plain_table(text: str, label_names: Sequence[str]) -> pl.DataFrame | None:
    """Return the columns line, id and cell, or None unless `text` needs no parsing.

    That is a header of an id and a label column, and rows of two cells without quotes or escapes.
    """
    header = re.match(r"([a-z_]+)([\t,])([a-z_]+)\n", text)
    if not header or header[3] not in label_names or header[1] not in _HeaderNames(()):
        return None
    id_name, separator, _label_name = header.groups()
    lines = pl.Series([text[header.end() :].removesuffix("\n")]).str.split("\n")[0]
    if not lines.str.contains(rf"^[\w][\w.:/@+=-]*{separator}[^\"'\t{separator}]*$").all():
        return None
    rows = lines.str.split_exact(separator, 1).struct.rename_fields(["id", "cell"]).struct.unnest()
    # A repeated header, as in concatenated files, is not an item.
    return None if id_name in rows["id"] else rows.with_row_index("line", 2)


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("# ") or row.cells[0] == "#"


def _is_whitespace_separated(header: list[str] | None, rows: list[Row], text: str) -> bool:
    if header and len(header) > 1:
        return False
    spaced_count = sum(len(row.cells[0].split()) > 1 for row in rows)
    return spaced_count * 2 > len(rows) and "\t" not in text[:10_000]


def _read_whitespace_separated(text: str, header_names: _HeaderNames) -> Iterator[LabelRecord]:
    is_first = True
    for line, line_text in enumerate(iterate_lines(text), 1):
        if not (cells := line_text.split(None, 1)) or cells[0] == "#" or cells[0][:3] == "```":
            continue
        if not (is_first and normalize_column_name(cells[0]) in header_names):
            yield LabelRecord(line, cells[0], cells[1] if cells[1:] else "")
        is_first = False


def _read_headerless(rows: Iterator[Row], report: Report) -> Iterator[LabelRecord]:
    for line, (item_id, *cells) in rows:
        if any(cells[1:]):
            reason = f"has {len(cells) + 1} cells, and no header says which is the label"
            raise build_input_error(report.file, "no header", reason, FORMAT_REMEDY, line)
        yield LabelRecord(line, item_id, cells[0] if cells else "")


def _find_id_name(names: Sequence[str], report: Report, line: int | None) -> str | None:
    candidates = [name for name in ID_NAMES if name in names][:1]
    candidates = candidates or list(filter(ID_NAME_PATTERN.fullmatch, names))
    # A column `index` usually numbers the rows.
    candidates = [name for name in candidates if name != "index"] or candidates
    if len(candidates) > 1:
        reason = f"both {candidates[0]} and {candidates[1]} could hold the item ids"
        remedy = "Name the column of the item ids id."
        raise build_input_error(report.file, "ambiguous id", reason, remedy, line)
    return next(chain(candidates, (name for name in FALLBACK_ID_NAMES if name in names)), None)


def _find_label_name(
    names: Sequence[str], label_names: Sequence[str], report: Report
) -> str | None:
    candidates = [name for name in label_names if name in names]
    if len(candidates) > 1:
        reason = f"has the columns {' and '.join(candidates)}, of which {candidates[0]} was read"
        report.warn("several label columns", reason, "If that is the wrong one, remove it.")
    return next(iter(candidates), None)


def _build_missing_column_error(
    role: str, names: Sequence[str], report: Report, line: int | None = None
) -> InputError:
    reason = f"has no {role} column among {', '.join(names[:10])[:200]}"
    return build_input_error(report.file, "missing column", reason, FORMAT_REMEDY, line)


def _read_table(
    header: list[str], rows: Iterator[Row], label_names: Sequence[str], report: Report
) -> Iterator[LabelRecord]:
    names = list(map(normalize_column_name, header))
    label_name = _find_label_name(names, label_names, report)
    other_names = [name for name in names if name and name != label_name]
    id_name = _find_id_name(other_names, report, None)
    if id_name is None and label_name and len(other_names) == 1:
        id_name = other_names[0]
    if id_name is None:
        raise _build_missing_column_error("id", header, report)
    id_index = names.index(id_name)
    value_indexes = [index for index, name in enumerate(names) if name and index != id_index]
    if label_name:
        value_indexes = [names.index(label_name)]
    if all(names[index] in CONTENT_NAMES for index in value_indexes) and not label_name:
        raise _build_missing_column_error("label", header, report)
    for row in rows:
        if not validate_row_width(row, header, report):
            continue
        cells = row.cells + [""] * (len(header) - len(row.cells))
        if len(value_indexes) == 1:
            yield LabelRecord(row.line, cells[id_index], cells[value_indexes[0]])
        # An indicator matrix: a column of 0 and 1 for each label.
        elif all(cells[index] in ("0", "1") for index in value_indexes):
            labels = [header[index] for index in value_indexes if cells[index] == "1"]
            yield LabelRecord(row.line, cells[id_index], labels)
        else:
            raise _build_missing_column_error("label", header, report, row.line)


def _read_json(text: str, label_names: Sequence[str], report: Report) -> Iterator[LabelRecord]:
    keys_by_layout: dict[tuple[str, ...], tuple[str | None, str | None]] = {}
    for index, (line, record) in enumerate(read_json_records([text], report)):
        if not isinstance(record, dict):
            report.error("bad JSON", "is not a JSON object", FORMAT_REMEDY, line)
            continue
        if (layout := tuple(record)) not in keys_by_layout:
            keys_by_layout[layout] = _find_json_keys(layout, label_names, report, line)
        id_key, label_key = keys_by_layout[layout]
        if id_key and label_key:
            yield LabelRecord(line, record[id_key], record[label_key])
        elif id_key or label_key or index:
            raise _build_missing_column_error("label" if id_key else "id", layout, report, line)
        else:
            yield from _read_json_mapping(text, record, line, report)


def _find_json_keys(
    keys: Sequence[str], label_names: Sequence[str], report: Report, line: int
) -> tuple[str | None, str | None]:
    keys_by_name: dict[Any, str] = {normalize_column_name(key): key for key in keys}
    label_name = _find_label_name(list(keys_by_name), label_names, report)
    id_name = _find_id_name([name for name in keys_by_name if name != label_name], report, line)
    return keys_by_name.get(id_name), keys_by_name.get(label_name)


def _read_json_mapping(
    text: str, mapping: dict[str, Any], line: int, report: Report
) -> Iterator[LabelRecord]:
    """Return the entries of one object from ids to labels, including those with a repeated id."""
    try:
        pairs = json.loads(text, object_pairs_hook=tuple, strict=False)
    except ValueError:
        pairs = None
    if not isinstance(pairs, tuple):
        raise _build_missing_column_error("id", list(mapping), report, line)
    return (LabelRecord(line, item_id, mapping.get(item_id)) for item_id, _value in pairs)
