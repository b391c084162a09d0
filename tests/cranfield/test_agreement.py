import math
import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cranfield.agreement import Ratings

# Unevenly spaced, so that a grade's value differs from its index on the scale.
SCALE = [0, 1, 2, 5]
GRADE = st.sampled_from(SCALE)


def import_reference(module):
    return pytest.importorskip(module, reason="needs the `reference` extra")


def build_grade_tables(cell, max_assessors=5):
    return st.integers(2, max_assessors).flatmap(
        lambda size: st.lists(st.lists(cell, min_size=size, max_size=size), min_size=1, max_size=25)
    )


def matches_reference(actual, compute):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return actual == pytest.approx(compute(), abs=1e-10, nan_ok=True)


@given(build_grade_tables(GRADE, 2), st.sampled_from([None, "linear", "quadratic"]), st.booleans())
def test_cohens_kappa_equals_scikit_learns(rows, weights, on_scale):
    score = import_reference("sklearn.metrics").cohen_kappa_score
    actual = Ratings(rows, scale=SCALE if on_scale else ()).cohen_kappa(weights)
    labels = SCALE if on_scale else None
    assert matches_reference(
        actual, lambda: score(*zip(*rows, strict=True), weights=weights, labels=labels)
    )


@given(build_grade_tables(GRADE, 2), st.integers(1, 5))
def test_matrix_raw_agreement_and_overlap_equal_scikit_learns(rows, level):
    metrics = import_reference("sklearn.metrics")
    ratings, (first, second) = Ratings(rows, scale=SCALE), np.array(rows).T
    expected = metrics.confusion_matrix(first, second, labels=SCALE)
    assert ratings.confusion_matrix().tolist() == expected.tolist()
    assert matches_reference(ratings.raw_agreement(), lambda: metrics.accuracy_score(first, second))
    relevant = first >= level, second >= level
    expected = metrics.jaccard_score(*relevant) if np.any(relevant) else math.nan
    assert matches_reference(ratings.overlap(level), lambda: expected)


@given(build_grade_tables(GRADE))
def test_fleiss_kappa_equals_statsmodels_on_the_documents_that_all_judged(rows):
    raters = import_reference("statsmodels.stats.inter_rater")
    actual = Ratings([*rows, [None, *rows[0][1:]]]).fleiss_kappa()
    assert matches_reference(actual, lambda: raters.fleiss_kappa(raters.aggregate_raters(rows)[0]))


@given(build_grade_tables(GRADE | st.none()), st.sampled_from(["nominal", "ordinal", "interval"]))
def test_alpha_equals_the_krippendorff_packages(rows, level):
    alpha = import_reference("krippendorff").alpha
    actual, data = Ratings(rows).krippendorff_alpha(level), np.array(rows, float).T
    if all(sum(grade is not None for grade in row) < 2 for row in rows):
        assert math.isnan(actual)
    else:
        assert matches_reference(
            actual, lambda: alpha(data, value_domain=SCALE, level_of_measurement=level)
        )


@given(build_grade_tables(GRADE | st.none() | st.just(-1)))
def test_from_qrels_equals_ratings_from_matrix(rows):
    schema = {"topic": pl.String, "document": pl.String, "grade": pl.Int64}
    qrels = [
        pl.DataFrame(
            [(str(index % 2), str(index // 2), grade) for index, grade in enumerate(column)],
            schema,
            orient="row",
        ).drop_nulls()
        for column in zip(*rows, strict=True)
    ]
    graded = [[None if grade == -1 else grade for grade in row] for row in rows]
    assert matches_reference(
        Ratings.from_qrels(qrels).summary(2), lambda: Ratings(graded).summary(2)
    )


def test_kappa_and_overlap_match_hand_computed_values():
    # They agree on 35 of 50. By chance they would on (25 * 30 + 25 * 20) / 50 = 25.
    ratings = Ratings([[1, 1], [1, 0], [0, 1], [0, 0]], counts=[20, 5, 10, 15])
    assert ratings.cohen_kappa() == pytest.approx((35 - 25) / (50 - 25))
    assert ratings.overlap() == 20 / 35


def test_undefined_statistics_are_nan():
    unanimous = Ratings([[0, 0], [0, 0], [1, None]]).summary()
    defined = {name: value for name, value in unanimous.items() if not math.isnan(value)}
    assert defined == {"judged_by_all": 2, "judged_by_several": 2, "raw_agreement": 1}
    disjoint = Ratings([[0, None], [None, 1]]).summary()
    assert [name for name in disjoint if not math.isnan(disjoint[name])] == list(defined)[:2]


def test_cohens_kappa_of_three_is_the_mean_over_the_pairs_that_share_documents():
    rows = [[0, 0, None], [1, 1, None], [None, 0, 1], [None, 1, 0]]
    assert Ratings(rows).summary()["cohen_kappa"] == (1 + -1) / 2
    with pytest.raises(ValueError, match="exactly two"):
        Ratings(rows).cohen_kappa()
