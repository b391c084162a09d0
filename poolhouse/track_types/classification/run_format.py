"""Validating, storing and writing runs of labels."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import polars as pl

from campaign.models import Task
from campaign.storage.files import save_table
from cranfield.diagnostics import InputError
from cranfield.formats.files import Source
from cranfield.limits import Limits
from poolhouse.track_types.classification.label_codes import LabelCodec
from runs.track_types import RunFormat
lazy from cranfield.classification import validation
lazy from cranfield.classification.tables import read_labels, write_labels
lazy from cranfield.validation import UNKNOWN_DOCUMENT, ValidationResult
lazy from poolhouse.track_types.classification.items import (
    filter_task_items,
    load_frozen_items,
    load_items,
)
lazy from runs.submissions.storage import PARQUET_OPTIONS


@dataclass(frozen=True)
class LabelRun:
    """A validated run, in the form that `RunFormat.check` specifies."""

    # Columns: topic, document and labels.
    table: pl.DataFrame
    tag: str = ""

    def __len__(self) -> int:
        return self.table.height

    @property
    def lists(self) -> Self:
        return self

    @property
    def topics(self) -> list[str]:
        return self.table["topic"].unique().to_list()

    @property
    def documents(self) -> pl.Series:
        return self.table["document"]


def check_label_run(
    task: Task,
    source: Source,
    *,
    topics: Collection[str],
    limits: Limits,
    documents: object = None,
    **_constraints: Any,
) -> ValidationResult[LabelRun]:
    """Validate `source` against the items of the batches `topics`. It reads no gold label.

    Unless `documents` is None, an item outside the task's collections is an error too.
    """
    codec = LabelCodec.from_track(task.track)
    try:
        labels = read_labels(
            source,
            is_run=True,
            multi_label=codec.multi_label,
            known_labels=codec.names,
            limits=limits,
        )
    except InputError as error:
        return ValidationResult(None, error.report)
    stored_topics = task.track.topics.filter(identifier__in=topics)
    splits = dict(stored_topics.values_list("identifier", "split"))
    items = load_items(stored_topics)
    if deleted_ids := set(topics) - splits.keys():
        items = pl.concat([items, load_frozen_items(task.track, deleted_ids)])
        items = items.unique("id", keep="first")
    task_items = filter_task_items(task, items)
    validation.report_unknown_items(labels, items["id"])
    validation.report_unknown_labels(labels, codec.names)
    rows = labels.table.join(items, on="id", maintain_order="left")
    if documents is not None:
        reason = "item {id} is not in the task's collections"
        outside_rows = rows.join(task_items, on="id", how="anti")
        replace(UNKNOWN_DOCUMENT, reason=reason).report(labels.report, outside_rows)
    if labels.report.errors:
        return ValidationResult(None, labels.report)
    run = LabelRun(rows.select("topic", pl.col("id").alias("document"), "labels"))
    answered_splits = {splits.get(topic) for topic in run.topics}
    expected_topics = [topic for topic, split in splits.items() if split in answered_splits]
    expected_ids = task_items.filter(pl.col("topic").is_in(expected_topics))["id"]
    validation.report_missing_items(labels.report, run.documents, expected_ids)
    return ValidationResult(run, labels.report)


def build_run_format(task: Task) -> RunFormat:
    return RunFormat(
        check=partial(check_label_run, task),
        # `check` has reported each missing item.
        report_missing_topics=lambda run, topics: None,
        store=lambda run: save_table("labels", run.table, **PARQUET_OPTIONS),
        write=lambda table, name: write_labels(table.rename({"document": "id"})),
        compute_depth=lambda table: min(table.height, 1),
    )
