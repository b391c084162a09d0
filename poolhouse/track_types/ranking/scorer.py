"""Scoring rankings on graded documents."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl
from django.utils.translation import ngettext

from campaign.documents.catalogs import Catalog
from campaign.models import QrelsVersion, Task
from campaign.storage.files import load_table
from cranfield.formats.qrels_details import write_detailed_qrels
from cranfield.measures import parse_measures
from cranfield.measures.registry import list_required_details
from runs.models import Run, Scoring
from runs.scores.measures import (
    INTERPOLATED_PRECISION_MEASURES,
    LANGUAGE_DEPTHS,
    RETRIEVED_MEASURE,
    STANDARD_MEASURES,
    UNJUDGED_MEASURE,
    compute_judged_fractions,
    compute_run_scores,
    get_language_measure_names,
)
from runs.track_types import RunScores, Scorer


class RankingScorer(Scorer):
    size_measure = RETRIEVED_MEASURE
    topic_scores_reveal_qrels = False

    def get_computed_measure_names(self, task: Task, languages: Sequence[str]) -> list[str]:
        names = [*task.measures, *STANDARD_MEASURES]
        if len(languages) > 1:
            names += [f"{name}@{depth}" for depth in LANGUAGE_DEPTHS for name in ("P", "P_LD")]
            for language in languages:
                names += get_language_measure_names(language).values()
        names += [*INTERPOLATED_PRECISION_MEASURES, UNJUDGED_MEASURE, RETRIEVED_MEASURE]
        return list(dict.fromkeys(names))

    def build_task_qrels(
        self, catalog: Catalog, version: QrelsVersion, settings: dict[str, Any], topics: list[str]
    ) -> pl.DataFrame:
        qrels = load_table(version.file)
        details = list_required_details(parse_measures(settings["measures"]))
        qrels = qrels.select("topic", "document", "grade", *filter(qrels.__contains__, details))
        qrels = qrels.filter(pl.col("topic").is_in(topics))
        task_documents = catalog.locate_documents(qrels["document"]).filter(
            pl.col("collection").is_in(settings["collections"])
        )
        qrels = qrels.join(task_documents, on="document", how="semi", maintain_order="left")
        if settings["drop_topics_without_relevant"]:
            qrels = qrels.filter(pl.col("grade").max().over("topic") >= settings["relevance_level"])
        return qrels

    def write_task_qrels(self, qrels: pl.DataFrame) -> bytes:
        return write_detailed_qrels(qrels)

    def score_runs(
        self,
        version: QrelsVersion,
        settings: dict[str, Any],
        qrels: pl.DataFrame,
        runs: list[Run],
        report_progress: Callable[[int, int], None],
    ) -> RunScores:
        scores = compute_run_scores(version, settings, qrels, runs, report_progress)
        return RunScores(scores.means, compute_judged_fractions(scores), scores.per_topic)

    def describe_scoring(self, scoring: Scoring) -> str:
        return ngettext(
            "Qrels version %(number)d, %(topics)d topic, grade %(level)d and above relevant.",
            "Qrels version %(number)d, %(topics)d topics, grade %(level)d and above relevant.",
            scoring.topics,
        ) % {
            "number": scoring.version.number,
            "topics": scoring.topics,
            "level": scoring.settings["relevance_level"],
        }
