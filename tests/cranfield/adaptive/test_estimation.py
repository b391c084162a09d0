from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cranfield
from cranfield.adaptive import estimate_scores, forecast_precision
from cranfield.adaptive.estimation import compute_expected_tau
from cranfield.adaptive.simulation import replay_judging
from cranfield.measures import MeasureError, parse_measures
from cranfield.measures.judged import EvaluationSettings
from tests.cranfield.adaptive.campaigns import (
    build_inputs,
    build_run,
    generate_campaign,
    keep_items,
    list_pool,
)
from tests.support.requirements import require_shared_path

pytestmark = pytest.mark.filterwarnings("ignore::cranfield.InputWarning")
MEASURES = ["AP", "AP@10", "P@5", "P(rel=3)@5", "RBP(p=0.8)", "nDCG@10", "nDCG(dcg=exp-log2)"]
[AP] = parse_measures("AP")


def sample_items(items, share, seed=0):
    items = sorted(items)
    is_sampled = np.random.default_rng(seed).random(len(items)) < share
    return {item for item, is_kept in zip(items, is_sampled, strict=True) if is_kept}


@pytest.mark.parametrize(("seed", "relevance_level"), [(0, 1), (1, 2), (2, 1)])
def test_estimates_equal_scores_when_the_pool_is_judged(seed, relevance_level):
    qrels, runs = generate_campaign(seed)
    del runs["run1"]["3"]
    # These qrels also grade documents below the pool's depth, and some that no run lists.
    expected = cranfield.evaluate(qrels, runs, MEASURES, relevance_level=relevance_level).means
    estimation = cranfield.estimate(qrels, runs, MEASURES, depth=5, relevance_level=relevance_level)
    for run, measure, _, estimate, low, high in estimation.to_frame().iter_rows():
        assert estimate == low == high == expected[run][measure]


@pytest.mark.parametrize("settings", [{"depth": 7}, {"judged_only": True}])
def test_estimates_follow_the_scoring_settings(settings):
    qrels, runs = generate_campaign(3)
    pooled_qrels = keep_items(qrels, list_pool(runs, 4))
    expected = cranfield.evaluate(pooled_qrels, runs, "AP", **settings).means
    posterior = build_inputs(pooled_qrels, runs, 4).read_posterior()
    estimate = estimate_scores(replace(posterior, settings=EvaluationSettings(**settings)), [AP])
    assert estimate["AP"].mean.tolist() == [expected[run]["AP"] for run in runs]


def test_intervals_contain_the_full_pool_scores():
    is_covered, errors, plain_errors = [], [], []
    for seed in range(6):
        qrels, runs = generate_campaign(seed)
        pool = list_pool(runs, 20)
        measures = ["AP", "P@5", "RBP", "nDCG@10"]
        expected = cranfield.evaluate(keep_items(qrels, pool), runs, measures).means
        sample = keep_items(qrels, sample_items(pool, 0.4, seed))
        plain = cranfield.evaluate(sample, runs, measures).means
        frame = cranfield.estimate(sample, runs, measures, depth=20).to_frame()
        for run, measure, _, estimate, low, high in frame.iter_rows():
            is_covered.append(low <= expected[run][measure] <= high)
            errors.append(estimate - expected[run][measure])
            plain_errors.append(plain[run][measure] - expected[run][measure])
    assert np.mean(is_covered) >= 0.9
    assert np.linalg.norm(errors) < np.linalg.norm(plain_errors) / 3


def test_one_unjudged_document_bounds_the_estimate():
    runs = {"first": build_run("a", "b"), "second": build_run("b", "a")}
    estimate = cranfield.estimate({"1": {"a": 1, "b": -1}}, runs, depth=2).estimates["AP"]
    # If b is relevant, both runs score 1. Otherwise the second scores 1/2.
    assert (estimate.low.tolist(), estimate.high.tolist()) == ([1, 0.5], [1, 1])
    tie_probability = 2 * estimate.mean[1] - 1
    assert estimate.compute_win_probability(0, 1) == pytest.approx(1 - tie_probability / 2)
    assert estimate.compute_win_probability(1, 0) == pytest.approx(tie_probability / 2)


def test_estimates_do_not_depend_on_the_order_of_judgments():
    qrels, runs = generate_campaign(4)
    rows = [(*item, qrels[item[0]][item[1]]) for item in sample_items(list_pool(runs, 20), 0.3)]
    judgments = pl.DataFrame(rows, ["topic", "document", "grade"], orient="row")
    first, second = (
        cranfield.estimate(frame, runs, depth=20).to_frame(per_topic=True)
        for frame in (judgments, judgments.reverse())
    )
    assert first.equals(second)


def test_topics_without_a_relevant_document_can_be_dropped():
    run = {"1": {"a": 2.0, "b": 1.0}, "2": {"c": 1.0}}
    posterior = build_inputs(
        {"1": {"a": 0, "b": 1}, "2": {"c": 0}}, {"run": run}, 2
    ).read_posterior()
    assert estimate_scores(posterior, [AP])["AP"].mean == [0.25]
    assert estimate_scores(posterior, [AP], drop_topics_without_relevant=True)["AP"].mean == [0.5]


