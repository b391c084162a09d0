"""Coordinates of documents' texts, so that a grade says something about similar documents.

Each topic gets its own latent semantic space, spanned by the items that the runs rank highest.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.sparse.linalg import norm

from cranfield.adaptive.blas_threads import limit_blas_threads
from cranfield.arrays import FloatArray

DIMENSION_COUNT = 24
LANDMARK_COUNT = 200
# Only the start of a text is read, which bounds the time for long documents.
MAX_TEXT_LENGTH = 1500
# A pool may mix languages, so a word's first letters stand in for its stem. Each Chinese
# character is a term.
TERM_PATTERN = r"\p{Han}|[\w--\p{Han}]+"
TERM_LENGTH = 5


@limit_blas_threads
def embed_texts(items: pl.DataFrame, texts: Iterable[tuple[str, str]]) -> pl.DataFrame:
    """Return topic, document and coordinates for those `items` that have one of `texts`.

    `items` (topic, document) lists each topic's likeliest documents first, as `pool_rankings` does.
    `texts` yields ids with their texts, and may include other documents.
    """
    pooled_ids = set(items["document"])
    text_starts = {key: text[:MAX_TEXT_LENGTH] for key, text in texts if key in pooled_ids and text}
    documents = pl.DataFrame(
        sorted(text_starts.items()), {"document": pl.String, "text": pl.String}, orient="row"
    )
    items = items.select("topic", "document").join(
        documents.select("document").with_row_index(), on="document", maintain_order="left"
    )
    vectors, text_rows = _build_term_vectors(documents["text"]), items["index"].to_numpy()
    coordinates = np.zeros((len(items), DIMENSION_COUNT), np.float32)
    for topic_rows in items.with_row_index("row").group_by("topic").agg("row")["row"]:
        rows = topic_rows.to_numpy()
        projection = _project_on_landmarks(vectors[text_rows[rows]])
        coordinates[rows, : projection.shape[1]] = projection
    return items.select("topic", "document", coordinates=pl.Series(coordinates))


def _build_term_vectors(texts: pl.Series) -> csr_array:
    """Return a tf-idf vector of length 1 for each of `texts`."""
    words = (
        pl.col("text").str.head(MAX_TEXT_LENGTH).str.to_lowercase().str.extract_all(TERM_PATTERN)
    )
    terms = (
        pl.LazyFrame({"text": texts})
        .select(term=words)
        .with_row_index()
        .explode("term")
        .drop_nulls()
        .select("index", pl.col("term").str.head(TERM_LENGTH).hash())
        .collect(engine="streaming")
    )
    columns = terms["term"].rank("dense").to_numpy()
    shape = len(texts), int(columns.max(initial=0)) + 1
    vectors = csr_array(
        (np.ones(len(terms), np.float32), (terms["index"].to_numpy(), columns)), shape
    )
    document_counts = np.bincount(vectors.indices)[vectors.indices]
    vectors.data = (1 + np.log(vectors.data)) * np.log1p(len(texts) / document_counts)
    vectors.data /= np.repeat(norm(vectors, axis=1), np.diff(vectors.indptr))
    return vectors


def _project_on_landmarks(vectors: csr_array) -> FloatArray:
    """Return the coordinates of all `vectors` on the principal components of the first ones."""
    vectors = vectors[:, np.unique(vectors[:LANDMARK_COUNT].indices)]
    similarities = (vectors @ vectors[:LANDMARK_COUNT].T).toarray()
    similarities -= similarities.mean(axis=1, keepdims=True)
    similarities -= similarities[:LANDMARK_COUNT].mean(axis=0)
    variances, directions = np.linalg.eigh(similarities[:LANDMARK_COUNT])
    components = np.flatnonzero(variances > 1e-6)[-DIMENSION_COUNT:]
    coordinates = similarities @ (directions[:, components] / np.sqrt(variances[components]))
    return coordinates / max(np.sqrt(np.vecdot(coordinates, coordinates).mean()), 1e-9)
