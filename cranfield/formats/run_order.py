"""Distinguishing ranks from scores by their values, so that no run is scored in reverse."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cranfield.arrays import FloatArray, IntArray, compute_segment_positions, compute_segment_starts
from cranfield.diagnostics import Report

HEADER_REMEDY = "Add a header line: topic document rank, or topic document score."
# A shorter list that counts down in the rank column and up in the score column gets a warning.
MIN_MIRRORED_LIST_SIZE = 10


@dataclass(frozen=True)
class _TopicValues:
    """A column's values grouped by topic, in file order within each topic."""

    values: FloatArray
    sizes: IntArray

    @classmethod
    def from_segments(cls, column: pl.Series, segments: pl.DataFrame) -> _TopicValues:
        values, sizes = column.to_numpy(), segments["size"].to_numpy().astype(np.int64)
        if segments["topic"].n_unique() == len(segments):
            return cls(values, sizes)
        topic_numbers = np.repeat(segments["topic"].rank("dense").to_numpy() - 1, sizes)
        return cls(values[np.argsort(topic_numbers, kind="stable")], np.bincount(topic_numbers))

    def _compute_differences(self, values: FloatArray) -> FloatArray:
        with np.errstate(invalid="ignore", over="ignore"):
            return np.delete(np.diff(values), compute_segment_starts(self.sizes)[1:] - 1)

    @cached_property
    def differences(self) -> FloatArray:
        """The differences between consecutive values of one topic."""
        return self._compute_differences(self.values)

    @cached_property
    def increase_count(self) -> int:
        return int(np.count_nonzero(self.differences > 0))

    @cached_property
    def decrease_count(self) -> int:
        return int(np.count_nonzero(self.differences < 0))

    @cached_property
    def sort_indexes(self) -> IntArray:
        """The indexes that sort `values` within each topic."""
        topic_numbers = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return np.lexsort((self.values, topic_numbers))

    @cached_property
    def sorted_values(self) -> FloatArray:
        return self.values[self.sort_indexes] if self.decrease_count else self.values

    def is_consecutive(self) -> bool:
        """Return whether each topic's sorted values rise in steps of 1, ignoring NaN."""
        differences = self._compute_differences(self.sorted_values)
        return bool(((differences == 1) | np.isnan(differences)).all())

    def has_ties(self) -> bool:
        return bool((self._compute_differences(self.sorted_values) == 0).any())

    def is_permutation(self) -> bool:
        """Return whether each topic's n values are 1 to n, or 0 to n - 1, in any order."""
        offsets = self.sorted_values - compute_segment_positions(self.sizes)
        return bool((offsets == 0).all() or (offsets == -1).all())


def _are_multiples(values: FloatArray, unit: float) -> bool:
    """Return whether all `values` are non-negative multiples of `unit`."""
    # Most runs fail on their first values. np.floor is many times faster than the % operator.
    for subset in (values[:100], values):
        if not (subset.min(initial=0) >= 0 and subset.max(initial=0) < np.inf):
            return False
        with np.errstate(over="ignore"):
            quotients = subset if unit == 1 else subset / unit
        if not np.array_equal(np.floor(quotients), quotients):
            return False
    return True


def is_rank_column(
    rows: pl.DataFrame, segments: pl.DataFrame, *, is_integer_text: bool, report: Report
) -> bool:
    """Return whether the unnamed third column, `rows["score"]`, holds ranks.

    `is_integer_text` says that every value is written as an unsigned integer. Reports an error if
    the values could be either ranks or scores.
    """
    if not is_integer_text and not _are_multiples(rows["score"].to_numpy(), 0.5):
        return False
    column = _TopicValues.from_segments(rows["score"], segments)
    minimum = column.values.min()
    if not is_integer_text:
        # Such ranks come from a data frame, where ties get the average rank.
        is_rising = (
            not column.decrease_count and column.values[column.values > 0].min(initial=2) >= 1
        )
        if not column.increase_count or not (
            column.is_permutation() or (is_rising and minimum < 2)
        ):
            return False
        evidence = "counts upwards like ranks, but is written with decimals like scores"
    elif column.increase_count == len(column.differences):
        if minimum <= 1 or (column.differences == 1).all():
            return True
        evidence = "rises like ranks, but does not start at 0 or 1"
    elif column.is_permutation():
        if column.decrease_count <= 3 * column.increase_count:
            return True
        evidence = "counts down, as both scores and ranks in reverse order do"
    elif not column.increase_count:
        return False
    else:
        evidence = "has integers that neither count upwards like ranks nor fall like scores"
    if not report.errors:
        reason = f"the third column {evidence}"
        report.error("ranks or scores", reason, HEADER_REMEDY, rows["line"][0])
    return False


