from math import log, sqrt

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.linear_model import LogisticRegression

from cranfield import pool
from cranfield.formats.topics import Topic
from cranfield.fusion import Fusion, fuse
from cranfield.logistic import Training
from cranfield.merging import Merge, merge
from cranfield.registry import MethodError
from cranfield.retrieval.two_step import SecondStep
from tests.cranfield.retrieval.helpers import (
    get_document_order,
    get_document_scores,
    make_documents,
    make_ranking,
    make_upload,
)

ENGLISH, FRENCH = make_ranking(e1=8, e2=4, e3=3), make_ranking(f1=5, f2=1)
ONE, TWO = make_ranking(a=10, b=6, c=2), make_ranking(b=4, d=3, a=2)


def merge_lists(method, lists=(ENGLISH, FRENCH), **settings):
    return merge(lists, Merge(method, **settings))


def compute_fused_scores(method, lists=(ONE, TWO), **settings):
    return get_document_scores(fuse(lists, Fusion(method, **settings)))


def test_round_robin_interleaves_lists_in_order():
    assert get_document_order(merge_lists("round-robin")) == "e1 f1 e2 f2 e3"
    assert (
        get_document_order(merge_lists("round-robin", [FRENCH, ENGLISH], depth=4)) == "f1 e1 f2 e2"
    )


def test_biased_round_robin_takes_a_number_from_each():
    assert get_document_order(merge_lists("biased-round-robin", take=(2, 1))) == "e1 e2 f1 e3 f2"


def test_raw_merges_by_score():
    assert get_document_order(merge_lists("raw")) == "e1 f1 e2 e3 f2"


def test_max_divides_by_the_top_score():
    expected = {"e1": 8 / 8, "e2": 4 / 8, "e3": 3 / 8, "f1": 5 / 5, "f2": 1 / 5}
    assert get_document_scores(merge_lists("max")) == approx(expected)


def test_minmax_spreads_each_list_from_zero_to_one():
    expected = {"e1": 1, "e2": (4 - 3) / (8 - 3), "e3": 0, "f1": 1, "f2": 0}
    assert get_document_scores(merge_lists("minmax")) == approx(expected)


def test_z_score_matches_hand_computed_values():
    mean, sd = 5, sqrt((3**2 + 1**2 + 2**2) / 3)  # sd = 2.160247
    shift = (mean - 3) / sd  # 0.925820
    expected = {"e1": 3 / sd + shift, "e2": -1 / sd + shift, "e3": 0}  # 2.314550, 0.462910
    # French has mean 3 and sd 2, so its shift is 1.
    expected |= {"f1": 1.5 * ((5 - 3) / 2 + 1), "f2": 0}
    assert get_document_scores(merge_lists("z-score", weights=(1, 1.5))) == approx(expected)


@pytest.mark.parametrize("method", ["max", "minmax", "z-score"])
def test_each_topic_is_normalized_alone_and_equal_scores_become_one(method):
    ranking = pl.concat([ENGLISH, make_ranking("2", x=0.1, y=0.1, z=0.1)])
    assert get_document_scores(merge_lists(method, [ranking]).filter(topic="2")) == {
        "x": 1,
        "y": 1,
        "z": 1,
    }


def test_document_in_two_lists_keeps_highest_score():
    assert get_document_scores(merge_lists("raw", [ONE, TWO])) == {"a": 10, "b": 6, "d": 3, "c": 2}


def test_empty_list_does_not_shift_weights():
    assert get_document_scores(merge_lists("z-score", [ENGLISH.clear(), FRENCH], weights=(1, 3)))[
        "f1"
    ] == approx(6)


def test_scores_that_cannot_be_normalized_are_refused():
    with pytest.raises(MethodError, match="run 2 has no score above 0. Use minmax"):
        merge_lists("max", [ENGLISH, make_ranking(a=-1, b=-2)])
    with pytest.raises(MethodError, match="not finite"):
        merge_lists("minmax", [make_ranking(a="inf", b=1)])
    with pytest.raises(MethodError, match="too large"):
        merge_lists("z-score", [make_ranking(a=1e308, b=-1e308)])
    with pytest.raises(MethodError, match="2 runs but 3 numbers"):
        merge_lists("z-score", weights=(1, 2, 3))


