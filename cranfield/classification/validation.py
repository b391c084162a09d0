"""Validation of a label table against a task's items and labels."""

from collections.abc import Collection

import polars as pl

from cranfield.classification.tables import LabelTable
from cranfield.diagnostics import Report
from cranfield.formats.row_diagnostics import DiagnosticTemplate

MAX_LISTED_LABELS = 12

UNKNOWN_ITEM = DiagnosticTemplate(
    "unknown item",
    "error",
    "item {id} is not one of the items",
    "Use the ids of the item file exactly, with their letter case and leading zeros.",
)
MISSING_ITEM = DiagnosticTemplate(
    "missing item", "warning", "item {id} is missing from the run", "A missing item is wrong."
)


def report_unknown_items(labels: LabelTable, item_ids: pl.Series) -> None:
    is_known = pl.col("id").is_in(item_ids.implode())
    UNKNOWN_ITEM.report(labels.report, labels.table.filter(~is_known).drop("labels"))


def report_missing_items(report: Report, run_ids: pl.Series, item_ids: pl.Series) -> None:
    missing_ids = item_ids.filter(~item_ids.is_in(run_ids.implode()))
    MISSING_ITEM.report(report, missing_ids.sort().to_frame("id"))


def report_unknown_labels(labels: LabelTable, known_labels: Collection[str]) -> None:
    rows = labels.table.explode("labels", empty_as_null=False)
    names = sorted(known_labels)
    listed_names = ", ".join(names[:MAX_LISTED_LABELS]) + (
        f", and {len(names) - MAX_LISTED_LABELS:,} more" if names[MAX_LISTED_LABELS:] else ""
    )
    template = DiagnosticTemplate(
        "unknown label",
        "error",
        "item {id} has the unknown label {labels}",
        f"Write each label exactly as one of: {listed_names}.",
    )
    template.report(labels.report, rows.filter(~pl.col("labels").is_in(names)))
