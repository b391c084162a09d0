"""The features from which an item's relevance is predicted, and the priors of their weights.

Priors are in log odds. They say what is usual in a pool: a few items in a hundred are relevant,
more of those that many runs rank high, and topics differ in both respects. Fitting adjusts them.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cranfield.adaptive.indexed_pool import IndexedPool
from cranfield.arrays import FloatArray, IntArray, compute_segment_positions
from cranfield.parallel import map_in_threads

# Runs are reduced to principal components, so the model's size does not grow with their number.
LOG_RANK_COMPONENT_COUNT = 32
TOP_RANK_COMPONENT_COUNT = 16
SHARE_COMPONENT_COUNT = 24
# The components are found from at most this many items.
COMPONENT_SAMPLE_SIZE = 20_000
# Added to a rank before its logarithm or reciprocal, as the first few ranks differ little.
RANK_OFFSET = 10
SEGMENT_COUNT = 6
MAX_LABEL_LEVEL_COUNT = 4


@dataclass(frozen=True, eq=False)
class FeatureGroup:
    """Columns whose weights have the same prior standard deviations, shared and per topic."""

    columns: FloatArray
    shared_deviation: float
    topic_deviation: float
    prior_mean: float = 0.0


@dataclass(frozen=True, eq=False)
class Features:
    """`matrix` and `item_topics` have a row per item, and the other arrays an entry per column."""

    matrix: FloatArray
    item_topics: IntArray
    topic_count: int
    groups: IntArray
    prior_mean: FloatArray
    shared_variances: FloatArray
    topic_variances: FloatArray


def build_features(
    pool: IndexedPool,
    model_labels: pl.DataFrame | None = None,
    text_coordinates: pl.DataFrame | None = None,
) -> Features:
    """Return features of the runs' ranks, and of any labels and text coordinates."""
    ranks = pool.hits.rank.astype(np.float32)
    top_scores = RANK_OFFSET / (ranks + RANK_OFFSET)
    # A run that lacks an item scores it 0, as if it ranked the item somewhat below its last one.
    missing_rank = 1.5 * float(pool.rankings.retrieved.max()) + RANK_OFFSET
    log_scores = np.log(missing_rank / (ranks + RANK_OFFSET / 2))
    fused_scores = _standardize(pool, np.log(_sum_per_item(pool, top_scores) + 0.01))
    # A run's share of an item's support. Its weight tells how good the run's unique items are.
    shares = np.sqrt(top_scores)
    shares /= _sum_per_item(pool, shares).take(pool.hits.label)
    log_rank_columns, top_rank_columns, share_columns = map_in_threads(
        lambda arguments: _project_runs(pool, *arguments),
        [
            (log_scores, LOG_RANK_COMPONENT_COUNT),
            (top_scores, TOP_RANK_COMPONENT_COUNT),
            (shares, SHARE_COMPONENT_COUNT),
        ],
    )
    # Where a topic has one known item, relevance falls steeply after the first rank.
    first_ranks = _sum_per_item(pool, ranks**-2) / len(pool.runs)
    groups = [
        FeatureGroup(np.ones((len(pool.items), 1)), 1.5, 1.0, prior_mean=-4.0),
        FeatureGroup(fused_scores[:, None], 0.4, 0.35, prior_mean=1.1),
        FeatureGroup(_build_segments(fused_scores), 0.5, 0.25),
        FeatureGroup(_build_consensus_columns(pool, log_scores, fused_scores), 0.4, 0.15),
        FeatureGroup(first_ranks[:, None], 5.0, 0.3),
        FeatureGroup(log_rank_columns, 0.8, 0.8),
        FeatureGroup(top_rank_columns, 0.4, 0.3),
        FeatureGroup(share_columns, 0.7, 0.3),
    ]
    if model_labels is not None:
        groups.append(FeatureGroup(_encode_labels(pool.align_grades(model_labels)), 0.7, 0.2))
    if text_coordinates is not None and len(rows := pool.find_item_indexes(text_coordinates)):
        coordinates = np.zeros((len(pool.items), len(rows["coordinates"][0])), np.float32)
        coordinates[rows["index"].to_numpy()] = rows["coordinates"].to_numpy()
        # Each topic has its own text dimensions, so their weights are not shared.
        groups.append(FeatureGroup(coordinates, 0.001, 1.0))
    widths = [group.columns.shape[1] for group in groups]
    return Features(
        np.hstack([group.columns for group in groups], dtype=np.float32),
        pool.item_topics,
        len(pool.topics),
        np.repeat(np.arange(len(groups)), widths),
        np.repeat([group.prior_mean for group in groups], widths),
        np.repeat([group.shared_deviation**2 for group in groups], widths),
        np.repeat([group.topic_deviation**2 for group in groups], widths),
    )


