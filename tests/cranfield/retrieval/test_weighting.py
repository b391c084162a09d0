"""Each model on "apple" in d1, where tf = 2, dl = 3, df = 2, cf = 3, N = 4 and avdl = 4."""

from math import e, isfinite, log, log2, pi, sqrt

import bm25s
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from cranfield.retrieval import MODELS
from tests.cranfield.retrieval.helpers import FRUIT, search_texts

texts = st.lists(st.sampled_from(["fig", "kiwi", "lime", "pear"]), max_size=8).map(" ".join)
collections = st.dictionaries(st.text("abc", min_size=1, max_size=2), texts, min_size=1)


def assert_term_weight(model, formula_value, expected):
    assert formula_value == approx(expected, abs=1e-5)
    assert search_texts("apple", model=model)["d1"] == approx(formula_value)


def test_okapi_weight_matches_formula():
    idf = log(1 + (4 - 2 + 0.5) / (2 + 0.5))  # 0.693147
    k = 1.2 * (1 - 0.75 + 0.75 * 3 / 4)  # 0.975
    assert_term_weight("okapi", idf * 2.2 * 2 / (2 + k), 1.025159)


def test_prosit_weight_matches_formula():
    rate = 3 / 4
    t = 2 * log2(1 + 1.5 * 4 / 3)  # 3.169925
    information = log2(1 + rate) + t * log2((1 + rate) / rate)  # 4.682247
    assert_term_weight("prosit", information * (3 + 1) / (2 * (t + 1)), 2.245723)


def test_lnu_weight_matches_formula():
    tf = (1 + log(2)) / (1 + log(3 / 2))  # 1.204688, as d1's mean tf is 3 / 2
    pivoted = 0.8 * 3 + 0.2 * 2
    assert_term_weight("lnu-ltc", tf / pivoted, 0.430246)


def test_ntc_weight_matches_formula():
    apple, pear = 2 * log(4 / 2), log(4 / 3)  # 1.386294, 0.287682
    assert_term_weight("ntc-ntc", apple / sqrt(apple**2 + pear**2), 0.979139)


def test_bnn_counts_shared_terms():
    assert search_texts("apple apple fig", model="bnn-bnn") == {"d2": 2, "d4": 1, "d3": 1, "d1": 1}


def test_dlh13_weight_matches_formula():
    information = 2 * log2((2 * 4 / 3) * (4 / 3))  # 3.660150
    correction = 0.5 * log2(2 * pi * 2 * (1 - 2 / 3))  # 1.033267
    assert_term_weight("dlh13", (information + correction) / 2.5, 1.877367)


def test_bb2_weight_matches_formula():
    t = 2 * log2(1 + 4 / 3)  # 2.444785
    first = (5 - t + 0.5) * log2(6 / (5 - t)) + (1 + t) * log2(6)  # s(6, 5 - t) = 12.667192
    second = (3 - t + 0.5) * log2(3 / (3 - t)) + t * log2(3)  # s(3, 3 - t) = 6.443121
    assert_term_weight("bb2", 4 / (2 * (t + 1)) * (-log2(3) - log2(e) + first - second), 1.855799)


def test_lemur_tfidf_weight_matches_formula():
    assert_term_weight("lemur-tfidf", 1.2 * 2 / (2 + 0.975) * log2(4 / 2) ** 2, 0.806723)
    k = 1.2 * (0.25 + 0.75 * 6 / 4)
    assert search_texts("kiwi", model="lemur-tfidf") == approx({"d4": 1.2 / (1 + k) * 2**2})


@pytest.mark.parametrize(
    ("model", "apple", "kiwi"),
    [("lnu-ltc", (1 + log(2)) * log(2), log(4)), ("ntc-ntc", 2 * log(2), log(4))],
)
def test_smart_queries_have_idf_and_length_one(model, apple, kiwi):
    single_term_score = search_texts("apple", model=model)["d1"]
    query_weight = apple / sqrt(apple**2 + kiwi**2)
    assert search_texts("apple apple kiwi", model=model)["d1"] == approx(
        single_term_score * query_weight
    )


def test_repeated_query_term_counts_each_time():
    assert search_texts("apple apple")["d1"] == approx(2 * 1.025159)


@given(collections, texts, st.sampled_from(list(MODELS)), st.sampled_from([0, 2]))
def test_every_matching_document_gets_a_finite_score(collection, query, model, feedback):
    scored = search_texts(query, collection, model, feedback_documents=feedback)
    assert all(map(isfinite, scored.values()))
    if not feedback:
        words = set(query.split())
        assert set(scored) == {name for name, text in collection.items() if words & {*text.split()}}


def test_okapi_is_that_of_bm25s_times_k1_plus_one():
    reference_model = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    reference_model.index([text.split() for text in FRUIT.values()], show_progress=False)
    expected = 2.2 * reference_model.get_scores(["fig", "pear", "lime"])
    assert search_texts("fig pear lime") == approx(dict(zip(FRUIT, expected, strict=True)))


def test_rocchio_adds_the_top_documents_terms():
    apple, pear = (1 + log(2)) * log(2), log(4 / 3)  # the ltc vector of d1, which is ranked first
    length = sqrt(apple**2 + pear**2)
    weights = {"apple": 0.75 + 0.75 * apple / length, "pear": 0.75 * pear / length}
    expected = {
        name: sum(weight * search_texts(term).get(name, 0) for term, weight in weights.items())
        for name in ("d1", "d2", "d4")
    }
    assert search_texts("apple", feedback_documents=1) == approx(expected)
    assert set(search_texts("apple", feedback_documents=1, feedback_terms=1)) == {"d1", "d2"}
