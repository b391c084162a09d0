"""Scoring runs of answers. Scores use the qrels version only, not the current answer keys."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from django.utils.translation import ngettext

from campaign.documents.catalogs import Catalog
from campaign.models import QrelsVersion, Task
from campaign.storage.files import load_table
from cranfield.qa.answers import NIL
from cranfield.qa.qrels import QRELS_TAG, convert_grades_to_verdicts
from runs.models import Run, Scoring
from runs.track_types import RunScores, Scorer
lazy from cranfield.qa.judged import build_judged_answers
lazy from cranfield.qa.measures import (
    QA_MEASURES,
    group_by_question_type,
    parse_qa_measures,
    score_judged_answers,
)
lazy from cranfield.qa.runs import write_answers
lazy from runs.scores.qrels import load_scored_rankings


def build_task_verdicts(
    catalog: Catalog, version: QrelsVersion, settings: dict[str, Any], topics: list[str]
) -> pl.DataFrame:
    """Return the columns topic, type, document, answer and verdict, with a NIL row per question.

    A question that `version` lacks is omitted, because its NIL has no verdict. If `version` lacks
    one of the target languages, all questions are omitted.
    """
    nil_topic_sets = [set(version.no_answer.get(code, ())) for code in settings["languages"]]
    has_all_languages = nil_topic_sets and version.no_answer.keys() >= set(settings["languages"])
    types = {
        topic: version.question_types[topic] for topic in topics if topic in version.question_types
    }
    types = types if has_all_languages else {}
    judgments = load_table(version.file).filter(pl.col("topic").is_in(list(types)))
    if len(settings["collections"]) < len(catalog.collections):
        locations = catalog.locate_items(judgments["document"])
        task_locations = locations.filter(pl.col("collection").is_in(settings["collections"]))
        judgments = judgments.join(task_locations, on="document", how="semi", maintain_order="left")
    answers = convert_grades_to_verdicts(judgments, types)
    nil_rows = [
        (
            topic,
            code,
            NIL,
            "",
            "R" if all(topic in nil_topics for nil_topics in nil_topic_sets) else "W",
        )
        for topic, code in types.items()
    ]
    verdicts = pl.concat([pl.DataFrame(nil_rows, answers.schema, orient="row"), answers])
    return verdicts.sort("topic", maintain_order=True)


def format_typed_measure_name(measure: str, question_type: str) -> str:
    """Return the name of `measure` restricted to `question_type`, such as accuracy:factoid."""
    return f"{measure}:{question_type}"


def score_answers(
    settings: dict[str, Any], qrels: pl.DataFrame, runs: list[Run], answers: list[pl.DataFrame]
) -> tuple[dict[str, Any], dict[str, float], pl.DataFrame]:
    """Return the mean scores and the judged fraction by run id, and the per-question scores."""
    measures, run_ids = parse_qa_measures(settings["computed"]), [str(run.pk) for run in runs]
    judged = build_judged_answers(answers, qrels)
    means = score_judged_answers(judged, measures)
    for question_type, type_answers in group_by_question_type(judged).items():
        for run_means, type_means in zip(
            means, score_judged_answers(type_answers, measures), strict=True
        ):
            run_means |= {
                format_typed_measure_name(name, question_type): value
                for name, value in type_means.items()
            }
    judged_fractions = 1 - judged.unjudged.sum(axis=1) / np.maximum(judged.answers.sum(axis=1), 1)
    columns = {"right": judged.is_correct, "confidence": judged.confidence}
    columns |= {measure.name: measure.function(judged) for measure in measures if measure.is_mean}
    per_topic_columns = {
        "run": np.repeat(run_ids, len(judged.questions)),
        "topic": judged.questions.tolist() * len(runs),
        **{name: values.astype(np.float64).ravel() for name, values in columns.items()},
    }
    return (
        dict(zip(run_ids, means, strict=True)),
        dict(zip(run_ids, judged_fractions.tolist(), strict=True)),
        pl.DataFrame(per_topic_columns),
    )


class QaScorer(Scorer):
    size_measure = "answered"
    extra_columns = ["unjudged"]
    # A question's score tells a team whether its answer, or its NIL, is right.
    topic_scores_reveal_qrels = True
    # The verdict on NIL belongs to a target language, not to a collection.
    shares_judgments_by_language = True

    def get_computed_measure_names(self, task: Task, languages: Sequence[str]) -> list[str]:
        names = [*task.measures, *(measure.name for measure in QA_MEASURES)]
        return [measure.name for measure in parse_qa_measures(names)]

    def has_topic_scores(self, measure: Any) -> bool:
        return measure.is_mean

    def build_task_qrels(
        self, catalog: Catalog, version: QrelsVersion, settings: dict[str, Any], topics: list[str]
    ) -> pl.DataFrame:
        return build_task_verdicts(catalog, version, settings, topics)

    def write_task_qrels(self, qrels: pl.DataFrame) -> bytes:
        return write_answers(qrels, QRELS_TAG)

    def score_runs(
        self,
        version: QrelsVersion,
        settings: dict[str, Any],
        qrels: pl.DataFrame,
        runs: list[Run],
        report_progress: Callable[[int, int], None],
    ) -> RunScores:
        answers = list(load_scored_rankings(version, runs))
        return RunScores(*score_answers(settings, qrels, runs, answers))

    def describe_scoring(self, scoring: Scoring) -> str:
        return ngettext(
            "Qrels version %(number)d, %(topics)d question.",
            "Qrels version %(number)d, %(topics)d questions.",
            scoring.topics,
        ) % {"number": scoring.version.number, "topics": scoring.topics}