def _sum_per_item(pool: IndexedPool, values: FloatArray) -> FloatArray:
    return pool.build_run_matrix(values).sum(axis=0)


def _standardize(pool: IndexedPool, values: FloatArray) -> FloatArray:
    """Return `values`, one for each item, with a mean of 0 and a variance of 1 in the pool."""
    pooled_values = values[pool.is_pooled].astype(float)
    return (values - pooled_values.mean()) / max(pooled_values.std(), 0.01)


def _build_segments(values: FloatArray) -> FloatArray:
    """Return a basis of piecewise linear functions of `values`, which lets their slope vary."""
    low, high = np.quantile(values, [0.01, 0.999]).tolist()
    knots = np.linspace(low, high, SEGMENT_COUNT + 1)
    width = max(knots[1] - knots[0], 1e-6)
    segments = np.clip((values[:, None] - knots[:-1]) / width, 0, 1) * np.sqrt(width)
    return segments - segments.mean(axis=0)


def _build_consensus_columns(
    pool: IndexedPool, log_scores: FloatArray, fused_scores: FloatArray
) -> FloatArray:
    """Return each item's total and best score, run count, fused rank and topic's pool size."""
    best_scores = np.zeros(len(pool.items), np.float32)
    np.maximum.at(best_scores, pool.hits.label, log_scores)
    fused_ranks = np.empty(len(pool.items))
    fused_ranks[np.lexsort((-fused_scores, pool.item_topics))] = compute_segment_positions(
        np.bincount(pool.item_topics)
    )
    columns = [
        _sum_per_item(pool, log_scores),
        best_scores,
        _sum_per_item(pool, np.ones_like(log_scores)),
        np.log(fused_ranks + 2),
        np.log1p(pool.sum_per_topic(pool.is_pooled))[pool.item_topics],
    ]
    return np.column_stack([_standardize(pool, column) for column in columns])


def _project_runs(pool: IndexedPool, scores: FloatArray, component_count: int) -> FloatArray:
    """Return the items' coordinates on the main directions in which the runs' `scores` differ."""
    matrix = pool.build_run_matrix(scores)
    stride = -(-len(pool.items) // COMPONENT_SAMPLE_SIZE)
    sample = matrix[:, np.arange(0, len(pool.items), stride)].toarray()
    sample -= sample.mean(axis=0)
    variances, directions = np.linalg.eigh((sample @ sample.T).astype(float))
    components = np.flatnonzero(variances > 1e-5 * max(variances[-1], 1))[-component_count:]
    # Half-way whitening keeps a family of similar runs from outweighing a single different one.
    columns = matrix.T @ (directions[:, components] / variances[components] ** 0.25).astype(
        np.float32
    )
    return columns / max(np.sqrt(np.vecdot(columns, columns).mean()), 1e-9)


def _encode_labels(labels: IntArray) -> FloatArray:
    """Return a centred column per level, for whether the label reaches it. No label gives 0."""
    is_labelled = labels >= 0
    levels = np.unique(labels[is_labelled])[1:]
    levels = levels[:: max(-(-len(levels) // MAX_LABEL_LEVEL_COUNT), 1)]
    reaches_level = labels[:, None] >= levels
    shares = reaches_level.sum(axis=0) / max(is_labelled.sum(), 1)
    return (reaches_level - shares) * is_labelled[:, None]