def compute_topic_error(qrels, runs, **options):
    pool = list_pool(runs, 20)
    expected = cranfield.evaluate(keep_items(qrels, pool), runs, "AP").scores.values["AP"]
    sample = keep_items(qrels, sample_items(pool, 0.4))
    estimate = cranfield.estimate(sample, runs, depth=20, **options).estimates["AP"]
    return np.linalg.norm(estimate.topic_mean - expected)


def test_model_labels_count_only_as_far_as_they_agree_with_people():
    qrels, runs = generate_campaign(5, topic_count=16)
    generator = np.random.default_rng(0)
    inverted, random = (
        {topic: {key: convert(value) for key, value in row.items()} for topic, row in qrels.items()}
        for convert in (lambda grade: 3 - grade, lambda grade: int(generator.integers(4)))
    )
    error = compute_topic_error(qrels, runs)
    assert compute_topic_error(qrels, runs, model_labels=qrels) < 0.7 * error
    assert compute_topic_error(qrels, runs, model_labels=inverted) < 0.7 * error
    assert compute_topic_error(qrels, runs, model_labels=random) < 1.1 * error


def test_similar_texts_get_similar_grades():
    documents = {
        f"{kind}{index}": f"{text} {index}"
        for index in range(20)
        for kind, text in (("a", "Wolves hunt elk"), ("b", "利率 上升"))
    }
    runs = {
        kind: build_run(
            f"{kind}0", *sorted(set(documents) - {"a0", "b0"}, key=lambda key: key[::-1])
        )
        for kind in "ab"
    }
    judged = {"1": {key: int(key[0] == "a") for key in documents if key[1:] != "0"}}
    with_texts, without_texts = (
        cranfield.estimate(judged, runs, "P@1", depth=40, **options).estimates["P@1"].mean
        for options in ({"documents": documents}, {})
    )
    assert with_texts[0] - with_texts[1] > 0.3 > abs(without_texts[0] - without_texts[1])


@pytest.mark.parametrize("measure", ["RR", "bpref", "AP(judged_only=True)", "P(rel=0)@5"])
def test_other_measures_are_refused(measure):
    with pytest.raises(MeasureError, match="cannot be estimated"):
        cranfield.estimate({}, build_run("a"), measure, depth=1)


def test_expected_tau_counts_opposite_pairs():
    samples = np.array([[3, 2, 1], [2, 3, 1]])
    expected_tau = (1 + 1 / 3) / 2
    assert compute_expected_tau(np.array([3, 2, 1]), samples) == pytest.approx(expected_tau)


def test_forecast_ends_at_certainty():
    qrels, runs = generate_campaign(6)
    pool = list_pool(runs, 20)
    posterior = build_inputs(keep_items(qrels, sample_items(pool, 0.1)), runs, 20).read_posterior()
    now, later, complete = forecast_precision(posterior, AP, [0, 100, len(pool)])
    assert now.half_width > later.half_width > complete.half_width == 0
    assert now.expected_tau < complete.expected_tau == 1


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(12))
def test_degenerate_campaigns_give_ordered_bounds(seed):
    generator = np.random.default_rng(seed)
    run_count, topic_count, depth = generator.integers(1, 4, 3).tolist()
    qrels, runs = generate_campaign(seed, run_count, topic_count, 4, depth)
    if seed % 3 == 0:
        runs["copy"] = runs["run0"]
    pool = list_pool(runs, 2)
    sampled_items = sample_items(pool, generator.choice([0, 0.5, 0.9]), seed)
    judged = keep_items(qrels, sampled_items)
    if seed % 4 == 1 and judged:
        judged["unanswered"] = {"x": 7}
    options = {
        "model_labels": {"0": {"d0": 1}},
        "documents": dict.fromkeys(qrels["0"], "!a"[seed % 2]),
    }
    measures = ["AP", "nDCG@2"]
    frame = cranfield.estimate(judged, runs, measures, depth=2, **options).to_frame(per_topic=True)
    for low, estimate, high in frame.select("low", "estimate", "high").iter_rows():
        assert 0 <= low <= estimate <= high <= 1 + 1e-12
    items = cranfield.select(judged, runs, measures, depth=2, count=99, **options)
    assert sorted(items.rows()) == sorted(pool - sampled_items)


def test_intervals_hold_when_runs_rank_a_known_item_first():
    directory = require_shared_path("data/xquad")
    runs = {path.name: path for path in sorted(directory.glob("runs/ar-*"))}
    qrels = cranfield.read_qrels(directory / "qrels.txt").judgments.drop("line")
    pooled_qrels = qrels.join(cranfield.pool(runs, depth=5), ["topic", "document"], "semi")
    expected = cranfield.evaluate(pooled_qrels, runs, "AP").means
    complete = build_inputs(qrels, runs, 5).read_complete_posterior(AP)
    [grades] = replay_judging(complete, AP, "model", [2])
    estimate = estimate_scores(replace(complete, grades=grades), [AP])["AP"]
    for run, low, high in zip(runs, estimate.low, estimate.high, strict=True):
        assert low <= expected[run]["AP"] <= high