def make_judgments(*pairs):
    return pl.DataFrame(
        [(*pair, 1) for pair in pairs], ["topic", "document", "grade"], orient="row"
    )


# Over four topics, rank 1 is relevant three times and rank 2 once. All scores are equal.
TRAINING_RANKING = pl.concat(make_ranking(topic, y=1, x=1) for topic in "abcd")
TRAINING_JUDGMENTS = make_judgments(("a", "y"), ("b", "y"), ("c", "y"), ("d", "x"))


def test_logistic_matches_hand_computed_probabilities():
    # logit P = a + b ln(rank), with a = ln 3 and a + b ln 2 = -ln 3. At rank 4 it is -3 ln 3.
    ranking = make_ranking(p=9, q=8, r=7, s=6)
    fitted = get_document_scores(
        merge(
            [ranking], Merge("logistic"), training=Training([TRAINING_RANKING], TRAINING_JUDGMENTS)
        )
    )
    assert [fitted[document] for document in "pqs"] == approx([3 / 4, 1 / 4, 1 / 28], abs=1e-5)


def test_logistic_fits_each_list_as_scikit_learn_does():
    rng = np.random.default_rng(3)
    lists, relevant, expected = [], [], {}
    for prefix, scale, ranking in (("e", 10, ENGLISH), ("f", 4, FRENCH)):
        values = -np.sort(-rng.random((20, 10)) * scale)
        names = [f"{prefix}{n}" for n in range(10)]
        topics = [
            make_ranking(f"t{n}", **dict(zip(names, v, strict=True))) for n, v in enumerate(values)
        ]
        lists.append(rows := pl.concat(topics))
        labels = rng.random(200) < values.ravel() / scale
        relevant += rows.filter(labels).select("topic", "document").rows()
        features = [pl.col("rank").log(), "score"]
        reference_model = LogisticRegression(alpha=0, tol=1e-10).fit(
            rows.select(features).to_numpy(), labels
        )
        probabilities = reference_model.predict_proba(ranking.select(features).to_numpy())[:, 1]
        expected |= zip(ranking["document"], probabilities, strict=True)
    training = Training(lists, make_judgments(*relevant))
    fitted = merge([ENGLISH, FRENCH], Merge("logistic"), training=training)
    assert get_document_scores(fitted) == approx(expected, abs=1e-4)


def test_logistic_truncates_list_below_threshold():
    # P = 1 / (1 + rank^3.17 / 3), so one document sums to 0.75 and three to 1.084.
    lists, training = (
        [make_ranking(a=1), make_ranking(b=3, c=2, d=1)],
        Training([TRAINING_RANKING, TRAINING_RANKING], TRAINING_JUDGMENTS),
    )

    def get_selected_documents(**settings):
        return set(merge(lists, Merge("logistic", **settings), training=training)["document"])

    assert get_selected_documents(threshold=0.7) == set("abcd")
    assert get_selected_documents(threshold=1) == set("bcd")
    assert get_selected_documents(threshold=1.1, keep=2) == set("abc")


def test_selection_sums_only_the_first_fifteen():
    training = Training(
        [TRAINING_RANKING], make_judgments(("a", "y"), ("b", "y"), ("c", "x"), ("d", "x"))
    )  # P = 0.5
    lists = [make_ranking(**{f"d{n}": 20 - n for n in range(20)})]
    rankings = [merge(lists, Merge("logistic", threshold=t), training=training) for t in (7.4, 7.6)]
    assert list(map(len, rankings)) == [20, 0]


def test_training_on_the_scored_topics_needs_cross_validation():
    training = Training([TRAINING_RANKING], TRAINING_JUDGMENTS)
    with pytest.raises(MethodError, match="Topic a, b, c would be both trained on and scored"):
        merge([TRAINING_RANKING], Merge("logistic"), training=training)
    validated = merge([TRAINING_RANKING], Merge("logistic", folds=4), training=training)
    # Without a, rank 1 is relevant two times in three. Without d, it always is.
    assert get_document_scores(validated.filter(topic="a")) == approx(
        {"y": 2 / 3, "x": 1 / 3}, abs=1e-5
    )
    assert get_document_scores(validated.filter(topic="d")) == approx({"y": 1, "x": 0}, abs=1e-4)


