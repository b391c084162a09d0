from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

from cranfield.significance import (
    TESTS,
    TukeyHSD,
    apply_holm_correction,
    compare,
    compare_against_best,
    compute_bootstrap_intervals,
    compute_effect_size,
    compute_kendall_tau,
)
from cranfield.significance.tukey import compute_studentized_range_tail

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def make_scores(runs, topics, seed=1):
    rng = np.random.default_rng([runs, topics, seed])
    return rng.random(topics) / 2 + rng.random((runs, topics)) * rng.random((runs, 1)) / 2


def compute_uncorrected_p(values, test, **kwargs):
    return compare(values, test, correction="none", **kwargs).p


@pytest.mark.parametrize("topics", [2, 5, 13, 14, 50, 51, 300])
@pytest.mark.parametrize(("test", "scipy"), [("t", stats.ttest_rel), ("wilcoxon", stats.wilcoxon)])
def test_p_values_equal_scipys(test, scipy, topics):
    values = make_scores(4, topics)
    expected = [scipy(a, b).pvalue for a, b in combinations(values, 2)]
    assert compute_uncorrected_p(values, test) == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("topics", [7, 14, 50, 80])
def test_floating_point_error_does_not_break_ties(topics):
    hits = np.random.default_rng(topics).integers(0, 11, (3, topics))
    pairs = list(combinations(hits, 2))
    ranked = [stats.wilcoxon(a, b).pvalue for a, b in pairs]
    signed = [stats.binomtest((a > b).sum(), (a != b).sum()).pvalue for a, b in pairs]
    assert compute_uncorrected_p(hits / 10, "wilcoxon") == pytest.approx(ranked)
    assert compute_uncorrected_p(hits / 10, "sign") == pytest.approx(signed)


def compute_exact_p(a, b):
    differences = [int(difference) for difference in a - b]
    sums = [
        sum(swapped)
        for swapped in product(*((difference, -difference) for difference in differences))
    ]
    return float(Fraction(sum(abs(total) >= abs(sum(differences)) for total in sums), len(sums)))


@pytest.mark.parametrize("topics", [1, 2, 6, 11])
def test_randomization_on_few_topics_is_exact_enumeration(topics):
    hits = np.random.default_rng(topics).integers(0, 11, (9, topics))
    comparison = compare(hits / 10, "randomization", correction="none")
    assert comparison.p.tolist() == [compute_exact_p(a, b) for a, b in combinations(hits, 2)]
    assert comparison.trials is None


def test_random_trials_approach_the_enumeration_and_follow_the_seed():
    hits = np.random.default_rng(3).integers(0, 11, (3, 16))
    p = compute_uncorrected_p(hits / 10, "randomization")
    assert p == pytest.approx([compute_exact_p(a, b) for a, b in combinations(hits, 2)], abs=0.015)
    assert p[0] == compute_uncorrected_p(hits[:2] / 10, "randomization")[0]
    assert p.tolist() != compute_uncorrected_p(hits / 10, "randomization", seed=1).tolist()


def test_clear_difference_survives_the_correction_for_many_pairs():
    values = make_scores(34, 40)
    values[0] += 1
    # Run 0 wins on every topic, as 2 of the 2^40 assignments do.
    assert 561 * 2 / 2**40 <= compare(values, "randomization").p[0] < 1e-6


def test_chernoff_bound_never_understates_p_value():
    hits = np.random.default_rng(5).integers(-2, 9, (12, 18))
    values = np.vstack([np.zeros(18), hits / 10])
    exact = compute_uncorrected_p(values, "randomization", against=0, trials=2**17)
    p = compute_uncorrected_p(values, "randomization", against=0, trials=100)
    bounded = p < 1 / 101
    assert bounded.sum() > 5
    assert (exact[bounded] <= p[bounded]).all() and (p[bounded] < 15 * exact[bounded]).all()


def test_tukey_uses_anova_residual_error():
    values = make_scores(5, 12)
    long = pd.DataFrame(
        [(run, topic, value) for (run, topic), value in np.ndenumerate(values)],
        columns=["run", "topic", "score"],
    )
    residual = anova_lm(ols("score ~ C(run) + C(topic)", long).fit()).loc["Residual"]
    error = np.sqrt(residual["mean_sq"] / 12)
    distribution = stats.studentized_range(5, residual["df"])
    differences = np.array([abs(a - b) for a, b in combinations(values.mean(axis=1), 2)])
    assert compare(values, "tukey").p == pytest.approx(
        distribution.sf(differences / error), rel=1e-4
    )
    assert distribution.sf(
        TukeyHSD(values).compute_critical_difference(0.05) / error
    ) == pytest.approx(0.05, 1e-4)


