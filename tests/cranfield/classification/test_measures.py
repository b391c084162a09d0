"""Classification measures, intervals and tests against scikit-learn and SciPy."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from cranfield import MeasureError, evaluate_labels
from cranfield.classification.measures import LABEL_MEASURES, parse_label_measures
from cranfield.classification.scoring import (
    RUNS_PER_PRODUCT,
    GoldLabels,
    compute_bootstrap_scores,
    generate_bootstrap_weights,
)
from cranfield.significance.bootstrap_samples import BootstrapScores

LABELS = list("abcdef")
MISSING = "~"


def compute_expected_scores(gold, predicted, **options):
    scores = {"accuracy": metrics.accuracy_score(gold, predicted)}
    scores["error_rate"] = metrics.zero_one_loss(gold, predicted)
    for average in ("macro", "micro", "weighted"):
        values = metrics.precision_recall_fscore_support(
            gold, predicted, average=average, zero_division=0, **options
        )
        names = [f"{average}_{name}" for name in ("precision", "recall", "f1")]
        scores |= zip(names, values, strict=False)
    return scores


def build_table(labels):
    return pl.DataFrame(
        {"id": [f"{index:05}" for index in range(len(labels))], "labels": [[x] for x in labels]}
    )


def compute_samples(gold, runs, name, sample_count):
    gold_labels, measures = GoldLabels(build_table(gold)), parse_label_measures([name])
    judged_runs = [gold_labels.join_run(build_table(run)) for run in runs]
    matrices = [(judged.labels, judged.error_matrix) for judged in judged_runs]
    samples = compute_bootstrap_scores(gold_labels, matrices, measures, sample_count)[name]
    observed = [judged.compute_scores(measures)[name] for judged in judged_runs]
    return BootstrapScores(np.array(observed), samples, len(gold))


def simulate_run(generator, gold, accuracy):
    is_copied = generator.random(len(gold)) < accuracy
    return np.where(is_copied, gold, generator.choice(LABELS, len(gold))).tolist()


def test_run_has_the_same_samples_alone_and_among_runs_with_other_labels():
    generator = np.random.default_rng(0)
    gold = generator.choice(LABELS[:2], 12).tolist()
    runs = [simulate_run(generator, gold, 0.7) for _ in range(RUNS_PER_PRODUCT + 3)]
    expected = [compute_samples(gold, [run], "macro_f1", 20).samples[0] for run in runs]
    assert np.array_equal(compute_samples(gold, runs, "macro_f1", 20).samples, expected)


@pytest.mark.parametrize("seed", range(12))
def test_single_label_figures_equal_scikit_learn(seed):
    generator = np.random.default_rng(seed)
    item_count = int(generator.integers(2, 40))
    gold = generator.choice(LABELS[:4], item_count).tolist()
    predicted = generator.choice([*LABELS[1:], *[MISSING] * (seed % 2)], item_count).tolist()
    predicted[0] = "b"
    run = {
        f"i{index}": predicted[index]
        for index in generator.permutation(item_count)
        if predicted[index] != MISSING
    }
    gold_by_id = {f"i{index}": label for index, label in enumerate(gold)}
    result = evaluate_labels(gold_by_id, run, labels=LABELS, warn=False)

    labels = sorted({*gold, *predicted} - {MISSING})
    assert result.scores == pytest.approx(compute_expected_scores(gold, predicted, labels=labels))
    expected_classes = metrics.precision_recall_fscore_support(
        gold, predicted, labels=labels, average=None, zero_division=0
    )
    assert result.classes["label"].to_list() == labels
    for column, expected in zip(["precision", "recall", "f1", "gold"], expected_classes):  # noqa: B905
        assert result.classes[column].to_list() == pytest.approx(expected)
    names = [*labels, None]
    matrix = metrics.confusion_matrix(gold, predicted, labels=[*labels, MISSING])
    assert set(result.confusion.rows()) == {
        (names[row], names[column], matrix[row, column]) for row, column in np.argwhere(matrix)
    }


@pytest.mark.parametrize("seed", range(8))
def test_multi_label_figures_equal_scikit_learn(seed):
    generator = np.random.default_rng(seed)
    gold, predicted = (
        [[label for label in labels if generator.random() < 0.3] for _ in range(25)]
        for labels in (LABELS[:4], LABELS[1:])
    )
    result = evaluate_labels(
        dict(enumerate(gold)), dict(enumerate(predicted)), multi_label=True, labels=LABELS
    )
    binarizer = MultiLabelBinarizer().fit(gold + predicted)
    expected = compute_expected_scores(*map(binarizer.transform, (gold, predicted)))
    assert result.scores == pytest.approx(expected)
    assert result.confusion is None


def test_missing_item_is_wrong_even_if_it_has_no_gold_label():
    result = evaluate_labels({"x": [], "y": ["a"]}, {"y": ["a"]}, multi_label=True, warn=False)
    assert (result.scores["accuracy"], result.scores["micro_f1"]) == (0.5, 1.0)


def test_class_measure():
    gold, run = {"1": "a", "2": "a", "3": "b"}, {"1": "a", "2": "b", "3": "b"}
    scores = evaluate_labels(gold, run, ["F1:a", "precision:b", "recall:a"]).scores
    assert scores == pytest.approx({"f1:a": 2 / 3, "precision:b": 1 / 2, "recall:a": 1 / 2})
    for name in ("f1:c", "AP", "f1:"):
        with pytest.raises(MeasureError, match=name):
            evaluate_labels(gold, run, [name])


def test_each_bootstrap_sample_equals_scikit_learn_on_the_resampled_items():
    generator = np.random.default_rng(0)
    gold = generator.choice(LABELS[:5], 12)
    predicted = np.array(simulate_run(generator, gold, 0.5))
    weights = next(generate_bootstrap_weights(12, 6)).astype(int)
    assert weights.sum(axis=0).tolist() == [12] * 6
    expected = [
        compute_expected_scores(gold.repeat(counts), predicted.repeat(counts))
        for counts in weights.T
    ]
    for name in LABEL_MEASURES:
        samples = compute_samples(gold.tolist(), [predicted.tolist()], name, 6).samples[0]
        assert samples == pytest.approx([scores[name] for scores in expected])


def test_accuracy_interval_and_test_agree_with_the_closed_forms():
    generator = np.random.default_rng(1)
    gold = generator.choice(LABELS, 800).tolist()
    runs = [simulate_run(generator, gold, accuracy) for accuracy in (0.7, 0.66)]
    scores = compute_samples(gold, runs, "accuracy", 4_000)
    is_right = (np.array(runs) == np.array(gold)).astype(float)
    interval = stats.binomtest(int(is_right[0].sum()), 800).proportion_ci(method="wilson")
    assert [bounds[0] for bounds in scores.compute_intervals()] == pytest.approx(
        interval, abs=0.004
    )
    expected_p = stats.ttest_rel(*is_right).pvalue
    assert stats.norm.isf(scores.compare_runs().p[0] / 2) == pytest.approx(
        stats.norm.isf(expected_p / 2), rel=0.04
    )


def test_macro_f1_test_keeps_its_level_for_equally_good_runs():
    generator = np.random.default_rng(2)
    gold = generator.choice(LABELS, 300, p=[0.5, 0.2, 0.1, 0.1, 0.05, 0.05]).tolist()
    runs = [simulate_run(generator, gold, 0.6) for _ in range(120)]
    comparison = compute_samples(gold, runs, "macro_f1", 300).compare_runs(correction="none")
    assert 0.02 < (comparison.p < 0.05).mean() < 0.09


def test_runs_that_are_scored_separately_are_paired():
    generator = np.random.default_rng(3)
    gold = generator.choice(LABELS, 50).tolist()
    run, other_run = (simulate_run(generator, gold, 0.6) for _ in range(2))
    together = compute_samples(gold, [other_run, run, run], "macro_f1", 50)
    assert (
        together.samples[1].tolist()
        == compute_samples(gold, [run], "macro_f1", 50).samples[0].tolist()
    )
    assert together.compare_runs(against=1).p[1] == 1
