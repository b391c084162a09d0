"""The measures of classification, as functions of per-class counts. They equal scikit-learn's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cranfield.arrays import FloatArray, divide_or_zero
from cranfield.measures import MeasureError

STATISTICS = {"precision": "precision", "recall": "recall", "f1": "F1"}
AVERAGE_EXPLANATIONS = {
    "macro": "The mean {} of the classes that occur in the gold labels or in the run.",
    "micro": "The {} of all decisions together, whatever their class.",
    "weighted": "The mean {} of the classes, weighted by their numbers of gold items.",
}


@dataclass(frozen=True)
class ClassCounts:
    """A run's counts in several samples of the items. An array's last axis is the sample."""

    labels: Sequence[str]
    item_count: int
    # The number of items whose labels are not exactly the gold ones.
    wrong: FloatArray
    # Each has a row per label.
    gold: FloatArray
    predicted: FloatArray
    correct: FloatArray

    def compute_statistic(self, statistic: str) -> FloatArray:
        """Return each class's precision, recall or f1. It is 0 where its divisor is 0."""
        if statistic == "f1":
            return divide_or_zero(2 * self.correct, self.gold + self.predicted)
        divisor = self.predicted if statistic == "precision" else self.gold
        return divide_or_zero(self.correct, divisor)

    @cached_property
    def totals(self) -> ClassCounts:
        """The counts with all classes merged into one."""
        gold, predicted, correct = (
            counts.sum(axis=0, keepdims=True)
            for counts in (self.gold, self.predicted, self.correct)
        )
        return ClassCounts([""], self.item_count, self.wrong, gold, predicted, correct)


@dataclass(frozen=True)
class LabelMeasure:
    name: str
    explanation: str
    # A key of STATISTICS, or None for a measure of whole items.
    statistic: str | None = None
    # A key of AVERAGE_EXPLANATIONS, or None for the figure of the class `label`.
    average: str | None = None
    label: str | None = None
    higher_is_better: bool = True
    is_count: bool = False

    def compute_values(self, counts: ClassCounts) -> FloatArray:
        """Return the measure's value in each sample."""
        if self.statistic is None:
            right = counts.item_count - counts.wrong
            return (right if self.higher_is_better else counts.wrong) / counts.item_count
        if self.average == "micro":
            return counts.totals.compute_statistic(self.statistic)[0]
        values = counts.compute_statistic(self.statistic)
        if self.average == "macro":
            occurs = counts.gold + counts.predicted > 0
            return divide_or_zero(values.sum(axis=0), occurs.sum(axis=0))
        if self.average == "weighted":
            return divide_or_zero((values * counts.gold).sum(axis=0), counts.totals.gold[0])
        if self.label in counts.labels:
            return values[counts.labels.index(self.label)]
        return np.zeros_like(counts.wrong)


LABEL_MEASURES = {
    measure.name: measure
    for measure in [
        LabelMeasure("accuracy", "The fraction of items that have exactly their gold labels."),
        LabelMeasure("error_rate", "1 minus the accuracy.", higher_is_better=False),
        *(
            LabelMeasure(f"{average}_{statistic}", explanation.format(title), statistic, average)
            for average, explanation in AVERAGE_EXPLANATIONS.items()
            for statistic, title in STATISTICS.items()
        ),
    ]
}


def parse_label_measures(names: Iterable[str]) -> list[LabelMeasure]:
    """Return the distinct measures in `names`. `f1:SUBJ` is the F1 of the class SUBJ."""
    measures = [_parse_measure(name) for name in names]
    if not measures:
        raise MeasureError("Give at least one measure, such as macro_f1.")
    return list(dict.fromkeys(measures))


def _parse_measure(name: str) -> LabelMeasure:
    prefix, _, label = name.partition(":")
    statistic = prefix.lower()
    if name.lower() in LABEL_MEASURES:
        return LABEL_MEASURES[name.lower()]
    if label and statistic in STATISTICS:
        explanation = f"The {STATISTICS[statistic]} of the class {label}."
        return LabelMeasure(f"{statistic}:{label}", explanation, statistic, label=label)
    raise MeasureError(
        f"{name} is not a measure of classification. Choose among {', '.join(LABEL_MEASURES)}, "
        "or name a class, as in f1:LABEL, precision:LABEL or recall:LABEL."
    )
