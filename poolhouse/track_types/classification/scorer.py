"""Scoring runs of labels. Scores use the labels that the qrels version pins."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import numpy as np
import polars as pl
from django.core.cache import caches
from django.utils.translation import ngettext

from campaign.documents.catalogs import Catalog
from campaign.models import QrelsVersion, Task
from campaign.storage.files import count_table_rows, load_table
from poolhouse.track_types.classification.label_codes import LabelCodec
from runs.models import Run, Scoring
from runs.track_types import RunScores, Scorer
lazy from cranfield.classification.measures import LABEL_MEASURES, parse_label_measures
lazy from cranfield.classification.scoring import (
    BOOTSTRAP_SAMPLES,
    GoldLabels,
    JudgedLabels,
    compute_bootstrap_scores,
)
lazy from cranfield.classification.tables import write_labels
lazy from runs.scores.jobs import compute_fingerprint
lazy from runs.scores.qrels import load_scored_rankings

ANSWERED_COUNT = "answered"
# The item count, the per-class figures, and a single-label run's confusion table.
type ReportTables = tuple[int, pl.DataFrame, pl.DataFrame | None]


def build_gold_labels(qrels: pl.DataFrame) -> GoldLabels:
    return GoldLabels(qrels.rename({"document": "id"}))


def load_predictions(version: QrelsVersion, runs: list[Run]) -> Iterator[pl.DataFrame]:
    """Yield each run's columns topic, id and labels."""
    return (table.rename({"document": "id"}) for table in load_scored_rankings(version, runs))


def get_report_tables(
    version: QrelsVersion, settings: dict[str, Any], run: Run, judge_run: Callable[[], JudgedLabels]
) -> ReportTables:
    """Return the tables of the report of `run`. `judge_run` is called unless they are cached."""

    def compute_tables() -> ReportTables:
        judged, is_multi_label = judge_run(), LabelCodec.from_version(version).multi_label
        confusion = None if is_multi_label else judged.build_confusion_table()
        return len(judged.is_missing), judged.build_class_table(), confusion

    key = f"label-report:{version.file}:{compute_fingerprint(settings)}:{run.ranking}"
    return cast(ReportTables, caches["derived"].get_or_set(key, compute_tables))


class ClassificationScorer(Scorer):
    size_measure = ANSWERED_COUNT
    resamples_items = True
    # Pages show only intervals and p-values of the samples, and nothing about a single item.
    topic_scores_reveal_qrels = False

    def get_computed_measure_names(self, task: Task, languages: Sequence[str]) -> list[str]:
        return [measure.name for measure in parse_label_measures([*task.measures, *LABEL_MEASURES])]

    def build_task_qrels(
        self, catalog: Catalog, version: QrelsVersion, settings: dict[str, Any], topics: list[str]
    ) -> pl.DataFrame:
        qrels = load_table(version.file, ["topic", "document", "grade"])
        qrels = qrels.filter(pl.col("topic").is_in(topics))
        locations = catalog.locate_documents(qrels["document"])
        task_items = locations.filter(pl.col("collection").is_in(settings["collections"]))
        qrels = qrels.join(task_items, on="document", how="semi").sort("document")
        return LabelCodec.from_version(version).add_label_column(qrels)

    def write_task_qrels(self, qrels: pl.DataFrame) -> bytes:
        return write_labels(qrels.rename({"document": "id"}))

    def score_runs(
        self,
        version: QrelsVersion,
        settings: dict[str, Any],
        qrels: pl.DataFrame,
        runs: list[Run],
        report_progress: Callable[[int, int], None],
    ) -> RunScores:
        gold, measures = build_gold_labels(qrels), parse_label_measures(settings["computed"])
        is_in_scored_batch = pl.col("topic").is_in(qrels["topic"].unique().implode())
        means, judged_fractions, error_matrices = {}, {}, []
        for index, (run, table) in enumerate(
            zip(runs, load_predictions(version, runs), strict=True)
        ):
            report_progress(index, len(runs))
            judged, key = gold.join_run(table), str(run.pk)
            means[key] = judged.compute_scores(measures) | {ANSWERED_COUNT: judged.answered_count}
            row_count = table.select(is_in_scored_batch.sum()).item()
            judged_fractions[key] = judged.answered_count / max(row_count, judged.answered_count, 1)
            # Fills the cache, so that the report's first request need not read the run.
            get_report_tables(version, settings, run, lambda judged=judged: judged)  # type: ignore[misc]
            error_matrices.append((judged.labels, judged.error_matrix))
        samples = compute_bootstrap_scores(gold, error_matrices, measures)
        sample_indexes = np.tile(np.arange(BOOTSTRAP_SAMPLES), len(runs))
        columns = {
            "run": pl.Series(list(means))[np.arange(len(runs)).repeat(BOOTSTRAP_SAMPLES)],
            "topic": pl.Series(sample_indexes).cast(pl.String),
            **{name: values.ravel() for name, values in samples.items()},
        }
        return RunScores(means, judged_fractions, pl.DataFrame(columns))

    def describe_scoring(self, scoring: Scoring) -> str:
        item_count = count_table_rows(scoring.qrels)
        return ngettext(
            "Qrels version %(number)d, %(items)s item.",
            "Qrels version %(number)d, %(items)s items.",
            item_count,
        ) % {"number": scoring.version.number, "items": f"{item_count:,}"}
