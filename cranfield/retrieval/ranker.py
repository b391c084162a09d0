"""Scoring of documents for a weighted query, and selection of the top ones."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from cranfield.arrays import FloatArray, IntArray, compute_segment_positions
from cranfield.normalization import RANKING_SCHEMA
from cranfield.retrieval.index import Index
from cranfield.retrieval.weighting import MODELS, Postings, Weighting, compute_query_weights


class QueryVector(NamedTuple):
    columns: IntArray
    weights: FloatArray


class ScoredDocuments(NamedTuple):
    rows: IntArray
    scores: FloatArray


def build_query_vector(index: Index, frequencies: Mapping[str, float], model: str) -> QueryVector:
    """Return the query terms that are in `index`, with the query weights of `model`."""
    indexed_terms = sorted(term for term, tf in frequencies.items() if tf and term in index.columns)
    columns = np.array([index.columns[term] for term in indexed_terms], dtype=int)
    tf = np.array([frequencies[term] for term in indexed_terms], dtype=float)
    return QueryVector(columns, compute_query_weights(index, columns, tf, model))


def score_documents(index: Index, query: QueryVector, weighting: Weighting) -> ScoredDocuments:
    """Return the scores of all documents that contain a query term, not sorted by score."""
    scores, is_matched = np.zeros(len(index)), np.zeros(len(index), dtype=bool)
    for column, weight in zip(query.columns.tolist(), query.weights.tolist(), strict=True):
        postings = Postings(index, column)
        scores[postings.rows] += weight * MODELS[weighting.model](postings, weighting)
        is_matched[postings.rows] = True
    rows = np.flatnonzero(is_matched)
    return ScoredDocuments(rows, scores[rows])


class Ranker:
    """Sorts hits in run order: by score, then by document id, both descending."""

    def __init__(self, documents: pl.Series) -> None:
        self.documents = documents
        self._sorted_row_count = 0

    def select_top(self, hits: ScoredDocuments, depth: int) -> ScoredDocuments:
        # Round to single precision, so that trec_eval and a written run have the same ties.
        rows, scores = hits.rows, hits.scores.astype(np.float32)
        if len(rows) > depth:
            is_candidate = scores >= np.partition(scores, -depth)[-depth]
            rows, scores = rows[is_candidate], scores[is_candidate]
        id_order = self._sort_by_id(rows)
        order = id_order[np.argsort(-scores[id_order], kind="stable")][:depth]
        return ScoredDocuments(rows[order], scores[order])

    def _sort_by_id(self, rows: IntArray) -> IntArray:
        """Return the indexes that sort `rows` by descending document id."""
        # Rank all ids once that costs no more than the sorts so far did.
        self._sorted_row_count += len(rows)
        if self._sorted_row_count < len(self.documents):
            return self.documents.gather(rows).arg_sort(descending=True).to_numpy()
        return np.argsort(self._id_ranks[rows])

    @cached_property
    def _id_ranks(self) -> IntArray:
        return self.documents.rank("ordinal", descending=True).to_numpy()

    def build_ranking(self, top_hits: Mapping[str, ScoredDocuments]) -> pl.DataFrame:
        """Return the ranking (topic, document, score, rank) of each topic's sorted `top_hits`."""
        if not (topics := sorted(top_hits)):
            return RANKING_SCHEMA.to_frame()
        sizes = np.array([len(top_hits[topic].rows) for topic in topics])
        columns = [
            pl.Series(topics).gather(np.repeat(np.arange(len(topics)), sizes)),
            self.documents.gather(np.concatenate([top_hits[topic].rows for topic in topics])),
            np.concatenate([top_hits[topic].scores for topic in topics]).astype(float),
            compute_segment_positions(sizes).astype(np.int32),
        ]
        return pl.DataFrame(dict(zip(RANKING_SCHEMA, columns, strict=True)))
