"""The canonical order of a run: score descending as a double, then id descending by bytes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from cranfield.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    compute_segment_positions,
    compute_segment_starts,
)

# Arrays of about this many rows fit in the CPU cache.
ROWS_PER_PARTITION = 100_000


@dataclass(frozen=True, eq=False)
class RankedLists:
    """A run's documents, grouped by topic, with scores descending.

    Sorting ids is the expensive part of ranking and most ties do not affect a score, so tied
    documents stay unordered until `compute_ranks` is called for one of them.
    """

    topics: pl.Series
    sizes: IntArray
    documents: pl.Series
    scores: FloatArray
    ties_broken: bool = False

    @classmethod
    def from_segments(cls, segments: pl.DataFrame, rows: pl.DataFrame) -> tuple[Self, pl.DataFrame]:
        """Sort `rows` (document, score), whose topics are `segments` from `find_topic_segments`.

        Return the lists, and the other columns of `rows` in the new order.
        """
        topics, sizes = segments["topic"], segments["size"].to_numpy().astype(np.int64)
        lists = cls(topics, sizes, rows["document"], rows["score"].to_numpy())
        if topics.n_unique() < len(topics) or lists.compare_with_previous(np.greater).any():
            topic_indexes = np.repeat(topics.rank("dense").to_numpy() - 1, sizes)
            rows = rows.with_columns(topic=topic_indexes).sort(
                "topic", "score", descending=[False, True]
            )
            scores = rows["score"].to_numpy()
            lists = cls(
                topics.unique().sort(), np.bincount(topic_indexes), rows["document"], scores
            )
        # DataFrame.drop would rechunk, and so copy, the remaining columns.
        other_columns = [
            column for column in rows if column.name not in ("topic", "document", "score")
        ]
        return lists, pl.DataFrame(other_columns)

    @classmethod
    def from_frame(cls, ranking: pl.DataFrame) -> Self:
        """Keep the order of `ranking` if each topic's ranks are 1, 2, ...; else sort by score."""
        segments = find_topic_segments(ranking["topic"].cast(pl.String))
        documents = ranking["document"].cast(pl.String).rechunk()
        ranks = ranking["rank"].to_numpy() if "rank" in ranking else np.zeros(0)
        scores = ranking["score"].cast(pl.Float64).to_numpy() if "score" in ranking else 0.0 - ranks
        topics, sizes = segments["topic"], segments["size"].to_numpy().astype(np.int64)
        if topics.n_unique() == len(topics) and np.array_equal(
            ranks, compute_segment_positions(sizes)
        ):
            return cls(topics, sizes, documents, scores, ties_broken=True)
        rows = pl.DataFrame({"document": documents, "score": scores})
        return cls.from_segments(segments, rows)[0]

    def __len__(self) -> int:
        return len(self.scores)

    @cached_property
    def starts(self) -> IntArray:
        return compute_segment_starts(self.sizes)

    @cached_property
    def keys(self) -> IntArray:
        """A hash of each row's topic and document. Different rows can have equal keys."""
        return hash_topic_document_pairs(
            np.repeat(self.topics.hash().to_numpy(), self.sizes), self.documents
        )

    @cached_property
    def _partitions(self) -> list[RankedLists]:
        first_topics = np.flatnonzero(
            np.diff(self.starts // ROWS_PER_PARTITION, prepend=-1)
        ).tolist()
        partitions = []
        for start, end in pairwise([*first_topics, len(self.sizes)]):
            sizes = self.sizes[start:end]
            rows = slice(int(self.starts[start]), int(self.starts[start] + sizes.sum()))
            columns = self.topics[start:end], sizes, self.documents[rows], self.scores[rows]
            partitions.append(RankedLists(*columns, self.ties_broken))
        return partitions

    def get_partitions(self) -> list[RankedLists]:
        """Split the lists at topic boundaries into partitions for parallel processing."""
        return [self] if len(self) <= ROWS_PER_PARTITION else self._partitions

    def compare_with_previous(self, compare: np.ufunc) -> BoolArray:
        """Return `compare(score, previous score)` for each row; False for a topic's first row."""
        result = np.zeros(len(self), dtype=bool)
        compare(self.scores[1:], self.scores[:-1], out=result[1:])
        result[self.starts] = False
        return result

    def get_topic_indexes(self, rows: IntArray) -> IntArray:
        """Return the index in `topics` of each of `rows`, which must be ascending."""
        return np.repeat(np.arange(len(self.sizes)), self._count_rows_per_topic(rows))

    def _count_rows_per_topic(self, rows: IntArray) -> IntArray:
        return np.diff(np.searchsorted(rows, self.starts), append=len(rows))

    def compute_ranks(self, rows: IntArray) -> IntArray:
        """Return the 1-based rank of each of `rows`, which must be ascending."""
        positions = rows if self.ties_broken else self._break_ties(rows)
        return positions + np.repeat(1 - self.starts, self._count_rows_per_topic(rows))

    def _break_ties(self, rows: IntArray) -> IntArray:
        """Return the index that each of `rows` would have with ties ordered by id descending."""
        ties_previous = self.compare_with_previous(np.equal)
        tied_rows = np.flatnonzero(ties_previous | np.append(ties_previous[1:], False))
        tie_groups = np.cumsum(~ties_previous[tied_rows])
        is_requested, is_group_requested = (
            np.zeros(len(self), dtype=bool),
            np.zeros(len(tied_rows) + 1, dtype=bool),
        )
        is_requested[rows] = True
        is_group_requested[tie_groups[is_requested[tied_rows]]] = True
        selected = np.flatnonzero(is_group_requested[tie_groups])
        tied_rows, tie_groups = tied_rows[selected], tie_groups[selected]
        order = pl.DataFrame({"tie": tie_groups, "document": self.documents[tied_rows]}).select(
            pl.arg_sort_by("tie", "document", descending=[False, True], multithreaded=False)
        )
        positions = np.arange(len(self), dtype=np.int32)
        positions[tied_rows[order.to_series().to_numpy()]] = tied_rows
        return positions[rows]

    def get_top_rows(self, depth: int) -> tuple[IntArray, IntArray]:
        """Return the rows with a rank of at most `depth`, and their ranks."""
        top_sizes = np.minimum(self.sizes, min(depth, len(self)))
        if self.ties_broken:
            ranks = compute_segment_positions(top_sizes)
            return np.repeat(self.starts - 1, top_sizes) + ranks, ranks
        cutoff_scores = self.scores[self.starts + top_sizes - 1]
        rows = np.flatnonzero(self.scores >= np.repeat(cutoff_scores, self.sizes))
        ranks = self.compute_ranks(rows)
        return rows[ranks <= depth], ranks[ranks <= depth]

    def to_frame(self, depth: int | None = None) -> pl.DataFrame:
        """Return the ranking (topic, document, score, rank), sorted by topic and rank."""
        rows, ranks = self.get_top_rows(len(self) if depth is None else depth)
        topic_indexes = self.get_topic_indexes(rows)
        top_sizes = np.bincount(topic_indexes, minlength=len(self.sizes))
        topic_order = self.topics.arg_sort().to_numpy()
        starts = np.empty_like(top_sizes)
        starts[topic_order] = compute_segment_starts(top_sizes[topic_order])
        order = np.empty_like(rows)
        order[starts[topic_indexes] + ranks - 1] = rows
        return pl.DataFrame(
            {
                "topic": self.topics[np.repeat(topic_order, top_sizes[topic_order])],
                "document": self.documents[order],
                "score": self.scores[order],
                "rank": compute_segment_positions(top_sizes[topic_order]).astype(np.int32),
            }
        )


def find_topic_segments(topics: pl.Series) -> pl.DataFrame:
    """Run-length encode `topics` as a frame with the columns topic and size."""
    return topics.rle().struct.unnest().rename({"value": "topic", "len": "size"})


def concatenate_topic_segments(chunks: list[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate the segments of consecutive `chunks`, joining a topic that spans two."""
    if len(chunks) == 1:
        return chunks[0]
    return (
        pl.concat(chunks)
        .group_by(pl.col("topic").rle_id().alias("segment"), maintain_order=True)
        .agg(pl.col("topic").first(), pl.col("size").sum())
    )


def hash_topic_document_pairs(topic_hashes: IntArray, documents: pl.Series) -> IntArray:
    # Without the factor, (topic 1, document 2) and (topic 2, document 1) would collide.
    return topic_hashes * np.uint64(3) + documents.hash().to_numpy()


def coerce_ranked_lists(ranking: pl.DataFrame | RankedLists) -> RankedLists:
    return ranking if isinstance(ranking, RankedLists) else RankedLists.from_frame(ranking)
