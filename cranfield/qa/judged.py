"""Judged answers of many runs as arrays, with a row for each run and a column for each question."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cranfield.qa.answers import ANSWER_ITEM_COLUMNS, GRADE_BY_VERDICT, NIL

Array = NDArray[Any]


@dataclass(frozen=True)
class JudgedAnswers:
    """Arrays of runs by questions. Columns are in id order, which breaks confidence ties."""

    questions: Array
    types: Array
    # 1 if a question has no answer, or NaN for every question if that is unknown.
    has_none: Array
    answers: Array
    unjudged: Array
    # The first answer's confidence: 0 if unanswered, and NaN for a run without confidences.
    confidence: Array
    is_nil: Array
    # The rank of the first answer judged R (strict), or R or U (lenient). Infinite if there is
    # none.
    strict_rank: Array
    lenient_rank: Array

    @classmethod
    def from_answers(cls, answers: pl.DataFrame, run_count: int, questions: pl.DataFrame) -> Self:
        """Build from `answers`: run (a row index), topic, document, confidence, rank and verdict.

        `questions` has topic, type and has_none. Answers to other questions are dropped.
        """
        questions = questions.sort("topic")
        rows = answers.join(questions.select("topic").with_row_index("column"), "topic")
        shape, verdict = (run_count, questions.height), pl.col("verdict")

        def build_array(predicate: pl.Expr, value: pl.Expr, fill_value: float) -> Array:
            cells = rows.filter(predicate).group_by("run", "column").agg(value=value)
            array = np.full(shape, fill_value, dtype=np.float64)
            array[cells["run"].to_numpy(), cells["column"].to_numpy()] = cells["value"].to_numpy()
            return array

        is_first, best_rank = pl.col("rank") == 1, pl.col("rank").min()
        confidence = build_array(is_first, pl.col("confidence").first(), 0)
        confidence[np.isnan(confidence).any(axis=1)] = np.nan
        return cls(
            questions["topic"].to_numpy(),
            questions["type"].to_numpy(),
            questions["has_none"].cast(pl.Float64).to_numpy(),
            answers=build_array(pl.lit(True), pl.len(), 0),
            unjudged=build_array(
                ~verdict.is_in(list(GRADE_BY_VERDICT)).fill_null(False), pl.len(), 0
            ),
            confidence=confidence,
            is_nil=build_array(is_first & (pl.col("document") == NIL), pl.len(), 0) > 0,
            strict_rank=build_array(verdict == "R", best_rank, np.inf),
            lenient_rank=build_array(verdict.is_in(["R", "U"]), best_rank, np.inf),
        )

    @property
    def is_correct(self) -> Array:
        return self.strict_rank == 1

    def to_lenient(self) -> Self:
        return replace(self, strict_rank=self.lenient_rank)

    def filter_by_type(self, code: str) -> Self:
        mask = self.types == code
        return replace(self, **{f.name: getattr(self, f.name)[..., mask] for f in fields(self)})


def compute_accuracy_by_confidence(is_correct: Array, confidence: Array) -> Array:
    """Return each run's accuracy on its 1, 2, ... most confident questions, or NaN."""
    order = np.argsort(-confidence, axis=1, kind="stable")
    correct_counts = np.take_along_axis(is_correct, order, axis=1).cumsum(axis=1)
    return np.where(
        np.isnan(confidence), np.nan, correct_counts / np.arange(1, is_correct.shape[1] + 1)
    )


def join_verdicts(answers: pl.DataFrame, qrels: pl.DataFrame) -> pl.DataFrame:
    """Return the `answers` to the questions of `qrels`, each with its type and verdict or null.

    `qrels` has topic, type, document, answer and verdict, and a row for each question's NIL.
    """
    types = qrels.filter(document=NIL).select("topic", "type")
    typed_answers = answers.join(types, "topic", maintain_order="left")
    return typed_answers.join(
        qrels.drop("type"), ANSWER_ITEM_COLUMNS, "left", maintain_order="left"
    )


def extract_questions(qrels: pl.DataFrame) -> pl.DataFrame:
    return qrels.filter(document=NIL).select("topic", "type", has_none=pl.col("verdict") == "R")


def build_judged_answers(runs: Sequence[pl.DataFrame], qrels: pl.DataFrame) -> JudgedAnswers:
    """Judge one or more `runs` in STORED_ANSWER_SCHEMA. `qrels` is as in `join_verdicts`."""
    run_indexes = pl.Series(np.repeat(np.arange(len(runs)), [run.height for run in runs]))
    answers = pl.concat(runs, rechunk=True).with_columns(run=run_indexes)
    return JudgedAnswers.from_answers(
        join_verdicts(answers, qrels), len(runs), extract_questions(qrels)
    )
