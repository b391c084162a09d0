import io
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cranfield import InputError, read_run, write_run
from cranfield.formats.documents import Document
from cranfield.formats.files import Upload
from cranfield.formats.topics import Topic
from cranfield.fusion import FUSIONS, Fusion
from cranfield.limits import Limits
from cranfield.merging import MERGES, Merge
from cranfield.retrieval import (
    MODELS,
    UNITS,
    Index,
    Indexing,
    MethodError,
    Search,
    build_index,
    search,
    search_text,
    term_counts,
    varied_set,
)
from cranfield.retrieval import index as index_module
from cranfield.retrieval.concepts import ConceptSearch
from cranfield.retrieval.per_language import PerLanguage
from tests.cranfield.retrieval.helpers import FRUIT, WORD_INDEXING, make_documents, search_texts
from tests.support.requirements import ROOT


@pytest.mark.parametrize(
    ("indexing", "text", "terms"),
    [
        (Indexing("en"), "The running dogs", "run|dog"),
        (Indexing("en", "words"), "The running dogs", "running|dogs"),
        (Indexing("en", "words", stop_words=False), "The dogs", "the|dogs"),
        (Indexing("fi"), "Matto ja yö", "matt|atto|yö"),
        (Indexing("zh"), "北京大学 Dogs", "北京|京大|大学|dogs"),
        (Indexing("zh", "ngrams", gram_size=1), "北京", "北|京"),
        (Indexing("hi", "words"), "हिन्दी भाषा", "हिन्दी|भाषा"),
        (Indexing("en", "word-bigrams"), "dogs of wars", "dog|war|dog war"),
        (Indexing("en", "names"), "Dogs saw New York. Cats", "dog|saw|new|york|cat|^new york"),
    ],
)
def test_indexing_units(indexing, text, terms):
    assert indexing.terms([text]) == [terms.split("|")]


@given(
    st.lists(st.text("aAnse _.,'-\n\xa0\xadé\u0301İß北京ि ह7\ud800", max_size=30), min_size=1),
    st.sampled_from(list(UNITS)),
    st.sampled_from(["en", "tr", "hi"]),
)
def test_cached_batched_term_counts_equal_tokenizer_output(texts, units, language):
    indexing = Indexing(language, units)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index_module, "BATCH_CHARACTERS", 20)
        patch.setattr(term_counts, "MAX_CACHE_BYTES", 30)
        index = build_index(
            make_documents({f"d{n}": text for n, text in enumerate(texts)}), indexing
        )
    for text, row, length in zip(texts, index.counts.toarray(), index.lengths, strict=True):
        counts = {term: tf for term, tf in zip(index.terms, row, strict=True) if tf}
        assert counts == Counter(indexing.terms([text])[0])
        assert length == sum(counts.values())


def test_large_term_frequency_does_not_overflow(monkeypatch):
    monkeypatch.setattr(index_module, "BATCH_CHARACTERS", 1)
    index = build_index(
        make_documents({"a": "fig", "b": "fig " * 70_000, "c": "fig " * 255}), WORD_INDEXING
    )
    assert index.counts.toarray().ravel().tolist() == index.lengths.tolist() == [1, 70_000, 255]


def test_title_is_searched_too():
    index = build_index([Document("a", "text", fields={"title": "Kiwis"})], Indexing("en"))
    assert search_text(index, "kiwi").select("document", "rank").rows() == [("a", 1)]


@pytest.mark.parametrize(("fields", "count"), [("T", 1), ("TD", 2), ("TDN", 3)])
def test_query_uses_selected_topic_fields(fields, count):
    index = build_index(make_documents({"a": "fig", "b": "kiwi", "c": "lime"}), WORD_INDEXING)
    ranking = search(
        index, [Topic("1", "fig", "kiwi", "lime")], Search(WORD_INDEXING, fields=fields)
    )
    assert sorted(ranking["document"]) == ["a", "b", "c"][:count]


def test_ties_at_depth_are_broken_by_descending_id():
    assert list(search_texts("fig", dict.fromkeys(["b", "10", "c", "9"], "fig"), depth=3)) == list(
        "cb9"
    )


def test_written_run_keeps_its_scores():
    ranking = search(
        build_index(make_documents(FRUIT), WORD_INDEXING), [Topic("2", "fig"), Topic("1", "pear")]
    )
    assert read_run(Upload("run", io.BytesIO(write_run(ranking, "x")))).ranking.equals(ranking)


