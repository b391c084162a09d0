"""Reading and writing tables of item ids and their labels."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

import polars as pl

from cranfield.classification.label_values import describe_invalid_label, parse_labels
from cranfield.classification.records import (
    FORMAT_REMEDY,
    GOLD_LABEL_NAMES,
    NEUTRAL_LABEL_NAMES,
    PREDICTION_NAMES,
    LabelRecord,
    read_label_records,
    split_plain_table,
)
from cranfield.diagnostics import Report
from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.ids import validate_id
from cranfield.formats.row_diagnostics import (
    DiagnosticTemplate,
    find_duplicate_rows,
    format_excerpt,
)
from cranfield.formats.tables import escape_formula, read_text_or_sheets
from cranfield.limits import Limits

LABEL_TABLE_SCHEMA = pl.Schema(
    {"line": pl.Int64(), "id": pl.String(), "labels": pl.List(pl.String)}
)
# Joins an item's labels while a frame is built. No valid label contains it.
UNIT_SEPARATOR = "\x1f"

REPEATED_ID = DiagnosticTemplate(
    "repeated id",
    "error",
    "item {id} is already {first_location}",
    "List each item once. In a multi-label task, separate its labels with semicolons.",
)


@dataclass(frozen=True)
class LabelTable:
    """`table` has LABEL_TABLE_SCHEMA. Each item's labels are distinct and sorted."""

    table: pl.DataFrame
    report: Report

    @property
    def labels(self) -> list[str]:
        """The sorted labels that occur in the table."""
        return list_labels(self.table)


def list_labels(table: pl.DataFrame) -> list[str]:
    return table["labels"].explode(empty_as_null=False).drop_nulls().unique().sort().to_list()


def read_labels(
    source: Source,
    *,
    is_run: bool = False,
    multi_label: bool = False,
    known_labels: Collection[str] = (),
    label_column: str | None = None,
    encoding: str | None = None,
    limits: Limits | None = None,
) -> LabelTable:
    """Read gold labels or, if `is_run`, predictions. Raises InputError for an invalid file.

    `known_labels` are never split at a comma or a blank. Other labels are not refused here.
    """
    report, limits = Report(get_source_name(source)), limits or Limits.from_environment()
    # A run may keep the gold column of its input, so the column of predictions has priority.
    label_names = [*(PREDICTION_NAMES if is_run else GOLD_LABEL_NAMES), *NEUTRAL_LABEL_NAMES]
    label_names += GOLD_LABEL_NAMES if is_run else PREDICTION_NAMES
    if label_column:
        label_names = [normalize_column_name(label_column)]
    content = read_text_or_sheets(source, report, None, encoding, limits)
    if isinstance(content, str) and (rows := split_plain_table(content, label_names)) is not None:
        table = _convert_plain_rows(rows, multi_label, frozenset(known_labels), limits)
        if table is not None:
            return LabelTable(table, report)
    records = read_label_records(content, label_names, report)
    return build_label_table(
        records, report, multi_label=multi_label, known_labels=known_labels, limits=limits
    )


def _convert_plain_rows(
    rows: pl.DataFrame, multi_label: bool, known_labels: Collection[str], limits: Limits
) -> pl.DataFrame | None:
    """Return `rows` in LABEL_TABLE_SCHEMA, or None if `build_label_table` has errors to report.

    It parses each distinct cell once, and is several times faster than reading row by row.
    """
    if rows["id"].is_duplicated().any() or (rows["id"].str.len_bytes() > limits.id_bytes).any():
        return None
    try:
        joined_labels = {
            cell: _join_labels(cell, multi_label=multi_label, known_labels=known_labels)
            for cell in rows["cell"].unique()
        }
    except _InvalidLabelError:
        return None
    rows = rows.select("line", "id", labels=pl.col("cell").replace_strict(joined_labels))
    return _split_joined_labels(rows).cast(LABEL_TABLE_SCHEMA)


def _split_joined_labels(table: pl.DataFrame) -> pl.DataFrame:
    labels = pl.col("labels").str.split(UNIT_SEPARATOR).list.filter(pl.element() != "")
    return table.with_columns(labels)


def build_label_table(
    records: Iterable[LabelRecord],
    report: Report,
    *,
    multi_label: bool,
    known_labels: Collection[str],
    limits: Limits,
) -> LabelTable:
    """Validate the ids and labels of `records`. Raises InputError if `report` has an error."""
    convert = partial(_join_labels, multi_label=multi_label, known_labels=frozenset(known_labels))
    convert_text = lru_cache(maxsize=2**16)(convert)
    rows = []
    for line, raw_id, value in records:
        if (item_id := validate_id(raw_id, "item", line, report, limits)) is None:
            continue
        try:
            rows.append((line, item_id, (convert_text if type(value) is str else convert)(value)))
        except _InvalidLabelError as error:
            kind, reason, remedy = error.args
            report.error(kind, f"item {format_excerpt(item_id)} {reason}", remedy, line)
    if not (rows or report.errors):
        report.error("no items", "holds no items", FORMAT_REMEDY)
    table = pl.DataFrame(rows, {**LABEL_TABLE_SCHEMA, "labels": pl.String}, orient="row")
    if table["id"].n_unique() < table.height:
        REPEATED_ID.report(report, find_duplicate_rows(table, "id"))
    report.raise_errors()
    return LabelTable(_split_joined_labels(table), report)


class _InvalidLabelError(ValueError):
    """The arguments are the problem's kind, reason and remedy."""


def _join_labels(value: object, *, multi_label: bool, known_labels: Collection[str]) -> str:
    try:
        labels = parse_labels(value, is_multi_label=multi_label, known_labels=known_labels)
    except ValueError:
        reason = f"has {format_excerpt(value)}, which is neither a label nor a list of labels"
        raise _InvalidLabelError("bad label", reason, "Write each label as text.") from None
    for label in labels:
        if problem := describe_invalid_label(label, multi_label=multi_label):
            reason = f"has the label {format_excerpt(label)}, which {problem}"
            raise _InvalidLabelError("bad label", reason, "Correct it, and check the separator.")
    if not multi_label and not labels:
        remedy = "Give it a label, or remove its line."
        raise _InvalidLabelError("no label", "has no label", remedy)
    if not multi_label and len(labels) > 1:
        remedy = "Give each item one label, unless the task is multi-label."
        raise _InvalidLabelError("several labels", f"has {len(labels)} labels", remedy)
    return UNIT_SEPARATOR.join(labels)


def read_label_names(source: Source, encoding: str | None = None) -> list[str]:
    """Read a list of labels, one per line."""
    content = read_text_or_sheets(source, Report(get_source_name(source)), None, encoding, None)
    if isinstance(content, str):
        return split_label_names(content)
    return [row.cells[0] for sheet in content[:1] for row in sheet if row.cells[0]]


def split_label_names(text: str) -> list[str]:
    return [name for line in text.splitlines() if (name := line.strip())]


def write_labels(table: pl.DataFrame) -> bytes:
    """Return the columns id and labels as a TSV file that `read_labels` reads back."""
    rows = (
        (escape_formula(item_id), escape_formula(";".join(labels)))
        for item_id, labels in zip(table["id"].to_list(), table["labels"].to_list(), strict=True)
    )
    # A reader takes a quoted first name as evidence that the file's quotes are syntax.
    lines = ["\t".join(map(_quote_cell, row)) + "\n" for row in rows]
    header = '"id"\tlabel\n' if any('"' in line for line in lines) else "id\tlabel\n"
    return (header + "".join(lines)).encode()


def _quote_cell(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if '"' in cell else cell
