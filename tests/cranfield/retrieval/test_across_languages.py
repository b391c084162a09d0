import gzip
import json
import sys
from math import log, sqrt

import pytest
import wn
from pytest import approx

from cranfield import InputError
from cranfield.formats.documents import Document
from cranfield.formats.topics import Topic
from cranfield.retrieval import Indexing, MethodError, Search, build_index
from cranfield.retrieval.concepts import ConceptSearch, search_concepts
from cranfield.retrieval.lexicons import load_wordnet, read_dictionary
from cranfield.retrieval.per_language import PerLanguage, build_indexes, search_per_language
from cranfield.retrieval.queries import build_queries
from tests.cranfield.retrieval.helpers import (
    WORD_INDEXING,
    get_document_scores,
    make_documents,
    make_upload,
    search_texts,
)

GERMAN = Indexing("de", "words")


def build_query(text, files, indexing=GERMAN, **settings):
    search_settings = Search(indexing, topic_language="en", **settings)
    return build_queries(
        [Topic("1", text)], search_settings, {k: make_upload(v) for k, v in files.items()}
    )["1"]


def test_translations_split_word_weight_and_unknown_words_are_kept():
    files = {"d": "dog\tHund\ndog\tKöter\nthe\tder\n"}
    expected = {"hund": 0.5, "köter": 0.5, "luther": 1}
    assert build_query("The dogs of Luther", files, dictionaries=("d",)) == expected
    assert build_query("dog", files, dictionaries=("d",), senses=1) == {"hund": 1}


def test_dictionary_and_translation_terms_are_summed():
    files = {"d": "dog\tHund\n", "mt": "1\tHund bellt\n"}
    assert build_query("dog", files, dictionaries=("d",), translations=("mt",)) == {
        "hund": 2,
        "bellt": 1,
    }
    with pytest.raises(MethodError, match="mt lacks topic 1"):
        build_query("dog", {"mt": "2\tHund\n"}, translations=("mt",))


def test_name_in_the_settings_is_never_opened_as_a_path(tmp_path):
    (path := tmp_path / "words.tsv").write_text("dog\tHund\n")
    with pytest.raises(MethodError, match="Pass it in files"):
        build_query("dog", {}, dictionaries=(str(path),))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("dog\tKöter\tHund\nword\tWort\n", "utf-16"),
        ("My words\n\nSource;Target\r\nDOG;Köter\r\ndog;Hund\r\nword;Wort\r\n", "cp1252"),
        ("dog,Köter,Hund\nword,Wort,\n", "utf-8-sig"),
        ("Translation,P,Word\nKöter,0.6,dog\nHund,0.4,dog\nWort,,word\n", "utf-8"),
    ],
)
def test_dictionary_is_read_in_common_encodings_and_layouts(text, encoding):
    dictionary = read_dictionary(make_upload(text, encoding=encoding), "en", "de")
    assert [*map(dictionary, ["dog", "word", "source"])] == [["Köter", "Hund"], ["Wort"], []]


def test_word_without_a_translation_is_refused_with_its_line():
    with pytest.raises(InputError, match='file:2: has nothing beside "cat"'):
        read_dictionary(make_upload("dog\tHund\ncat\nhen\tHuhn\n"), "en", "de")


def test_dictd_entry_yields_senses_without_annotations(tmp_path):
    entry = 'dog /dog/\n1. Hund <masc> [zool.], Köter (bös)\n   "a dog"  - ein Tier\n see: {cur}\n'
    (tmp_path / "d.dict.dz").write_bytes(gzip.compress(("-" * 66 + entry).encode().ljust(192)))
    # In dictd's digits, BC is 64 + 2 and B+ is 64 + 62.
    (tmp_path / "d.index").write_text("00databaseinfo\tA\tBC\ndog\tBC\tB+\n")
    assert read_dictionary(tmp_path / "d.index", "en", "de")("dogs") == ["Hund", "Köter"]


def test_synonyms_weigh_less_than_the_word():
    files = {"t": "car\tauto\tmotorcar\n"}
    assert build_query("autos", files, WORD_INDEXING, thesaurus="t") == {
        "autos": 1,
        "car": 0.25,
        "motorcar": 0.25,
    }


