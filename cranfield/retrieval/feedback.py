"""Pseudo-relevance (blind) feedback: query expansion from the top-ranked documents."""

__lazy_modules__ = ["scipy"]

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from cranfield.arrays import IntArray
from cranfield.retrieval.index import Index
from cranfield.retrieval.ranker import QueryVector
from cranfield.retrieval.settings import Search
from cranfield.retrieval.weighting import normalize_vector


def apply_feedback(
    index: Index,
    queries: Mapping[str, QueryVector],
    top_rows: Mapping[str, IntArray],
    settings: Search,
) -> dict[str, QueryVector]:
    # Row indexing scans the whole CSC matrix, so select the rows of all topics at once.
    feedback_rows = np.unique(np.concatenate([np.zeros(0, int), *top_rows.values()]))
    counts = index.counts[feedback_rows].tocsr()
    return {
        topic: apply_rocchio(
            index, query, counts[np.searchsorted(feedback_rows, top_rows[topic])], settings
        )
        for topic, query in queries.items()
    }


def apply_rocchio(
    index: Index, query: QueryVector, top_counts: sparse.csr_array, settings: Search
) -> QueryVector:
    """Return alpha * query + beta * centroid, with both at unit length (Rocchio, 1971).

    The centroid is that of the top documents' ltc vectors, truncated to `feedback_terms` terms.
    """
    if not top_counts.nnz:
        return query
    ltc = (1 + np.log(top_counts.data.astype(float))) * index.idf[top_counts.indices]
    documents = np.split(ltc, top_counts.indptr[1:-1])
    centroid = _sum_vectors(
        QueryVector(top_counts.indices, np.concatenate(list(map(normalize_vector, documents))))
    )
    # Break ties by term, so that the result does not depend on the order of the documents.
    terms = np.array([index.terms[column] for column in centroid.columns], dtype=object)
    expansion_terms = np.lexsort((terms, -centroid.weights.round(12)))[: settings.feedback_terms]
    return _sum_vectors(
        QueryVector(query.columns, settings.alpha * normalize_vector(query.weights)),
        QueryVector(
            centroid.columns[expansion_terms],
            settings.beta * normalize_vector(centroid.weights[expansion_terms]),
        ),
    )


def _sum_vectors(*vectors: QueryVector) -> QueryVector:
    columns, inverse_indexes = np.unique(
        np.concatenate([v.columns for v in vectors]), return_inverse=True
    )
    weights = np.bincount(inverse_indexes, np.concatenate([v.weights for v in vectors])).astype(
        float
    )
    return QueryVector(columns[weights > 0], weights[weights > 0])
