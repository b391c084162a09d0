"""`evaluate_labels`: scoring a classification run from files or mappings."""

import io
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from cranfield.api import InputWarning, TableLike
from cranfield.classification.label_values import LABEL_SEPARATOR
from cranfield.classification.measures import LABEL_MEASURES, parse_label_measures
from cranfield.classification.records import LabelRecord
from cranfield.classification.scoring import GoldLabels
from cranfield.classification.tables import LabelTable, build_label_table, read_labels
from cranfield.classification.validation import (
    report_missing_items,
    report_unknown_items,
    report_unknown_labels,
)
from cranfield.diagnostics import Report
from cranfield.formats.files import Upload
from cranfield.formats.frame_records import iterate_frame_records, write_json_lines
from cranfield.limits import Limits
from cranfield.measures import MeasureError

type LabelSource = TableLike | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class LabelEvaluation:
    """The result of `evaluate_labels`. `reports` has the warnings about the two inputs."""

    item_count: int
    scores: dict[str, float]
    # Columns: label, precision, recall, f1, and the counts gold, predicted and correct.
    classes: pl.DataFrame
    # Columns: gold, predicted (null for a missing item) and count. None if multi-label.
    confusion: pl.DataFrame | None
    reports: list[Report]


def evaluate_labels(
    gold: LabelSource,
    run: LabelSource,
    measures: Iterable[str] = tuple(LABEL_MEASURES),
    *,
    multi_label: bool = False,
    labels: Collection[str] = (),
    ignore_unknown_ids: bool = False,
    encoding: str | None = None,
    warn: bool = True,
) -> LabelEvaluation:
    """Score `run` on the items of `gold`. Each is a file, a frame, or a dict of ids to labels.

    `labels` are the labels that a run may use, by default those in `gold`. Raises InputError for
    an unknown or repeated id or an unknown label, and MeasureError for an unknown measure.
    `ignore_unknown_ids` skips the items of a run that have no gold label.
    """
    parsed_measures = parse_label_measures(measures)
    gold_table = _load_table(gold, "gold", multi_label, labels, encoding)
    known_labels = list(labels) or gold_table.labels
    report_unknown_labels(gold_table, known_labels)
    gold_table.report.raise_errors()
    if not (multi_label or labels):
        _report_joined_labels(gold_table.report, known_labels)
    for measure in parsed_measures:
        if measure.label is not None and measure.label not in known_labels:
            raise MeasureError(f"{measure.name} names the unknown label {measure.label}.")
    run_table = _load_table(run, "run", multi_label, known_labels, encoding)
    if not ignore_unknown_ids:
        report_unknown_items(run_table, gold_table.table["id"])
    report_unknown_labels(run_table, known_labels)
    run_table.report.raise_errors()
    report_missing_items(run_table.report, run_table.table["id"], gold_table.table["id"])
    reports = [gold_table.report, run_table.report]
    for report in reports:
        if warn and report.warnings:
            warnings.warn("\n".join(report.lines()), InputWarning, stacklevel=2)
    judged = GoldLabels(gold_table.table).join_run(run_table.table)
    return LabelEvaluation(
        gold_table.table.height,
        judged.compute_scores(parsed_measures),
        judged.build_class_table(),
        None if multi_label else judged.build_confusion_table(),
        reports,
    )


def _load_table(
    source: Any, role: str, multi_label: bool, labels: Collection[str], encoding: str | None
) -> LabelTable:
    options: dict[str, Any] = {"multi_label": multi_label, "known_labels": labels}
    if isinstance(source, pl.LazyFrame) or hasattr(source, "columns"):
        source = Upload(role, io.BytesIO(write_json_lines(iterate_frame_records(source))))
    if not isinstance(source, Mapping):
        return read_labels(source, is_run=role == "run", encoding=encoding, **options)
    records = (
        LabelRecord(line, item_id, list(value) if isinstance(value, set | tuple) else value)
        for line, (item_id, value) in enumerate(source.items(), 1)
    )
    return build_label_table(records, Report(role), limits=Limits.from_environment(), **options)


def _report_joined_labels(report: Report, labels: list[str]) -> None:
    """Warn if a label of a single-label file looks like a list of other labels."""
    label_set = set(labels)
    for label in labels:
        parts = [part.strip() for part in LABEL_SEPARATOR.split(label.replace(",", ";"))]
        if len(parts) > 1 and not label_set.isdisjoint(parts):
            remedy = "If an item can have several labels, use --multi-label."
            report.warn("joined labels", f"{label} was read as one label", remedy)
