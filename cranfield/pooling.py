"""Selects the documents to judge from the top ranks of many runs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from cranfield.document_index import DocumentLanguageIndex
from cranfield.fusion import (
    compute_rbp_weight,
    compute_rrf_weight,
    convert_from_fixed_point,
    convert_to_fixed_point,
)
from cranfield.parallel import map_in_threads
from cranfield.rankings import RankedLists, coerce_ranked_lists


@dataclass(frozen=True)
class PoolingMethod:
    """Orders a topic's candidates, which decides what a budget keeps."""

    label: str
    # Maps a rank to a weight from 0 to 1. A document's weights are summed over the runs.
    compute_weight: Callable[[pl.Expr], pl.Expr]
    # If True, the best rank orders the documents, and the summed weight only breaks ties.
    orders_by_best_rank: bool = False


# The command, the form and the API offer these. Sites store the keys in their pool builds.
POOLING_METHODS = {
    "rank": PoolingMethod("Best rank", compute_rrf_weight, orders_by_best_rank=True),
    "rrf": PoolingMethod("Reciprocal rank fusion", compute_rrf_weight),
    "rbp": PoolingMethod("RBP weight", compute_rbp_weight),
}
DEFAULT_POOLING_METHOD = "rank"
# The maximum depth and budget. No run is this deep, and it fits every integer column.
MAX_POOL_DEPTH = 10**9

# Candidates are merged after this many runs or rows, so that memory follows the pool's size.
MAX_PENDING_RUNS = 50
MAX_PENDING_ROWS = 1_000_000
EMPTY_CANDIDATES = pl.DataFrame(
    schema={"topic": pl.String, "document": pl.String, "best_rank": pl.Int32, "units": pl.Int128}
)


def pool_rankings(
    rankings: Iterable[pl.DataFrame | RankedLists],
    *,
    depth: int | None = None,
    depth_by_language: Mapping[str, int] | None = None,
    budget: int | None = None,
    order: str = DEFAULT_POOLING_METHOD,
    languages: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """Return topic, document, best_rank and weight, sorted by topic and descending weight.

    A document is a candidate if some run ranks it at or above the depth of its language, or else
    `depth`. A language with neither is excluded. `budget` keeps each topic's candidates of highest
    weight. The weight is one over the best rank, or the sum over runs of the method's weight.
    `order` is a key of `POOLING_METHODS`.
    """
    depths = dict(depth_by_language or {})
    if depth is None and not depths and budget is None:
        raise ValueError("A pool needs a depth, a depth for each language, or a budget.")
    if any(limit is not None and limit < 1 for limit in (depth, budget)):
        raise ValueError("A pool's depth and budget must be at least 1.")
    if order not in POOLING_METHODS:
        raise ValueError(f"order must be one of {', '.join(POOLING_METHODS)}, got {order}.")
    method = POOLING_METHODS[order]
    if depths and languages is None:
        raise ValueError("A depth for each language needs the language of each document.")

    language_index = DocumentLanguageIndex(languages) if depths and languages is not None else None
    max_depth = max(depth or 0, *depths.values()) if depths else depth
    if method.orders_by_best_rank and max_depth is None:
        max_depth = budget
    weight = convert_to_fixed_point(method.compute_weight(pl.col("rank")))

    def select_candidates(ranking: pl.DataFrame | RankedLists) -> pl.DataFrame:
        top = coerce_ranked_lists(ranking).to_frame(max_depth)
        if language_index is not None:
            limits = np.array([depths.get(name, depth or 0) for name in language_index.names])
            top = top.filter(
                top["rank"].to_numpy()
                <= limits[language_index.get_language_indexes(top["document"], "pool")]
            )
        return top

    def merge_candidates(items: pl.DataFrame, tops: list[pl.DataFrame]) -> pl.DataFrame:
        new = [
            top.lazy().select("topic", "document", best_rank="rank", units=weight) for top in tops
        ]
        by_item = pl.concat([items.lazy(), *new]).group_by("topic", "document")
        return by_item.agg(pl.col("best_rank").min(), pl.col("units").sum()).collect()

    items, tops = EMPTY_CANDIDATES, []
    for top in map_in_threads(select_candidates, rankings):
        tops.append(top)
        if len(tops) >= MAX_PENDING_RUNS or sum(map(len, tops)) > max(MAX_PENDING_ROWS, len(items)):
            items, tops = merge_candidates(items, tops), []

    total = (
        1 / pl.col("best_rank")
        if method.orders_by_best_rank
        else convert_from_fixed_point(pl.col("units"))
    )
    items = (
        merge_candidates(items, tops)
        .with_columns(weight=total.cast(pl.Float64))
        .sort(
            ["topic", "weight", "best_rank", "units", "document"],
            descending=[False, True, False, True, True],
        )
        .drop("units")
    )
    if budget is None:
        return items
    return items.filter(pl.int_range(pl.len()).over("topic") < budget)
