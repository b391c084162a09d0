"""The published methods that Poolhouse's model is compared with. Each treats topics separately."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest

import numpy as np
import polars as pl
from scipy.sparse import csc_array

from cranfield.adaptive.indexed_pool import IndexedPool
from cranfield.arrays import BoolArray, IntArray
from cranfield.pooling import pool_rankings

# Hedge multiplies a run's weight by this to the power of its loss, which is from 0 to 1.
HEDGE_BETA = 0.1


@dataclass(frozen=True, eq=False)
class TopicState:
    """One topic's items, numbered from 0.

    `ranks` is a sparse matrix of runs by items, down to the pool's depth. `outcomes` is 1 for a
    relevant item, 0 for another and -1 if unknown; a method reads it only for items that are
    judged or that it has selected.
    """

    ranks: csc_array
    outcomes: IntArray
    is_judged: BoolArray

    @cached_property
    def run_lists(self) -> list[list[int]]:
        """Each run's items in rank order."""
        rows = self.ranks.tocsr()
        bounds = zip(rows.indptr[:-1], rows.indptr[1:], strict=True)
        return [
            rows.indices[start:end][np.argsort(rows.data[start:end])].tolist()
            for start, end in bounds
        ]

    def get_entries(self, item: int) -> slice:
        """Return the entries of `ranks` for the runs that pooled `item`."""
        return slice(*self.ranks.indptr[item : item + 2])


def _order_move_to_front(state: TopicState) -> Iterator[int]:
    # Priorities depend on the order of judging, so this replays it from the start.
    visited: set[int] = set()
    queues = [iter(items) for items in state.run_lists]
    while queues:
        queue = queues.pop(0)
        for item in queue:
            if item not in visited:
                visited.add(item)
                yield item
                if state.outcomes[item] != 1:
                    queues.append(queue)
                    break


def _order_max_mean(state: TopicState) -> Iterator[int]:
    is_pooled_by = state.ranks.sign()
    visited = set(np.flatnonzero(state.is_judged).tolist())
    successes = 1.0 + is_pooled_by @ (state.is_judged & (state.outcomes == 1))
    trials = 2.0 + is_pooled_by @ state.is_judged
    queues = [iter(items) for items in state.run_lists]
    while (successes > 0).any():
        run = int(np.argmax(successes / trials))
        item = next((item for item in queues[run] if item not in visited), None)
        if item is None:
            successes[run] = -np.inf
            continue
        visited.add(item)
        yield item
        # An item whose grade is still unknown counts as not relevant, which spreads a batch.
        runs = state.ranks.indices[state.get_entries(item)]
        successes[runs] += state.outcomes[item] == 1
        trials[runs] += 1


def _order_hedge(state: TopicState) -> Iterator[int]:
    scores = state.ranks.astype(float)
    rank_limit = scores.shape[1] + 1
    scores.data = np.log(rank_limit / scores.data) / np.log(rank_limit)
    # A loss is (1 - score) / 2 for a relevant item, and (1 + score) / 2 for another.
    log_steps = (
        -np.log(HEDGE_BETA) / 2 * np.select([state.outcomes == 1, state.outcomes == 0], [1, -1])
    )
    log_weights = scores @ (log_steps * state.is_judged)
    is_visited, by_item = state.is_judged.copy(), scores.T
    while not is_visited.all():
        totals = by_item @ np.exp(log_weights - log_weights.max())
        item = int(np.argmax(np.where(is_visited, -1, totals)))
        is_visited[item] = True
        yield item
        entries = state.get_entries(item)
        log_weights[scores.indices[entries]] += log_steps[item] * scores.data[entries]


SEQUENTIAL_METHODS: dict[str, Callable[[TopicState], Iterator[int]]] = {
    "mtf": _order_move_to_front,
    "maxmean": _order_max_mean,
    "hedge": _order_hedge,
}


def _order_statically(pool: IndexedPool, method: str) -> list[Iterator[int]]:
    """Return each topic's item indexes in the order of a key of `POOLING_METHODS`."""
    hits = pool.hits.truncate_at_depth(pool.depth)
    rows = pool.items[hits.label].with_columns(rank=hits.rank, run=hits.ranking // len(pool.topics))
    items = pool_rankings(rows.partition_by("run"), depth=pool.depth, order=method)
    order = pool.find_item_indexes(items)["index"].cast(pl.Int64).to_numpy()
    return [iter(order[rows].tolist()) for rows in pool.split_by_topic(order)]


def _order_sequentially(
    pool: IndexedPool, method: str, outcomes: IntArray, is_judged: BoolArray
) -> list[Iterator[int]]:
    hits = pool.hits.truncate_at_depth(pool.depth)
    ranks = pool.build_run_matrix(hits.rank, hits).tocsc()

    def order_topic(items: slice) -> Iterator[int]:
        state = TopicState(ranks[:, items], outcomes[items], is_judged[items])
        return (items.start + item for item in SEQUENTIAL_METHODS[method](state))

    return list(map(order_topic, pool.topic_slices))


def select_by_published_method(
    pool: IndexedPool,
    method: str,
    outcomes: IntArray,
    is_available: BoolArray,
    count: int,
) -> IntArray:
    """Return up to `count` available item indexes, keeping the topics' judged counts even.

    `outcomes` is as in `TopicState`. A simulation passes those of available items too, so that
    each choice follows from the one before.
    """
    is_taken = pool.is_pooled & ~is_available
    if method in SEQUENTIAL_METHODS:
        orders = _order_sequentially(pool, method, outcomes, is_taken & (outcomes >= 0))
    else:
        orders = _order_statically(pool, method)

    def list_turns(order: Iterator[int], items: slice) -> Iterator[int | None]:
        """Yield None for each turn that the topic has had, and then its available items."""
        yield from [None] * int(is_taken[items].sum())
        remaining = dict.fromkeys(
            (items.start + np.flatnonzero(is_available[items])).tolist(), True
        )
        # A pool with a depth for each language has items below `pool.depth`. They come last.
        yield from (item for item in chain(order, list(remaining)) if remaining.pop(item, False))

    turns = chain.from_iterable(
        zip_longest(*map(list_turns, orders, pool.topic_slices, strict=True))
    )
    return np.fromiter(islice((item for item in turns if item is not None), count), int)
