"""The second step of two-step merging: rescoring the lists' documents as one collection."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from cranfield.arrays import FloatArray
from cranfield.formats.documents import Document
from cranfield.formats.files import Source
from cranfield.formats.topics import Topic
from cranfield.languages import get_base_language
from cranfield.normalization import RANKING_SCHEMA
from cranfield.registry import check_argument
from cranfield.retrieval.count_matrix import CountMatrix
from cranfield.retrieval.index import Index, IndexBuilder, get_indexable_text
from cranfield.retrieval.indexing_units import Indexing
from cranfield.retrieval.lexicons import read_dictionary
from cranfield.retrieval.queries import Lexicon, get_query_text, translate_word
from cranfield.retrieval.ranker import QueryVector, score_documents
from cranfield.retrieval.settings import Search
from cranfield.tokenizer import terms


@dataclass(frozen=True)
class SecondStep:
    """The rescorer of two-step merging. `dictionaries` translate from `language` to each key.

    `documents` is iterated once, and each document must have a language.
    """

    documents: Iterable[Document]
    topics: Sequence[Topic]
    language: str
    dictionaries: Mapping[str, Source] = field(default_factory=dict)
    fields: str = "TD"
    senses: int = Search.senses

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return (topic, document, Okapi score) for each (topic, document) in `rows`."""
        settings = Search(Indexing(self.language), fields=self.fields, senses=self.senses)
        language = settings.topic_language
        texts = {topic.id: get_query_text(topic, self.fields) for topic in self.topics}
        indexes = _build_language_indexes(self.documents, set(rows["document"]))
        dictionaries = {
            get_base_language(Indexing(target).language): read_dictionary(source, language, target)
            for target, source in self.dictionaries.items()
        }
        rescored = [RANKING_SCHEMA.to_frame().drop("rank")]
        for (topic,), topic_rows in rows.group_by("topic"):
            check_argument(topic in texts, f"The runs have topic {topic}. Add it to the topics.")
            words = Counter(terms(texts[topic], language, stem=False))
            count_words = partial(
                _compute_word_frequencies, topic_rows["document"], list(words), self.senses
            )
            language_counts = [
                count_words(language_index, dictionaries.get(code))
                for code, language_index in indexes.items()
            ]
            index = _build_joint_index(language_counts, list(words), settings.indexing)
            query = QueryVector(np.arange(len(words)), np.array(list(words.values()), dtype=float))
            hits, scores = score_documents(index, query, settings.weighting), np.zeros(len(index))
            scores[hits.rows] = hits.scores
            rescored.append(
                pl.DataFrame({"topic": topic, "document": index.documents, "score": scores})
            )
        return pl.concat(rescored)


def _build_language_indexes(
    documents: Iterable[Document], document_ids: set[str]
) -> dict[str, Index]:
    builders: dict[str, IndexBuilder] = {}
    missing_ids = set(document_ids)
    for document in documents:
        if document.id in document_ids:
            check_argument(
                document.id in missing_ids, f"Document {document.id} occurs twice. Give it once."
            )
            check_argument(
                document.language, f"Document {document.id} has no language. Give it one."
            )
            language = get_base_language(str(document.language))
            if language not in builders:
                builders[language] = IndexBuilder(Indexing(language))
            builders[language].add(document, get_indexable_text(document))
            missing_ids.remove(document.id)
    check_argument(
        not missing_ids,
        f"The runs have document {min(missing_ids, default='')}. "
        "Give the collection that holds it.",
    )
    return {language: builders[language].build_index() for language in sorted(builders)}


def _compute_word_frequencies(
    document_ids: pl.Series, words: list[str], senses: int, index: Index, dictionary: Lexicon | None
) -> tuple[pl.Series, FloatArray, FloatArray]:
    """Return the `document_ids` that are in `index`, their lengths, and their tf for `words`."""
    rows = index.documents.is_in(document_ids.implode()).arg_true().to_numpy()
    tf = np.zeros((len(rows), len(words)))
    for position, word in enumerate(words):
        translations = translate_word(word, dictionary, senses) if dictionary else [word]
        for translation_terms in {
            frozenset(term_list) for term_list in index.indexing.terms(translations) if term_list
        }:
            # The tf of a multi-term translation is the minimum tf of its terms.
            if translation_terms <= index.columns.keys():
                columns = [index.columns[term] for term in translation_terms]
                tf[:, position] += index.counts[:, columns][rows].toarray().min(axis=1)
    return index.documents.gather(rows), index.lengths[rows], tf


def _build_joint_index(
    language_counts: list[tuple[pl.Series, FloatArray, FloatArray]],
    words: list[str],
    indexing: Indexing,
) -> Index:
    documents, lengths, tf = zip(*language_counts, strict=True)
    counts = sparse.csc_array(np.vstack(tf))
    distinct = counts.count_nonzero(axis=1)
    postings = CountMatrix(counts.data, counts.indices, counts.indptr)
    return Index(indexing, pl.concat(documents), words, postings, np.concatenate(lengths), distinct)
