"""Selects the next items to judge, over all topics and all leaderboards that share a pool."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cranfield.adaptive.blas_threads import limit_blas_threads
from cranfield.adaptive.estimation import check_estimable
from cranfield.adaptive.experimental_design import ExperimentalDesign, select_by_model
from cranfield.adaptive.indexed_pool import ITEM_KEY, IndexedPool
from cranfield.adaptive.posterior import Posterior
from cranfield.adaptive.published_methods import select_by_published_method
from cranfield.arrays import BoolArray, IntArray
from cranfield.measures import Measure
from cranfield.pooling import POOLING_METHODS
from cranfield.registry import check_argument

DEFAULT_ADAPTIVE_METHOD = "model"
# The key and the label of each method.
ADAPTIVE_METHODS = {
    DEFAULT_ADAPTIVE_METHOD: "Poolhouse",
    "hedge": "Hedge",
    "maxmean": "MaxMean",
    "mtf": "MoveToFront",
    **{name: method.label for name, method in POOLING_METHODS.items()},
}


def get_round_size(judged_count: int, topic_count: int) -> int:
    """Return the number of items in the next round: a sixth more, and at least one per topic."""
    return max(judged_count // 6, topic_count)


def check_method(method: str) -> None:
    check_argument(
        method in ADAPTIVE_METHODS,
        f"method must be one of {', '.join(ADAPTIVE_METHODS)}, got {method}.",
    )


@limit_blas_threads
def select_items(
    objectives: Sequence[tuple[Posterior, Measure]],
    count: int,
    method: str = DEFAULT_ADAPTIVE_METHOD,
    pending: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """Return up to `count` unjudged items (topic, document, priority), the most useful first.

    Each of `objectives` is a leaderboard and its measure. The `pending` items (topic, document)
    are taken as about to be judged. A priority is the variance that the judgment is expected to
    remove, or 0 with a published method.
    """
    check_method(method)
    check_argument(count >= 0, f"count must be at least 0, got {count}.")
    check_argument(len(objectives) > 0, "objectives is empty. Give at least one leaderboard.")
    for _, measure in objectives:
        check_estimable(measure)
    if method == DEFAULT_ADAPTIVE_METHOD:
        return _select_for_all_objectives(objectives, count, pending)
    check_argument(len(objectives) == 1, f"{method} serves one leaderboard, got {len(objectives)}.")
    posterior, measure = objectives[0]
    is_relevant = posterior.grades >= posterior.get_levels(measure)[0]
    indexes = select_by_published_method(
        posterior.pool,
        method,
        np.where(posterior.grades < 0, -1, is_relevant),
        posterior.is_unjudged & ~_mark_items(posterior.pool, pending),
        count,
    )
    return posterior.pool.items[indexes].select(*ITEM_KEY, priority=np.zeros(len(indexes)))


def _mark_items(pool: IndexedPool, items: pl.DataFrame | None) -> BoolArray:
    """Return whether each item of `pool` is in `items`."""
    is_listed = np.zeros(len(pool.items), bool)
    if items is not None:
        is_listed[pool.find_item_indexes(items.select(ITEM_KEY))["index"].to_numpy()] = True
    return is_listed


def _select_for_all_objectives(
    objectives: Sequence[tuple[Posterior, Measure]], count: int, pending: pl.DataFrame | None
) -> pl.DataFrame:
    pools = [posterior.pool for posterior, _ in objectives]
    items = pl.concat(pool.items.select(ITEM_KEY) for pool in pools).unique().sort(ITEM_KEY)
    numbered_items = items.with_row_index("position")
    designs: list[tuple[ExperimentalDesign, IntArray]] = []
    for posterior, measure in objectives:
        design = ExperimentalDesign(posterior, measure)
        design.add_judgments(np.flatnonzero(_mark_items(posterior.pool, pending)))
        positions = posterior.pool.find_item_indexes(numbered_items)["position"].to_numpy()
        designs.append((design, positions))
    indexes, values = select_by_model(designs, len(items), count)
    return items[indexes].with_columns(priority=values)
