"""Question answering measures, vectorized over runs. NaN means undefined."""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from cranfield.qa.answers import QUESTION_TYPES
from cranfield.qa.judged import Array, JudgedAnswers, compute_accuracy_by_confidence

MeasureFunction = Callable[[JudgedAnswers], Array]
MeasureValues = dict[str, float | None]


@dataclass(frozen=True)
class QAMeasure:
    """A QA measure. `name` is spelled as the user wrote it; `poolhouse eval-qa` prints `key`."""

    name: str
    key: str
    explanation: str
    function: MeasureFunction
    higher_is_better: bool = True
    is_count: bool = False
    # If true, `function` returns a score per question, and the measure is their mean.
    is_mean: bool = False

    def values(self, judged: JudgedAnswers) -> Array:
        values = self.function(judged)
        return values.mean(axis=1) if self.is_mean else values

    @property
    def notation(self) -> str:
        return self.name


QA_MEASURES: list[QAMeasure] = []


def register_qa_measure(
    name: str, *, lenient: bool = False, **kwargs: bool
) -> Callable[[MeasureFunction], None]:
    def register(function: MeasureFunction) -> None:
        key, explanation = function.__name__, " ".join(str(inspect.getdoc(function)).split())
        QA_MEASURES.append(QAMeasure(name, key, explanation, function, **kwargs))
        if lenient:
            QA_MEASURES.append(
                QAMeasure(
                    f"{name}_lenient",
                    f"{key}_lenient",
                    f"As {name}, with unsupported answers counted as right.",
                    lambda judged: function(judged.to_lenient()),
                    **kwargs,
                )
            )

    return register


def _divide_or_nan(numerator: Array, denominator: Array) -> Array:
    return numerator / np.where(denominator > 0, denominator, np.nan)


@register_qa_measure("accuracy", lenient=True, is_mean=True)
def accuracy(judged: JudgedAnswers) -> Array:
    """The share of all questions whose first answer is right."""
    return judged.is_correct


@register_qa_measure("CWS", lenient=True)
def cws(judged: JudgedAnswers) -> Array:
    """The confidence-weighted score: with the questions ordered by confidence, and then by id, the
    mean over i of the accuracy on the first i. A run without confidences has none.
    """
    return compute_accuracy_by_confidence(judged.is_correct, judged.confidence).mean(axis=1)


@register_qa_measure("K1")
def k1(judged: JudgedAnswers) -> Array:
    """The mean over questions of the confidence, added if the first answer is right and subtracted
    if not: from -1 to 1. A run without confidences has none.
    """
    return np.where(judged.is_correct, judged.confidence, -judged.confidence).mean(axis=1)


@register_qa_measure("r")
def r(judged: JudgedAnswers) -> Array:
    """Pearson's correlation of confidence with the first answer being right. It is undefined if
    either is the same for all questions.
    """
    # Rescale by the range first: the floating-point mean of equal values may differ from them.
    confidence_range = np.ptp(judged.confidence, axis=1, keepdims=True)
    scaled = _divide_or_nan(
        judged.confidence - judged.confidence.min(axis=1, keepdims=True), confidence_range
    )
    x, y = (values - values.mean(axis=1, keepdims=True) for values in (scaled, judged.is_correct))
    return _divide_or_nan((x * y).sum(axis=1), np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1)))


@register_qa_measure("MRR", lenient=True, is_mean=True)
def mrr(judged: JudgedAnswers) -> Array:
    """The mean of one over the rank of the first right answer, or 0 where none is right."""
    return 1 / judged.strict_rank


@register_qa_measure("c@1")
def c_at_1(judged: JudgedAnswers) -> Array:
    """Accuracy, with each unanswered question credited at the run's accuracy, so that leaving a
    question out is better than answering it wrongly.
    """
    return judged.is_correct.mean(axis=1) * (1 + (judged.answers == 0).mean(axis=1))


@register_qa_measure("NIL_precision")
def nil_precision(judged: JudgedAnswers) -> Array:
    """Of the questions whose first answer is NIL, the share where that is right."""
    return _divide_or_nan(
        (judged.is_nil & judged.is_correct).sum(axis=1), judged.is_nil.sum(axis=1)
    )


@register_qa_measure("NIL_recall")
def nil_recall(judged: JudgedAnswers) -> Array:
    """Of the questions that have no answer, the share whose first answer is NIL."""
    return _divide_or_nan((judged.is_nil & judged.is_correct).sum(axis=1), judged.has_none.sum())


@register_qa_measure("answered", is_count=True)
def answered(judged: JudgedAnswers) -> Array:
    """The number of questions that have an answer or NIL in the run."""
    return (judged.answers > 0).sum(axis=1)


@register_qa_measure("unjudged", is_count=True, higher_is_better=False)
def unjudged(judged: JudgedAnswers) -> Array:
    """The number of answers that nobody judged. They count as not right."""
    return judged.unjudged.sum(axis=1)


def parse_qa_measures(names: Iterable[str]) -> list[QAMeasure]:
    """Look up `names` by measure name or key, ignoring case. Raises ValueError if unknown."""
    measures_by_name = {
        spelling.lower(): measure
        for measure in QA_MEASURES
        for spelling in (measure.name, measure.key)
    }
    selected: dict[str, QAMeasure] = {}
    for name in names:
        if (measure := measures_by_name.get(name.lower())) is None:
            known_names = ", ".join(known_measure.name for known_measure in QA_MEASURES)
            raise ValueError(
                f"{name} is not a measure of question answering. Choose from {known_names}."
            )
        selected.setdefault(
            measure.key, measure if measure.is_count else replace(measure, name=name)
        )
    if not selected:
        raise ValueError("Name at least one measure.")
    return list(selected.values())


def score_judged_answers(
    judged: JudgedAnswers, measures: Iterable[QAMeasure] = QA_MEASURES
) -> list[MeasureValues]:
    """Return each run's values by measure name. An undefined value is None."""
    values_by_run: list[MeasureValues] = [{} for _run in judged.answers]
    for measure in measures:
        for run_values, value in zip(values_by_run, measure.values(judged).tolist(), strict=True):
            run_values[measure.name] = (
                None if math.isnan(value) else int(value) if measure.is_count else value
            )
    return values_by_run


def group_by_question_type(judged: JudgedAnswers) -> dict[str, JudgedAnswers]:
    """Split `judged` by question type name. Types without questions are omitted."""
    return {
        name: judged.filter_by_type(code)
        for code, name in QUESTION_TYPES.items()
        if code in judged.types
    }
