"""The measures of generated answers. Each is an aggregation over the rows of one answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from cranfield.measures.registry import MeasureError
from cranfield.rag.grades import FULL_SUPPORT
from cranfield.rag.judged import JudgedAnswers
from cranfield.rag.nuggets import VITAL

ANSWER_COLUMNS = ["run", "topic"]
# 1 for full support, 0.5 for partial support and 0 for none. Null if unjudged.
WORTH = pl.col("grade") / FULL_SUPPORT
NUGGET_WORTH = WORTH.fill_null(0)
STRICT_WORTH = NUGGET_WORTH == 1
IS_VITAL = pl.col("importance") == VITAL
WEIGHT = IS_VITAL.cast(pl.Float64) + 1


@dataclass(frozen=True, eq=False)
class AnswerMeasure:
    name: str
    explanation: str
    # The table whose rows `aggregation` reduces. A null result is 0.
    table: Literal["answers", "nuggets", "sentences", "items"]
    aggregation: pl.Expr
    # If true, a run's value is the sum over topics. Otherwise it is the mean.
    is_count: bool = False
    # None if the measure only describes a run, so that no value is better than another.
    higher_is_better: bool | None = True

    @property
    def notation(self) -> str:
        return self.name


ANSWER_MEASURES = [
    AnswerMeasure(
        "nugget_all",
        "The mean worth of all nuggets: 1 if supported, 0.5 if partly supported, and 0 if not.",
        "nuggets",
        NUGGET_WORTH.mean(),
    ),
    AnswerMeasure(
        "nugget_vital",
        "The mean worth of the vital nuggets, or 0 if the topic has none.",
        "nuggets",
        pl.when(IS_VITAL).then(NUGGET_WORTH).mean(),
    ),
    AnswerMeasure(
        "nugget_all_strict",
        "The share of all nuggets that the answer fully supports.",
        "nuggets",
        STRICT_WORTH.mean(),
    ),
    AnswerMeasure(
        "nugget_vital_strict",
        "The share of the vital nuggets that the answer fully supports, or 0 if there are none.",
        "nuggets",
        pl.when(IS_VITAL).then(STRICT_WORTH).mean(),
    ),
    AnswerMeasure(
        "nugget_weighted",
        "The mean worth of all nuggets, with vital ones weighing 2 and others 1.",
        "nuggets",
        (NUGGET_WORTH * WEIGHT).sum() / WEIGHT.sum(),
    ),
    AnswerMeasure(
        "support_precision",
        "The mean support of the sentences that cite. A sentence gets the mean of its judged "
        "citations: 1 for full support, 0.5 for partial support, and 0 for none.",
        "sentences",
        pl.when("has_citation").then("support").mean(),
    ),
    AnswerMeasure(
        "support_recall",
        "The mean support of all sentences. A sentence with no citation scores 0.",
        "sentences",
        pl.col("support").mean(),
    ),
    AnswerMeasure(
        "length",
        "The number of words in an answer. Neither more nor fewer is better.",
        "answers",
        pl.col("length").sum(),
        higher_is_better=None,
    ),
    AnswerMeasure(
        "answered", "The number of topics with an answer.", "answers", pl.len(), is_count=True
    ),
    AnswerMeasure(
        "unjudged",
        "The number of nuggets and citations that lack a judgment. They earn no credit.",
        "items",
        pl.col("grade").null_count(),
        is_count=True,
        higher_is_better=False,
    ),
]


def parse_answer_measures(names: Iterable[str]) -> list[AnswerMeasure]:
    """Return the distinct measures that `names` has, in any letter case. Raises MeasureError."""
    measures_by_name = {measure.name: measure for measure in ANSWER_MEASURES}
    measures = []
    for name in names:
        if name.lower() not in measures_by_name:
            raise MeasureError(
                f"{name} is not a measure of generated answers. "
                f"Choose from {', '.join(measures_by_name)}."
            )
        measures.append(measures_by_name[name.lower()])
    if not measures:
        raise MeasureError("Name at least one measure.")
    return list(dict.fromkeys(measures))


def compute_sentence_support(citations: pl.DataFrame) -> pl.DataFrame:
    """Return a row per sentence of `JudgedAnswers.citations`, with has_citation and support."""
    return citations.group_by(*ANSWER_COLUMNS, "sentence_index", maintain_order=True).agg(
        has_citation=pl.col("document").first().is_not_null(), support=WORTH.mean().fill_null(0)
    )


def select_items(judged: JudgedAnswers) -> pl.DataFrame:
    """Return the columns run, topic and grade of every nugget and citation due for judgment."""
    tables = (judged.nuggets, judged.citations.drop_nulls("document"))
    return pl.concat(table.select(*ANSWER_COLUMNS, "grade") for table in tables)


def compute_topic_scores(
    judged: JudgedAnswers,
    runs: Sequence[str],
    topics: Sequence[str],
    measures: Sequence[AnswerMeasure] = ANSWER_MEASURES,
) -> pl.DataFrame:
    """Return the columns run, topic and one per measure, for every pair of `runs` and `topics`."""
    tables = {
        "answers": judged.answers,
        "nuggets": judged.nuggets,
        "sentences": compute_sentence_support(judged.citations),
        "items": select_items(judged),
    }
    scores = (
        pl.Series("run", runs, pl.String)
        .to_frame()
        .join(
            pl.Series("topic", topics, pl.String).to_frame(),
            how="cross",
            maintain_order="left_right",
        )
    )
    for table_name, table in tables.items():
        aggregations = {
            measure.name: measure.aggregation for measure in measures if measure.table == table_name
        }
        values = table.group_by(ANSWER_COLUMNS).agg(**aggregations)
        scores = scores.join(values, ANSWER_COLUMNS, "left", maintain_order="left")
    names = [measure.name for measure in measures]
    return scores.select(*ANSWER_COLUMNS, pl.col(names).cast(pl.Float64).fill_null(0))


def summarize_topic_scores(
    scores: pl.DataFrame, measures: Sequence[AnswerMeasure] = ANSWER_MEASURES
) -> dict[str, dict[str, float]]:
    """Return each run's values by measure name, from the result of `compute_topic_scores`."""
    summaries = scores.group_by("run", maintain_order=True).agg(
        pl.col(measure.name).sum().cast(pl.Int64) if measure.is_count else pl.mean(measure.name)
        for measure in measures
    )
    return {row.pop("run"): row for row in summaries.iter_rows(named=True)}
