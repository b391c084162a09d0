import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cranfield.tokenizer import matches, terms


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "The city's Floods, flooding in 1994", ["citi", "flood", "flood", "1994"]),
        ("de-CH", "Die Häuser und das Haus", ["haus", "haus"]),
        ("fr", "l’école", ["écol"]),
        ("zh", "太阳能 GPS卫星，水", ["太阳", "阳能", "gps", "卫星", "水"]),
        ("ja", "ｶﾞｽ・ガス", ["ガス", "ガス"]),
        ("th", "น้ำดี", ["น้ํา", "ําดี"]),
        (None, "The snake_case", ["the", "snake", "case"]),
        ("sw", "Habari za leo", ["habari", "za", "leo"]),
    ],
)
def test_terms_are_stems_or_pairs_of_characters(language, text, expected):
    assert terms(text, language) == expected


def test_hindi_word_keeps_its_vowel_signs():
    assert terms("हिन्दी की किताबें", "hi", stem=False) == ["हिन्दी", "किताबें"]


@pytest.mark.parametrize(
    ("language", "query", "text", "marked"),
    [
        ("en", "the flooding", "😀 The FLOODS and floodgates", ["FLOODS"]),
        ("de", "Straße", "Die STRASSEN, die Stra\xadße", ["STRASSEN", "Stra\xadße"]),
        (
            "es",
            "inundación",
            "Las inundaciones, inundacio\u0301n",
            ["inundaciones", "inundacio\u0301n"],
        ),
        ("ar", "المكتبة", "في المَكْتَبة والمكتبة", ["المَكْتَبة", "والمكتبة"]),
        ("ar", "البركان", "ثار بركان قديم", ["بركان"]),
        ("fa", "كتاب", "این کتاب", ["کتاب"]),
        ("tr", "istanbul ırmak", "İstanbul IRMAK", ["İstanbul", "IRMAK"]),
        ("hi", "किताब", "ये किताबें हैं", ["किताबें"]),
        ("zh", "太阳能", "利用太阳能发电，太好了", ["太阳能"]),
        ("zh", "水", "喝水了", ["水"]),
        ("ko", "서울", "서울에서 만나요", ["서울"]),
    ],
)
def test_matches_returns_spans_of_inflected_forms(language, query, text, marked):
    spans = matches(text, language, set(terms(query, language)))
    assert [text[start:end] for start, end in spans] == marked


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(), st.sampled_from(["en", "ar", "hi", "zh", "tr", None]))
def test_matching_all_terms_gives_ordered_disjoint_spans(text, language):
    text_terms = terms(text, language)
    spans = matches(text, language, set(text_terms))
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(set(edges))
    assert [term for start, end in spans for term in terms(text[start:end], language)] == text_terms
