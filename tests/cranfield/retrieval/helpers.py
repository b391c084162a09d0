"""Builders of collections and rankings small enough for hand-computed expected values."""

import io

import polars as pl

from cranfield.formats.documents import Document
from cranfield.formats.files import Upload
from cranfield.formats.topics import Topic
from cranfield.retrieval import Indexing, Search, Weighting, build_index, search

WORD_INDEXING = Indexing("en", "words")
# N = 4, avdl = 4, and 3 distinct terms on average.
FRUIT = {
    "d1": "apple apple pear",
    "d2": "apple pear plum fig fig",
    "d3": "plum fig",
    "d4": "kiwi lime pear fig fig fig",
}


def make_documents(texts, language=None):
    return [Document(name, text, language) for name, text in texts.items()]


def get_document_scores(ranking):
    return dict(ranking.select("document", "score").rows())


def get_document_order(ranking):
    return " ".join(ranking["document"])


def search_texts(query, texts=FRUIT, model="okapi", indexing=WORD_INDEXING, files=None, **settings):
    index = build_index(make_documents(texts), indexing)
    search_settings = Search(indexing, Weighting(model), **settings)
    return get_document_scores(search(index, [Topic("1", query)], search_settings, files=files))


def make_ranking(topic="1", **scores):
    """Documents are given best first."""
    columns = {"topic": topic, "document": list(scores), "score": map(float, scores.values())}
    return pl.DataFrame(columns).with_columns(rank=pl.int_range(1, pl.len() + 1, dtype=pl.Int32))


def make_upload(text, name="file", encoding="utf-8"):
    return Upload(name, io.BytesIO(text.encode(encoding)))
