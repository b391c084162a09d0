"""Joining runs to the gold labels by id, and scoring them on all items or on bootstrap samples."""

__lazy_modules__ = ["scipy.sparse"]

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import batched

import numpy as np
import polars as pl
from scipy.sparse import csc_array, vstack

from cranfield.arrays import FloatArray
from cranfield.classification.measures import STATISTICS, ClassCounts, LabelMeasure
from cranfield.classification.tables import list_labels

BOOTSTRAP_SAMPLES = 1_000
BOOTSTRAP_SEED = 0
# Samples are drawn in batches of at most this many weights, to bound memory for any item count.
WEIGHTS_PER_BATCH = 2**23
# Drawing costs more than scoring one run, so the last samples are kept, at a byte per weight.
MAX_CACHED_WEIGHTS = 2**27
# Runs are multiplied together, so that the weights are read from memory once for all of them.
RUNS_PER_PRODUCT = 16


class GoldLabels:
    """The scored items in order of id, so that no figure depends on the order of a file."""

    def __init__(self, table: pl.DataFrame) -> None:
        """`table` has the columns id and labels, and at least one row."""
        self.table = table.select("id", "labels").sort("id").with_row_index("item")
        self.labels = list_labels(table)
        self.item_count = table.height
        self.id_hashes = self.table.select("item", hash=pl.col("id").hash())
        self.matrix = _build_indicator_matrix(self.table, self.labels, self.item_count)

    def join_run(self, run: pl.DataFrame) -> JudgedLabels:
        """Return `run`, which has the columns id and labels, without the ids that have no gold."""
        # Integers join three times faster than strings. The filter removes hash collisions.
        matches = run.select("id", "labels", hash=pl.col("id").hash()).join(self.id_hashes, "hash")
        predictions = matches.filter(matches["id"] == self.table["id"][matches["item"]])
        other_labels = sorted(set(list_labels(predictions)) - set(self.labels))
        labels = self.labels + other_labels
        predicted = _build_indicator_matrix(predictions, labels, self.item_count)
        gold = self.matrix.copy()
        gold.resize(predicted.shape)
        is_missing = np.ones(self.item_count, bool)
        is_missing[predictions["item"].to_numpy()] = False
        return JudgedLabels(labels, gold, predicted, is_missing)


def _build_indicator_matrix(table: pl.DataFrame, labels: list[str], item_count: int) -> csc_array:
    """Return a matrix of 0 and 1 with a row per label and a column per item."""
    pairs = table.select("item", "labels").explode("labels", empty_as_null=False)
    label_indexes = pairs["labels"].cast(pl.Enum(labels)).to_physical()
    indexes = [column.cast(pl.Int32).to_numpy() for column in (label_indexes, pairs["item"])]
    return csc_array((np.ones(pairs.height, np.float32), indexes), shape=(len(labels), item_count))


@dataclass(frozen=True)
class JudgedLabels:
    """One run beside the gold labels. The matrices have a row per label and a column per item."""

    # The gold labels, and then those that only the run has.
    labels: list[str]
    gold: csc_array
    predicted: csc_array
    is_missing: np.ndarray

    @property
    def answered_count(self) -> int:
        return int((~self.is_missing).sum())

    @cached_property
    def error_matrix(self) -> csc_array:
        """Rows of false positives by label, of false negatives, and one of wrong items."""
        difference = self.predicted - self.gold
        is_wrong = (np.diff(difference.indptr) > 0) | self.is_missing
        blocks = [difference > 0, difference < 0, csc_array(is_wrong[None, :])]
        return vstack(blocks, format="csc", dtype=np.float32)

    @cached_property
    def counts(self) -> ClassCounts:
        """The counts of all items, as one sample."""
        weights = np.ones((len(self.is_missing), 1))
        return _build_counts(
            self.labels, self.error_matrix @ weights, self.gold @ weights, len(weights)
        )

    def compute_scores(self, measures: Sequence[LabelMeasure]) -> dict[str, float]:
        return {measure.name: float(measure.compute_values(self.counts)[0]) for measure in measures}

    def build_class_table(self) -> pl.DataFrame:
        """Return each label's precision, recall, f1, and gold, predicted and correct counts."""
        counts = self.counts
        columns = {name: counts.compute_statistic(name)[:, 0] for name in STATISTICS}
        columns |= {
            name: getattr(counts, name)[:, 0].astype(np.int64)
            for name in ("gold", "predicted", "correct")
        }
        return pl.DataFrame({"label": pl.Series(self.labels, dtype=pl.String), **columns}).sort(
            "label"
        )

    def build_confusion_table(self) -> pl.DataFrame:
        """Return the non-zero cells of a single-label confusion matrix: gold, predicted, count.

        `predicted` is null for missing items.
        """
        columns = vstack([self.predicted, csc_array(self.is_missing[None, :])], dtype=np.int64)
        cells = (self.gold.astype(np.int64) @ columns.T).tocoo()
        names = pl.Series([*self.labels, None], dtype=pl.String)
        table = {"gold": names[cells.row], "predicted": names[cells.col], "count": cells.data}
        return pl.DataFrame(table).sort("gold", "predicted", nulls_last=True)


