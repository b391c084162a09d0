"""Cross-lingual explicit semantic analysis (Sorg and Cimiano, CLEF 2008 and 2009).

A concept is a pair of articles with the same id in two languages. A text in either language is
represented by its association with each concept, so texts are compared without translation.
"""

__lazy_modules__ = ["scipy"]

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl
from scipy import sparse

from cranfield.arrays import FloatArray, IntArray, divide_or_zero
from cranfield.formats.documents import read_documents
from cranfield.formats.topics import Topic
from cranfield.fusion import Fusion, fuse
from cranfield.registry import SerializableSettings, check_argument
from cranfield.retrieval.index import Index, build_index
from cranfield.retrieval.indexing_units import Indexing
from cranfield.retrieval.queries import NamedSources, get_named_source, get_query_text
from cranfield.retrieval.ranker import Ranker, ScoredDocuments
from cranfield.retrieval.searcher import search
from cranfield.retrieval.settings import Search
from cranfield.retrieval.term_counts import TermCounter

CELLS_PER_BATCH = 4_000_000


@dataclass(frozen=True)
class ConceptSearch(SerializableSettings):
    """Concept search settings. The two article fields are file names, one per language.

    `concept_weight` is the concept run's weight in the fusion, and the text run has the rest.
    """

    search: Search
    topic_articles: str
    document_articles: str
    strongest: int = 1000
    concept_weight: float = 0.5

    def validate_fields(self) -> None:
        check_argument(self.strongest > 0, f"strongest must be at least 1, got {self.strongest}.")
        check_argument(
            0 < self.concept_weight <= 1,
            f"concept_weight must be above 0 and at most 1, got {self.concept_weight}.",
        )


def search_concepts(
    index: Index, topics: Sequence[Topic], settings: ConceptSearch, *, files: NamedSources
) -> pl.DataFrame:
    """Rank documents by the cosine of concept vectors, and fuse the result with a text run."""
    text_settings = settings.search
    text_run = search(index, topics, text_settings, files=files)
    topic_articles = _build_article_index(
        files, settings.topic_articles, Indexing(text_settings.topic_language)
    )
    document_articles = _build_article_index(files, settings.document_articles, index.indexing)
    concepts = sorted(set(topic_articles.documents) & set(document_articles.documents))
    check_argument(
        len(concepts) > 1, "The articles are not aligned. Give each one id in both languages."
    )
    row_counts = index.counts.tocsr()
    _require_disjoint_articles(index, row_counts, document_articles)

    counter = TermCounter(topic_articles.indexing)
    counts = counter.count([get_query_text(topic, text_settings.fields) for topic in topics])
    term_concepts = compute_term_concept_matrix(list(counter.terms), topic_articles, concepts)
    queries = compute_concept_vectors(
        counts.to_scipy(len(counter.terms)), term_concepts, settings.strongest
    )
    term_concepts = compute_term_concept_matrix(index.terms, document_articles, concepts)
    ranker = Ranker(index.documents)
    top_hits = {topic.id: ScoredDocuments(np.zeros(0, int), np.zeros(0)) for topic in topics}
    for start, block in _iterate_row_blocks(row_counts, max(len(concepts), len(topics))):
        cosines = queries @ compute_concept_vectors(block, term_concepts, settings.strongest).T
        for (topic, previous_hits), row in zip(top_hits.items(), cosines, strict=True):
            matched_rows = np.flatnonzero(row)
            hits = ScoredDocuments(
                np.append(previous_hits.rows, start + matched_rows),
                np.append(previous_hits.scores, row[matched_rows]),
            )
            top_hits[topic] = ranker.select_top(hits, text_settings.depth)
    if settings.concept_weight == 1:
        return ranker.build_ranking(top_hits)
    weights = (1 - settings.concept_weight, settings.concept_weight)
    fusion = Fusion("linear", weights=weights, depth=text_settings.depth)
    return fuse([text_run, ranker.build_ranking(top_hits)], fusion)


def compute_term_concept_matrix(
    terms: Sequence[str], articles: Index, concepts: list[str]
) -> sparse.csr_array:
    """Return a terms-by-concepts matrix of tf / article length * idf among `articles`."""
    row_by_article = {article: row for row, article in enumerate(articles.documents)}
    rows = [row_by_article[concept] for concept in concepts]
    indexed_positions = [
        position for position, term in enumerate(terms) if term in articles.columns
    ]
    columns = np.array(
        [articles.columns[terms[position]] for position in indexed_positions], dtype=int
    )
    shape = (len(terms), len(articles.terms))
    idf = sparse.csr_array((articles.idf[columns], (indexed_positions, columns)), shape)
    inverse_lengths = sparse.diags_array(divide_or_zero(np.ones(len(rows)), articles.lengths[rows]))
    return sparse.csr_array(idf @ articles.counts[rows].T @ inverse_lengths)


def compute_concept_vectors(
    counts: sparse.csr_array, term_concepts: sparse.csr_array, concept_count: int
) -> FloatArray:
    """Return each text's unit-length concept vector, keeping its top `concept_count` weights."""
    vectors = (counts @ term_concepts).toarray()
    if concept_count < vectors.shape[1]:
        vectors[vectors < np.partition(vectors, -concept_count)[:, [-concept_count]]] = 0
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=vectors, where=lengths > 0)


def _build_article_index(files: NamedSources, name: str, indexing: Indexing) -> Index:
    return build_index(
        read_documents(get_named_source(files, name), language=indexing.language), indexing
    )


def _iterate_row_blocks(
    matrix: sparse.csr_array, width: int
) -> Iterator[tuple[int, sparse.csr_array]]:
    step = max(CELLS_PER_BATCH // max(width, 100), 1)
    for start in range(0, matrix.shape[0], step):
        yield start, matrix[start : start + step]


def _require_disjoint_articles(index: Index, row_counts: sparse.csr_array, articles: Index) -> None:
    """Raise MethodError if a document is also an article, which would leak its translation."""
    document_fingerprints = _compute_fingerprints(row_counts, index)
    article_fingerprints = _compute_fingerprints(articles.counts.tocsr(), articles)
    duplicates = index.documents.filter(
        np.isin(document_fingerprints, article_fingerprints) & (index.lengths > 0)
    )
    check_argument(
        duplicates.is_empty(),
        f"Document {duplicates.first()!s} is also one of the concept articles. "
        "Use articles from outside the searched collection.",
    )


def _compute_fingerprints(row_counts: sparse.csr_array, index: Index) -> IntArray:
    """Return a 64-bit hash of each document's term counts, independent of its id."""
    hashes = [
        int.from_bytes(blake2b(term.encode(), digest_size=8).digest()) for term in index.terms
    ]
    term_hashes = np.array(hashes, dtype=np.uint64).view(np.int64)
    return np.concatenate([block @ term_hashes for _, block in _iterate_row_blocks(row_counts, 0)])
