"""The subtopics and strata of judgments, as the arrays that measures read."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cranfield.arrays import IntArray, compute_segment_positions, compute_segment_starts
from cranfield.judgment_details import NO_SUBTOPIC, explode_subtopics


@dataclass(frozen=True, eq=False)
class Coverage:
    """The subtopics to which each judgment's document is relevant.

    `row` and `subtopic` are parallel arrays, sorted by judgment row. Subtopics are numbered over
    all topics, and one without a relevant document has no number.
    """

    row: IntArray
    subtopic: IntArray
    counts_by_row: IntArray
    counts_by_topic: IntArray

    def expand_rows(self, rows: IntArray) -> tuple[IntArray, IntArray]:
        """Return an index into `rows` and a subtopic, for each subtopic that a row covers."""
        counts = self.counts_by_row[rows]
        starts = np.repeat(compute_segment_starts(self.counts_by_row)[rows], counts)
        subtopics = self.subtopic[starts + compute_segment_positions(counts) - 1]
        return np.repeat(np.arange(len(rows)), counts), subtopics


@dataclass(frozen=True, eq=False)
class JudgmentDetails:
    """All judgments, which `Hits.row` indexes. `topic` and `grade` have an entry per judgment."""

    judgments: pl.DataFrame
    topic_count: int
    topic: IntArray
    grade: IntArray
    # Values that depend on no run, such as ideal rankings. Batches of runs share them.
    cache: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False)

    @cached_property
    def stratum(self) -> IntArray:
        """Each judgment's stratum, numbered from 0 within its topic."""
        if "stratum" not in self.judgments:
            return np.zeros(len(self.grade), np.int64)
        numbers = pl.col("stratum").fill_null(0).rank("dense").over("topic") - 1
        return self.judgments.select(numbers.cast(pl.Int64)).to_series().to_numpy()

    def get_coverage(self, rel: int) -> Coverage:
        if (key := ("coverage", rel)) not in self.cache:
            self.cache[key] = self._build_coverage(rel)
        return self.cache[key]

    def _build_coverage(self, rel: int) -> Coverage:
        judgments = self.judgments.select("grade", "subtopics", topic=self.topic)
        # As in ndeval, gains are summed in the order in which the subtopics first appear.
        pairs = (
            explode_subtopics(judgments.with_row_index("row"), ["row", "topic"])
            .with_row_index("order")
            .with_columns(pl.col("order").min().over("subtopic"))
        )
        is_judged = pl.Series(self.grade[pairs["row"].to_numpy()] >= 0)
        is_covered = (pairs["grade"] >= rel) & (pairs["subtopic"] != NO_SUBTOPIC)
        pairs = pairs.filter(is_judged & is_covered).sort("row", "order")
        rows = pairs["row"].to_numpy().astype(np.int64)
        keys = self.topic[rows] << 32 | pairs["order"].to_numpy()
        unique_keys, subtopics = np.unique(keys, return_inverse=True)
        return Coverage(
            rows,
            subtopics,
            np.bincount(rows, minlength=len(self.grade)),
            np.bincount(unique_keys >> 32, minlength=self.topic_count),
        )