def report_swapped_columns(rows: pl.DataFrame, segments: pl.DataFrame, report: Report) -> None:
    """Report an error if `rows` has ranks in its column score, and scores in its column rank."""
    if not _are_multiples(rows["score"][:100].to_numpy(), 1):
        return
    scores = _TopicValues.from_segments(rows["score"], segments)
    if not scores.increase_count and rows["rank"].dtype.is_integer() and (rows["rank"] >= 0).all():
        return
    rank_values = rows["rank"].drop_nulls().cast(pl.Float64).to_numpy()
    if not len(rank_values) or not _are_multiples(scores.values, 1):
        return
    is_mirrored = False
    if not _are_multiples(rank_values, 1):
        is_placeholder = bool((rank_values == -1).all())
        are_average_ranks = _are_multiples(rank_values, 0.5) and scores.has_ties()
        is_swapped = not is_placeholder and not are_average_ranks
    elif scores.increase_count:
        ranks = _TopicValues.from_segments(rows["rank"].cast(pl.Float64), segments)
        is_swapped = _are_integer_columns_swapped(scores, ranks)
        is_mirrored = is_swapped and ranks.is_permutation()
    else:
        return
    if not is_swapped:
        return
    row = rows.drop_nulls("rank").row(0, named=True)
    reason = (
        f"the rank and score columns look swapped: the rank is {row['rank']:g} "
        f"and the score is {row['score']:g}"
    )
    remedy = "Write the rank, an integer, in the rank column, and the score in the score column."
    if is_mirrored:
        # Ranks n to 1 beside scores 1 to n are also a valid run that lists its worst first.
        remedy += " If they are correct, list each topic's best document first."
    if is_mirrored and scores.sizes.max() < MIN_MIRRORED_LIST_SIZE:
        report.warn("swapped columns", reason, remedy, row["line"])
    else:
        report.error("swapped columns", reason, remedy, row["line"])


def _are_integer_columns_swapped(scores: _TopicValues, ranks: _TopicValues) -> bool:
    """Return whether `scores` count upwards like ranks while `ranks` fall like scores."""
    if scores.increase_count < len(scores.differences):
        # In shuffled rows, only ranks that are not consecutive tell the two columns apart.
        if not scores.is_permutation() or ranks.is_consecutive():
            return False
        ranks = _TopicValues(ranks.values[scores.sort_indexes], ranks.sizes)
    elif scores.values.min() > 1:
        return False
    # A rank that is not a number is NaN, and takes the previous value of its topic.
    topic_numbers = np.repeat(np.arange(len(ranks.sizes)), ranks.sizes)
    frame = pl.DataFrame({"topic": topic_numbers, "rank": ranks.values})
    differences = pl.col("rank").fill_nan(None).forward_fill().diff().over("topic")
    return bool(frame.select((differences < 0).any() & (differences <= 0).all()).item())


def report_scores_named_rank(rows: pl.DataFrame, report: Report) -> None:
    """Report an error if `rows["score"]`, read from a column named rank, cannot be ranks."""
    invalid = rows.filter((pl.col("score") < 0) | (pl.col("score") % 0.5 != 0))
    if len(invalid):
        reason = f"the rank is {invalid['score'][0]:g}, and there is no score column"
        remedy = "If the values are scores, name their column score."
        report.error("ranks or scores", reason, remedy, invalid["line"][0])
