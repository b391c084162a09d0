"""Scoring generated answers. Scores use the nuggets that the version pins, not the current ones."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl
from django.utils.translation import ngettext

from campaign.documents.catalogs import Catalog
from campaign.models import QrelsVersion, Task
from campaign.storage.files import load_table
from poolhouse.track_types.rag.task_settings import get_task_settings
from runs.models import Run, Scoring
from runs.track_types import RunScores, Scorer
lazy from cranfield.rag.judged import join_judgments
lazy from cranfield.rag.judgment_files import write_judgments
lazy from cranfield.rag.measures import (
    ANSWER_MEASURES,
    compute_topic_scores,
    select_items,
    summarize_topic_scores,
)
lazy from cranfield.rag.nuggets import NUGGET_SCHEMA
lazy from runs.scores.qrels import load_scored_rankings


def load_pinned_nuggets(version: QrelsVersion) -> pl.DataFrame:
    return load_table(version.type_file) if version.type_file else NUGGET_SCHEMA.to_frame()


def load_answers(version: QrelsVersion, topics: list[str], runs: list[Run]) -> pl.DataFrame:
    """Return the answers of `runs` to `topics`. The column `run` has a run's primary key."""
    return pl.concat(
        table.filter(pl.col("topic").is_in(topics)).with_columns(run=pl.lit(str(run.pk)))
        for run, table in zip(runs, load_scored_rankings(version, runs), strict=True)
    )


class RagScorer(Scorer):
    size_measure = "answered"
    extra_columns = ["unjudged"]
    # Nuggets belong to a topic, not to a collection.
    shares_judgments_by_topic = True

    def get_scoring_settings(self, task: Task) -> dict[str, Any]:
        return {"judged_citations": get_task_settings(task).judged_citations}

    def get_computed_measure_names(self, task: Task, languages: Sequence[str]) -> list[str]:
        return [measure.name for measure in ANSWER_MEASURES]

    def build_task_qrels(
        self, catalog: Catalog, version: QrelsVersion, settings: dict[str, Any], topics: list[str]
    ) -> pl.DataFrame:
        judgments = load_table(version.file, ["topic", "document", "grade"])
        judgments = judgments.filter(pl.col("topic").is_in(topics), pl.col("grade") >= 0)
        # A report on a few topics then reads only their row groups.
        return judgments.sort("topic", maintain_order=True)

    def write_task_qrels(self, qrels: pl.DataFrame) -> bytes:
        return write_judgments(qrels, NUGGET_SCHEMA.to_frame())

    def write_scoring_qrels(self, scoring: Scoring) -> bytes:
        return write_judgments(load_table(scoring.qrels), load_pinned_nuggets(scoring.version))

    def score_runs(
        self,
        version: QrelsVersion,
        settings: dict[str, Any],
        qrels: pl.DataFrame,
        runs: list[Run],
        report_progress: Callable[[int, int], None],
    ) -> RunScores:
        run_ids, topics = [str(run.pk) for run in runs], qrels["topic"].unique().sort().to_list()
        answers, nuggets = load_answers(version, topics, runs), load_pinned_nuggets(version)
        judged = join_judgments(answers, nuggets, qrels, settings["judged_citations"])
        per_topic = compute_topic_scores(judged, run_ids, topics)
        fractions = select_items(judged).group_by("run").agg(pl.col("grade").is_not_null().mean())
        return RunScores(
            summarize_topic_scores(per_topic),
            dict.fromkeys(run_ids, 1.0) | dict(fractions.iter_rows()),
            per_topic,
        )

    def describe_scoring(self, scoring: Scoring) -> str:
        return ngettext(
            "Qrels version %(number)d, %(topics)d topic.",
            "Qrels version %(number)d, %(topics)d topics.",
            scoring.topics,
        ) % {"number": scoring.version.number, "topics": scoring.topics}