def _build_counts(
    labels: list[str], error_counts: np.ndarray, gold_counts: np.ndarray, item_count: int
) -> ClassCounts:
    """`error_counts` has the rows of `error_matrix`. `gold_counts` may lack the last labels."""
    sums = error_counts.astype(np.float64)
    false_positives, false_negatives = np.split(sums[:-1], 2)
    gold = np.zeros_like(false_positives)
    gold[: len(gold_counts)] = gold_counts
    correct = gold - false_negatives
    return ClassCounts(labels, item_count, sums[-1], gold, correct + false_positives, correct)


def _draw_weights(item_count: int, sample_count: int) -> Iterator[np.ndarray]:
    generator = np.random.default_rng(BOOTSTRAP_SEED)
    batch_size = max(1, WEIGHTS_PER_BATCH // item_count)
    for start in range(0, sample_count, batch_size):
        # An item is drawn more than 255 times with a probability below 1e-500.
        weights = np.empty((min(batch_size, sample_count - start), item_count), np.uint8)
        for sample in weights:
            sample[:] = np.bincount(
                generator.integers(item_count, size=item_count), minlength=item_count
            )
        yield np.ascontiguousarray(weights.T)


@lru_cache(maxsize=1)
def _get_cached_weights(item_count: int, sample_count: int) -> list[np.ndarray]:
    return list(_draw_weights(item_count, sample_count))


def generate_bootstrap_weights(item_count: int, sample_count: int) -> Iterator[np.ndarray]:
    """Yield batches of seeded samples: each item's multiplicity, with a column per sample."""
    is_cached = item_count * sample_count <= MAX_CACHED_WEIGHTS
    for weights in (_get_cached_weights if is_cached else _draw_weights)(item_count, sample_count):
        yield weights.astype(np.float32)


def compute_bootstrap_scores(
    gold: GoldLabels,
    error_matrices: Sequence[tuple[list[str], csc_array]],
    measures: Sequence[LabelMeasure],
    sample_count: int = BOOTSTRAP_SAMPLES,
) -> dict[str, FloatArray]:
    """Return each measure's values, with a row per run and a column per bootstrap sample.

    `error_matrices` has each run's `labels` and `error_matrix`. A measure is recomputed on
    each sample, as macro F1 is no mean over items. The samples depend only on the number of items,
    so runs that are scored in separate calls are still paired.
    """
    scores = np.empty((len(measures), len(error_matrices), sample_count))
    stacked_matrices = [
        vstack([errors for _labels, errors in group], format="csc")
        for group in batched(error_matrices, RUNS_PER_PRODUCT, strict=False)
    ]
    start = 0
    for weights in generate_bootstrap_weights(gold.item_count, sample_count):
        gold_counts, stop = gold.matrix @ weights, start + weights.shape[1]
        products, remaining_rows = (matrix @ weights for matrix in stacked_matrices), np.empty(0)
        for run_index, (labels, errors) in enumerate(error_matrices):
            if run_index % RUNS_PER_PRODUCT == 0:
                remaining_rows = next(products)
            error_counts, remaining_rows = np.split(remaining_rows, [errors.shape[0]])
            counts = _build_counts(labels, error_counts, gold_counts, gold.item_count)
            scores[:, run_index, start:stop] = [
                measure.compute_values(counts) for measure in measures
            ]
        start = stop
    return {measure.name: values for measure, values in zip(measures, scores, strict=True)}