LEXICON = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE LexicalResource SYSTEM "http://globalwordnet.github.io/schemas/WN-LMF-1.0.dtd">
<LexicalResource xmlns:dc="http://purl.org/dc/elements/1.1/">
<Lexicon id="tiny" label="Tiny" language="en" email="a@example.org" license="none" version="1">
<LexicalEntry id="car"><Lemma writtenForm="car" partOfSpeech="n"/>
<Sense id="car-1" synset="s"/></LexicalEntry>
<LexicalEntry id="auto"><Lemma writtenForm="auto" partOfSpeech="n"/>
<Sense id="auto-1" synset="s"/></LexicalEntry>
<Synset id="s" ili="" partOfSpeech="n"/>
</Lexicon></LexicalResource>"""


def test_wordnet_gives_the_synonyms_of_an_inflected_word(tmp_path, monkeypatch):
    monkeypatch.setattr(wn.config, "_data_directory", tmp_path)
    monkeypatch.setattr(wn.config, "_dbpath", tmp_path / "wn.db")
    (tmp_path / "tiny.xml").write_text(LEXICON)
    wn.add(tmp_path / "tiny.xml", progress_handler=None)
    assert build_query("cars", {}, WORD_INDEXING, thesaurus="wordnet:tiny:1") == {
        "cars": 1,
        "auto": 0.5,
    }
    with pytest.raises(MethodError, match="python -m wn download oewn:2024"):
        load_wordnet("oewn:2024")


def test_missing_extra_error_has_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "wn", None)
    with pytest.raises(MethodError, match=r"pip install 'poolhouse\[wordnet\]'"):
        load_wordnet("oewn:2024")


MIXED = [
    Document("a", "dog dog", "en", {"caption_de": "Hund Katze Maus"}),
    Document("b", "dog cat", "en", {"url_de": "Hund"}),
    Document("c", "Vogel", "de"),
]


@pytest.mark.parametrize("weights", ["top-score", "list-length", "language-share"])
def test_per_language_scores_are_added_with_weights(weights):
    english = search_texts("dog", {"a": "dog dog", "b": "dog cat"})
    german = search_texts("hund", {"a": "hund katze maus", "c": "vogel"})
    english_weight, german_weight = {
        "top-score": (1 / english["a"], 1 / german["a"]),
        "list-length": (2 / 3, 1 / 3),
        "language-share": (4 / 8, 4 / 8),
    }[weights]
    settings = PerLanguage(Search(Indexing("en")), ("de",), language_weights=weights)
    topics = [Topic("1", "dogs", language="en"), Topic("1", "Hunde", language="de")]
    assert get_document_scores(
        search_per_language(build_indexes(MIXED, settings), topics, settings)
    ) == approx(
        {
            "a": english_weight * english["a"] + german_weight * german["a"],
            "b": english_weight * english["b"],
        }
    )


def test_each_fields_language_can_be_identified():
    title = {"title": "Die Geschichte der deutschen Häuser und ihrer Bewohner"}
    record = Document("a", "A history of the houses and of those who lived there", "en", title)
    indexes = build_indexes([record], PerLanguage(Search(Indexing("en")), ("de", "fr"), True))
    assert set(indexes) == {"de", "en"}
    assert "haus" in indexes["de"].terms and "haus" not in indexes["en"].terms


def search_with_concepts(texts, text="dog", **settings):
    articles = {
        "en": {"pets": "dog dog cat", "farm": "cow dog", "sea": "fish"},
        "de": {"sea": "fisch", "farm": "kuh hund", "pets": "hund katze katze katze"},
    }
    files = {
        name: make_upload(
            "\n".join(json.dumps({"id": k, "text": v}) for k, v in article_texts.items())
        )
        for name, article_texts in articles.items()
    }
    concept_settings = ConceptSearch(Search(GERMAN, topic_language="en"), "en", "de", **settings)
    index = build_index(make_documents(texts), GERMAN)
    return get_document_scores(
        search_concepts(index, [Topic("1", text)], concept_settings, files=files)
    )


def test_concept_vectors_are_compared_by_cosine():
    # Over pets and farm: each word's share of the article, times its idf.
    dog = (2 / 3 * log(3 / 2), 1 / 2 * log(3 / 2))
    text = (1 / 4 * log(3 / 2) + 3 / 4 * log(3), 1 / 2 * log(3 / 2))
    lengths = sqrt(dog[0] ** 2 + dog[1] ** 2) * sqrt(text[0] ** 2 + text[1] ** 2)
    texts = {"a": "hund katze", "b": "kuh", "c": "fisch fisch"}
    expected = {"a": (dog[0] * text[0] + dog[1] * text[1]) / lengths, "b": 0.6}
    assert search_with_concepts(texts, concept_weight=1) == approx(expected)
    assert search_with_concepts(texts, concept_weight=1, strongest=1) == {"a": 1}


def test_concepts_are_mixed_linearly_with_the_text_run():
    texts = {"a": "hund katze", "b": "kuh", "c": "luther"}
    assert search_with_concepts(texts, "dog Luther", concept_weight=0.75) == {
        "a": 0.75,
        "c": 0.25,
        "b": 0,
    }


def test_document_equal_to_concept_article_is_rejected():
    with pytest.raises(MethodError, match="Document b is also one of the concept articles"):
        search_with_concepts({"a": "katze", "b": "Kuh, Hund."})