def serialize_index(index):
    index.save(stream := io.BytesIO())
    return stream.getvalue()


def test_loaded_index_gives_same_scores():
    index = Index.load(
        io.BytesIO(serialize_index(build_index(make_documents(FRUIT), WORD_INDEXING)))
    )
    assert index.indexing == WORD_INDEXING
    assert dict(search_text(index, "fig pear").drop("rank").rows()) == search_texts("fig pear")


def test_damaged_or_outdated_index_is_refused(monkeypatch):
    index_bytes = serialize_index(build_index(make_documents(FRUIT), WORD_INDEXING))
    np.savez(pickled := io.BytesIO(), header=np.array([{}], dtype=object))
    for corrupt_bytes in (
        b"",
        index_bytes[:-40],
        index_bytes.replace(b"kiwi", b"kiwa"),
        pickled.getvalue(),
    ):
        with pytest.raises(MethodError, match="damaged"):
            Index.load(io.BytesIO(corrupt_bytes))
    monkeypatch.setattr(index_module, "INDEX_FORMAT", "text index, version 99")
    with pytest.raises(MethodError, match="Build it again"):
        Index.load(io.BytesIO(index_bytes))


def test_index_is_not_searched_with_other_units():
    with pytest.raises(MethodError, match="built with"):
        search(
            build_index(make_documents(FRUIT), WORD_INDEXING),
            [Topic("1", "fig")],
            Search(Indexing("en")),
        )


def test_duplicate_id_error_has_file_and_line():
    with pytest.raises(InputError, match="news:7: document a occurs twice"):
        build_index([Document("a", ""), Document("a", "", line=7, file="news")], WORD_INDEXING)


def test_reading_stops_at_the_first_document_past_the_limit():
    documents = iter(make_documents(FRUIT))
    with pytest.raises(MethodError, match="POOLHOUSE_MAX_INDEXED_DOCUMENTS"):
        build_index(documents, WORD_INDEXING, limits=Limits(indexed_documents=2))
    assert next(documents).id == "d4"
    assert (
        len(build_index(make_documents(FRUIT), WORD_INDEXING, limits=Limits(indexed_documents=4)))
        == 4
    )


def test_progress_callback_is_called_every_1000_documents():
    reported_counts = []
    build_index(
        make_documents(dict.fromkeys(map(str, range(2500)), "")),
        WORD_INDEXING,
        progress=reported_counts.append,
    )
    assert reported_counts == [1000, 2000]


@pytest.mark.parametrize(
    "settings",
    [
        *varied_set("fi"),
        Search(Indexing("German"), topic_language="en", dictionaries=("a", "b")),
        ConceptSearch(Search(WORD_INDEXING), "a", "b"),
        PerLanguage(Search(WORD_INDEXING), ("de", "fr")),
        Merge("biased-round-robin", take=(2, 1)),
        Fusion("linear", weights=(0.5, 1)),
    ],
)
def test_settings_round_trip_through_json(settings):
    assert type(settings).from_dict(json.loads(json.dumps(settings.to_dict()))) == settings


@pytest.mark.parametrize(
    "change",
    [{"depth": 0}, {"depth": "9"}, {"beta": float("nan")}, {"fields": "X"}, {"dept": 1}]
    + [{"weighting": value} for value in ({"model": "bm26"}, {"k1": -1}, {"b": 2}, "okapi")]
    + [{"indexing": {"language": "Elvish"}}, {"dictionaries": "file"}],
)
def test_invalid_settings_are_rejected(change):
    with pytest.raises(MethodError):
        Search.from_dict(Search(WORD_INDEXING).to_dict() | change)


@pytest.mark.parametrize("language", ["en", "fi", "zh"])
def test_varied_set_has_distinct_names_and_needs_two_indexes(language):
    varied = varied_set(language)
    assert len({settings.name for settings in varied}) == len(varied)
    assert len({settings.indexing for settings in varied}) == 2


def test_every_method_is_explained_and_in_the_manual():
    manual = (ROOT / "docs/retrieval.md").read_text(encoding="utf-8")
    for registry in (MODELS, UNITS, MERGES, FUSIONS):
        for name, explanation in registry.explanations().items():
            assert explanation.endswith(".") and f"`{name}`" in manual
