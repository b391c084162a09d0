"""A pool whose items are numbered, with each item's rank in each run."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from cranfield.arrays import BoolArray, FloatArray, IntArray, NumericArray
from cranfield.evaluation import NamedRankings
from cranfield.measures import MeasureError
from cranfield.measures.join import JudgedRun, QrelsMatcher
from cranfield.measures.judged import EvaluationSettings, Hits, JudgedRankings
from cranfield.parallel import map_in_threads
from cranfield.rankings import RankedLists, coerce_ranked_lists

ITEM_KEY = ("topic", "document")


@dataclass(frozen=True, eq=False)
class IndexedPool:
    """`items` (topic, document, is_pooled) is sorted by topic and document.

    An item's index is its row. `rankings.pooled` holds the runs' hits, labelled by item index.
    """

    runs: list[str]
    items: pl.DataFrame
    matcher: QrelsMatcher
    rankings: JudgedRankings

    @cached_property
    def topics(self) -> list[str]:
        return self.matcher.topics.to_list()

    @property
    def item_topics(self) -> IntArray:
        """Each item's index in `topics`."""
        return self.matcher.topic

    @cached_property
    def topic_slices(self) -> list[slice]:
        """The item indexes of each topic."""
        return split_by_topic(self.item_topics, len(self.topics))

    def split_by_topic(self, indexes: IntArray) -> list[slice]:
        """Return the slice of the item `indexes`, which are sorted by topic, for each topic."""
        return split_by_topic(self.item_topics[indexes], len(self.topics))

    @cached_property
    def depth(self) -> int:
        """The greatest rank down to which every run's documents are in the pool, and at least 1."""
        hits = self.hits.filter_by_mask(self.is_pooled[self.hits.label])
        prefix_lengths = hits.filter_by_mask(hits.rank == hits.ordinal).count
        retrieved = self.rankings.retrieved
        return max(int(prefix_lengths[prefix_lengths < retrieved].min(initial=retrieved.max())), 1)

    @cached_property
    def is_pooled(self) -> BoolArray:
        return self.items["is_pooled"].to_numpy()

    @property
    def hits(self) -> Hits:
        return self.rankings.pooled

    def build_run_matrix(self, values: NumericArray, hits: Hits | None = None) -> csr_array:
        """Return a sparse matrix of runs by items, from one of `values` for each of `hits`."""
        hits = hits or self.hits
        first_rankings = np.arange(len(self.runs) + 1, dtype=hits.ranking.dtype) * len(self.topics)
        run_starts = np.searchsorted(hits.ranking, first_rankings)
        return csr_array(
            (values, hits.label, run_starts.astype(hits.label.dtype)),
            shape=(len(self.runs), len(self.items)),
        )

    def find_item_indexes(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of `frame` (topic, document) that are items, with the column index."""
        keys = frame.with_columns(pl.col(*ITEM_KEY).cast(pl.String))
        return keys.join(
            self.items.select(ITEM_KEY).with_row_index(), on=ITEM_KEY, maintain_order="left"
        )

    def align_grades(self, judgments: pl.DataFrame) -> IntArray:
        """Return each item's grade in `judgments`, or -1 if it has none or a negative one."""
        rows = self.find_item_indexes(judgments.select(*ITEM_KEY, "grade"))
        grades = np.full(len(self.items), -1)
        grades[rows["index"].to_numpy()] = np.maximum(rows["grade"].to_numpy(), -1)
        return grades

    def sum_per_topic(self, values: NumericArray) -> FloatArray:
        """Return the sum of `values`, one for each item, over each topic."""
        return np.bincount(self.item_topics, values, len(self.topics))

    def get_scored_rankings(self, settings: EvaluationSettings) -> JudgedRankings:
        """Return `rankings` as `settings` would score them once every item is judged."""
        rankings = replace(self.rankings, settings=settings)
        if settings.depth is not None:
            rankings = replace(
                rankings,
                pooled=self.hits.truncate_at_depth(settings.depth),
                retrieved=rankings.get_retrieved_counts(settings.depth),
            )
        return rankings.without_unjudged if settings.judged_only else rankings


def split_by_topic(topic_indexes: IntArray, topic_count: int) -> list[slice]:
    """Return the slice of the ascending `topic_indexes` that holds each topic."""
    bounds = np.searchsorted(topic_indexes, np.arange(topic_count + 1)).tolist()
    return [slice(start, end) for start, end in pairwise(bounds)]


def index_pool(
    items: pl.DataFrame, rankings: NamedRankings, judged: pl.DataFrame | None = None
) -> IndexedPool:
    """Find the pool's `items` (topic, document) in `rankings`, at any rank.

    `judged` lists judged documents that need not be in the pool. They count in scores, as they do
    in `evaluate`. Raises MeasureError if there is no item or no run.
    """
    keys = pl.col(*ITEM_KEY).cast(pl.String)
    frames = [items.select(keys, is_pooled=True)]
    if judged is not None:
        frames.append(judged.select(keys, is_pooled=False))
    items = pl.concat(frames).group_by(ITEM_KEY).agg(pl.col("is_pooled").any()).sort(ITEM_KEY)
    if items.is_empty():
        raise MeasureError("The pool has no items. Give at least one run that lists a document.")
    # With its index in place of a grade, the matcher labels each hit by its item.
    matcher = QrelsMatcher(items.with_row_index("grade"), [], EvaluationSettings(), None)

    def match_ranking(named: tuple[str, pl.DataFrame | RankedLists]) -> tuple[str, JudgedRun]:
        run = matcher.match_run(named[0], coerce_ranked_lists(named[1]))
        arrays = (run.pooled.ranking, run.pooled.rank, run.pooled.label)
        hits = Hits(run.pooled.rankings, *(array.astype(np.int32) for array in arrays))
        return named[0], replace(run, pooled=hits)

    runs = list(map_in_threads(match_ranking, rankings))
    if not runs:
        raise MeasureError("There are no runs to estimate. Give at least one run.")
    judged_rankings = matcher.build_judged_rankings([run for _, run in runs])
    return IndexedPool([name for name, _ in runs], items, matcher, judged_rankings)
