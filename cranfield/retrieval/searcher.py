"""Search of an index for topics or for one free-text query."""

from collections.abc import Mapping, Sequence

import polars as pl

from cranfield.formats.topics import Topic
from cranfield.registry import check_argument
from cranfield.retrieval.feedback import apply_feedback
from cranfield.retrieval.index import Index, ProgressCallback
from cranfield.retrieval.queries import NamedSources, build_queries
from cranfield.retrieval.ranker import Ranker, build_query_vector, score_documents
from cranfield.retrieval.settings import Search


def search(
    index: Index,
    topics: Sequence[Topic],
    settings: Search | None = None,
    *,
    files: NamedSources | None = None,
    progress: ProgressCallback | None = None,
) -> pl.DataFrame:
    """Return the ranking (topic, document, score, rank). A topic without matches has no rows.

    `files` maps the file names in `settings` to sources. `progress` is called with the number of
    topics searched so far.
    """
    settings = settings or Search(index.indexing)
    return search_terms(index, build_queries(topics, settings, files or {}), settings, progress)


def search_text(index: Index, text: str, depth: int = 20) -> pl.DataFrame:
    """Return the top `depth` documents (document, score, rank) for `text`, ranked by Okapi."""
    return search(index, [Topic("", text)], Search(index.indexing, depth=depth)).drop("topic")


def search_terms(
    index: Index,
    frequencies: Mapping[str, Mapping[str, float]],
    settings: Search,
    progress: ProgressCallback | None = None,
) -> pl.DataFrame:
    """Return the ranking for queries given as `frequencies`: {topic: {term: frequency}}."""
    check_argument(
        settings.indexing == index.indexing,
        f"The index was built with {index.indexing}. Build one with {settings.indexing}.",
    )
    ranker, weighting = Ranker(index.documents), settings.weighting
    queries = {
        topic: build_query_vector(index, tf, weighting.model) for topic, tf in frequencies.items()
    }
    if settings.feedback_documents:
        top_rows = {
            topic: ranker.select_top(
                score_documents(index, query, weighting), settings.feedback_documents
            ).rows
            for topic, query in queries.items()
        }
        queries = apply_feedback(index, queries, top_rows, settings)
    top_hits = {}
    for topic, query in queries.items():
        top_hits[topic] = ranker.select_top(
            score_documents(index, query, weighting), settings.depth
        )
        if progress:
            progress(len(top_hits))
    return ranker.build_ranking(top_hits)