@pytest.mark.parametrize(
    ("means", "freedom"), [(2, 1), (3, 4), (22, 1365), (100, 99), (500, 24451)]
)
def test_studentized_range_agrees_with_scipy(means, freedom):
    q = np.array([0.5, 3, 5.5, 8])
    expected = stats.studentized_range.sf(q, means, freedom)
    assert compute_studentized_range_tail(q, means, freedom) == pytest.approx(expected, 1e-4, 1e-9)


def test_runs_share_a_tukey_group_exactly_when_they_do_not_differ():
    values = make_scores(20, 25)
    groups, comparison = TukeyHSD(values).find_groups(0.05), compare(values, "tukey")
    shares_group = [
        any({a, b} <= set(g) for g in groups)
        for a, b in zip(comparison.a, comparison.b, strict=True)
    ]
    assert shares_group == (comparison.p >= 0.05).tolist()
    assert len(groups) > 2
    assert not any(set(a) >= set(b) for a, b in combinations(groups, 2))


def test_holm_equals_statsmodels():
    p = [0.01, 0.04, 0.03, 0.005, 0.03, 0.9]
    assert apply_holm_correction(p) == pytest.approx(multipletests(p, method="holm")[1])


def test_against_the_best_corrects_for_the_other_runs_only():
    values = make_scores(4, 30)
    raw_p_values = [stats.ttest_rel(values[2], values[other]).pvalue for other in (0, 1, 3)]
    expected = np.insert(multipletests(raw_p_values, method="holm")[1], 2, 1)
    assert compare_against_best(values, 2) == pytest.approx(expected)


@pytest.mark.parametrize("test", TESTS)
def test_identical_runs_or_single_topic_give_p_1(test):
    assert compute_uncorrected_p([[0.1, 0.7, 0.3]] * 3, test).tolist() == [1, 1, 1]
    assert compute_uncorrected_p(np.zeros((2, 60)), test).tolist() == [1]
    assert compute_uncorrected_p([[0.9], [0.1]], test).tolist() == [1]
    assert compare_against_best([[0.2, 0.4]], 0, test).tolist() == [1]


def test_constant_difference_gives_sign_test_p_value():
    values = [[0.3, 0.1, 0.8], [0.2, 0.0, 0.7]]
    assert [compute_uncorrected_p(values, test)[0] for test in TESTS] == pytest.approx(
        [0.25, 0.25, 0.25, 0.25, 1]
    )
    assert compute_effect_size(*values) is None
    assert TukeyHSD(values).find_groups(0.05) == [[0, 1]]


def test_missing_score_is_refused():
    with pytest.raises(ValueError, match="finite"):
        compare([[0.1, np.nan], [0.2, 0.3]])


def test_intervals_agree_with_scipys_bootstrap_whatever_the_other_runs():
    values = make_scores(3, 50)
    low, high = compute_bootstrap_intervals(values)
    expected = stats.bootstrap((values,), np.mean, axis=1, method="percentile", rng=0)
    assert low == pytest.approx(expected.confidence_interval.low, abs=0.004)
    assert high == pytest.approx(expected.confidence_interval.high, abs=0.004)
    assert compute_bootstrap_intervals(values[1:2])[0][0] == pytest.approx(low[1], abs=1e-12)
    assert np.ravel(compute_bootstrap_intervals([[0.3] * 7])).tolist() == [0.3, 0.3]


def test_effect_size_is_t_over_the_root_of_the_topics():
    a, b = make_scores(2, 25)
    assert compute_effect_size(a, b) == pytest.approx(stats.ttest_rel(a, b).statistic / 5)
    assert compute_effect_size(a, a) == 0


def test_tau_equals_scipys_and_is_undefined_without_an_order():
    a, b = np.random.default_rng(0).integers(0, 6, (2, 30))
    assert compute_kendall_tau(a, b) == pytest.approx(stats.kendalltau(a, b).statistic)
    assert [
        compute_kendall_tau([1, 1], [1, 2]),
        compute_kendall_tau([1], [2]),
        compute_kendall_tau([], []),
    ] == [None] * 3