def test_two_step_gives_a_word_and_its_translations_one_df():
    english = make_documents({"e1": "dogs bark", "e2": "cats", "unlisted": "dogs"}, "en")
    german = make_documents({"g1": "Hund Köter bellen"}, "de")
    dictionaries = {"de": make_upload("dog\tHund\ndog\tKöter\n")}
    step = SecondStep(english + german, [Topic("1", "dogs")], "en", dictionaries)
    lists = [make_ranking(e2=9, e1=1), make_ranking(g1=1)]
    idf = log(1 + (3 - 2 + 0.5) / (2 + 0.5))  # N = 3, df = 2, avdl = 2
    expected = {
        "g1": idf * 2.2 * 2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 2)),
        "e1": idf * 2.2 * 1 / (1 + 1.2 * (0.25 + 0.75 * 2 / 2)),
        "e2": 0,
    }
    assert get_document_scores(merge(lists, Merge("two-step"), second_step=step)) == approx(
        expected
    )
    with pytest.raises(MethodError, match="document lost"):
        merge([make_ranking(lost=1)], Merge("two-step"), second_step=step)


# After minmax, ONE is a 1, b 0.5, c 0 and TWO is b 1, d 0.5, a 0.
def test_combsum_sums_normalized_scores():
    assert compute_fused_scores("combsum") == {"a": 1 + 0, "b": 0.5 + 1, "c": 0, "d": 0.5}
    assert compute_fused_scores("combsum", normalization="raw") == {
        "a": 12,
        "b": 10,
        "c": 2,
        "d": 3,
    }


def test_combmnz_multiplies_sum_by_run_count():
    assert compute_fused_scores("combmnz") == {"a": 2 * 1, "b": 2 * 1.5, "c": 0, "d": 0.5}


def test_linear_sums_weighted_scores():
    expected = {"a": 3 * 1 + 0.5, "b": 3 * 0.6 + 1, "c": 3 * 0.2, "d": 0.75}
    assert compute_fused_scores("linear", weights=(3, 1), normalization="max") == approx(expected)


def test_rrf_sums_reciprocal_ranks():
    expected = {"a": 1 / 61 + 1 / 63, "b": 1 / 62 + 1 / 61, "c": 1 / 63, "d": 1 / 62}
    assert compute_fused_scores("rrf") == approx(expected)
    assert compute_fused_scores("rrf", k=0)["a"] == approx(1 + 1 / 3)


def test_text_image_is_weighted_geometric_mean():
    expected = {"a": (10**2 * 2) ** (1 / 3), "b": (6**2 * 4) ** (1 / 3), "c": 0.3, "d": 0.2}
    assert compute_fused_scores(
        "text-image", weights=(2, 1), text_only=0.3, visual_only=0.2
    ) == approx(expected)


runs = st.dictionaries(st.sampled_from("abcdef"), st.floats(-9, 9, width=32), min_size=1).map(
    lambda scored: make_ranking(**scored).drop("rank")
)


@settings(max_examples=25)
@given(st.lists(runs, min_size=1, max_size=4), st.sampled_from(["combsum", "combmnz", "rrf"]))
def test_order_of_runs_does_not_change_a_fusion(lists, method):
    assert fuse(lists, Fusion(method)).equals(fuse(lists[::-1], Fusion(method)))


def test_rrf_pool_weights_equal_fusion_scores():
    assert compute_fused_scores("rrf") == dict(
        pool([ONE, TWO], depth=9, order="rrf")["document", "weight"].rows()
    )


def test_text_image_can_keep_the_order_of_documents_in_one_list():
    text, visual = make_ranking(m=3, a=2, z=1), make_ranking(m=3, b=2, y=1)
    assert "".join(fuse([text, visual], Fusion("text-image"))["document"]) == "mzayb"
    ranking = fuse([text, visual], Fusion("text-image", keep_order=True))
    assert "".join(ranking["document"]) == "mazby"
    assert list(ranking["score"]) == approx([3, 0.02, 0.02, 0.01, 0.01], rel=1e-5)
