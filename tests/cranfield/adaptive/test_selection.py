import numpy as np
import polars as pl
import pytest

import cranfield
from cranfield.adaptive import ADAPTIVE_METHODS, select_items
from cranfield.adaptive.simulation import AgreementCurve, compute_agreement, replay_judging
from cranfield.measures import parse_measures
from tests.cranfield.adaptive.campaigns import (
    build_inputs,
    build_run,
    generate_campaign,
    keep_items,
    list_pool,
)

pytestmark = pytest.mark.filterwarnings("ignore::cranfield.InputWarning")
[AP] = parse_measures("AP")


@pytest.mark.parametrize("method", ADAPTIVE_METHODS)
def test_rounds_select_each_pooled_item_once(method):
    qrels, runs = generate_campaign(0, topic_count=3)
    pool, selected = list_pool(runs, 8), []
    for _ in range(len(pool) // 25 + 1):
        items = cranfield.select(
            keep_items(qrels, selected), runs, depth=8, count=25, method=method
        )
        assert len(items) == min(25, len(pool) - len(selected))
        selected += items.rows()
    assert sorted(selected) == sorted(pool)


@pytest.mark.parametrize("method", ADAPTIVE_METHODS)
def test_item_with_a_negative_grade_is_not_selected(method):
    runs = [build_run("a", "b"), build_run("a", "c")]
    items = cranfield.select({"1": {"a": -1}}, runs, depth=2, count=9, method=method)
    assert sorted(items["document"]) == ["b", "c"]


def list_order(method, runs, relevant, count):
    """Return `count` documents in the order that `select` gives, judging one at a time."""
    grades = {}
    for _ in range(count):
        items = cranfield.select({"1": grades}, runs, depth=9, count=1, method=method)
        grades[items["document"][0]] = int(items["document"][0] in relevant)
    return list(grades)


@pytest.mark.parametrize(
    ("method", "expected_order"),
    [
        # Each run goes on until a document is not relevant: a, then x y z, then b c, then d.
        ("mtf", "axyzbcd"),
        # After a, the means are 1/3 and 1/2. The second run stays ahead, at 2/3, 3/4 and 3/5.
        ("maxmean", "axyzbcd"),
    ],
)
def test_published_order_worked_out_by_hand(method, expected_order):
    runs = [build_run(*"abcd"), build_run(*"xyz")]
    assert list_order(method, runs, "xyb", 7) == list(expected_order)


def test_max_mean_credits_every_run_that_pooled_a_document():
    runs = [build_run(*"abc"), build_run(*"xy"), build_run(*"pa")]
    # After a and b, the means are 2/4, 1/2 and 2/3. MoveToFront turns to the second run.
    assert list_order("maxmean", runs, "a", 3) == list("abp")
    assert list_order("mtf", runs, "a", 3) == list("abx")


@pytest.mark.parametrize(("relevant", "expected_start"), [("a", "ab"), ("", "ax")])
def test_hedge_follows_the_runs_that_were_right(relevant, expected_start):
    runs = [build_run(*"abc"), build_run(*"abd"), build_run(*"xyz")]
    assert list_order("hedge", runs, relevant, 2) == list(expected_start)


@pytest.mark.parametrize("method", ["mtf", "maxmean", "hedge"])
def test_simulation_judges_what_select_would(method):
    qrels, runs = generate_campaign(2, topic_count=1)
    relevant = {document for document, grade in qrels["0"].items() if grade}
    complete = build_inputs(qrels, runs, 9).read_complete_posterior(AP)
    [grades] = replay_judging(complete, AP, method, [8])
    runs = {name: {"1": run["0"]} for name, run in runs.items()}
    expected_documents = list_order(method, runs, relevant, 8)
    assert set(complete.pool.items.filter(grades >= 0)["document"]) == set(expected_documents)


def test_model_selects_the_documents_on_which_runs_differ():
    runs = [build_run("same1", "same2", "a", "b"), build_run("same1", "same2", "b", "a")]
    items = cranfield.select({}, runs, "P@3", depth=4, count=2)
    assert set(items["document"]) == {"a", "b"}


def test_leaderboards_that_share_a_pool_share_its_items():
    posteriors = [
        build_inputs({}, {"x": build_run(*first), "y": build_run(*second)}, 9).read_posterior()
        for first, second in (("ab", "bc"), ("cd", "de"))
    ]
    pending = pl.DataFrame({"topic": ["1"], "document": ["d"]})
    items = select_items([(posterior, AP) for posterior in posteriors], 9, pending=pending)
    assert sorted(items["document"]) == ["a", "b", "c", "e"]


def test_model_agrees_with_the_full_pool_sooner_than_depth_pooling():
    qrels, runs = generate_campaign(7, run_count=10, topic_count=12, document_count=150, depth=80)
    model, depth = cranfield.simulate(
        qrels, runs, depth=40, methods=["model", "rank"], budgets=[8, 150]
    )
    assert model.taus[0] > depth.taus[0]
    assert model.taus[1] == depth.taus[1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("taus", "expected_cost"),
    [
        ((0.8, 0.95, 0.99), 5 + 10 / 3),
        ((0.95, 0.85, 0.95), 15),
        ((0.9, 1, 1), 5),
        ((1, 1, 0), None),
    ],
)
def test_cost_is_where_agreement_stays_above_the_threshold(taus, expected_cost):
    assert AgreementCurve("", (5, 10, 20), taus).compute_cost(0.9) == pytest.approx(expected_cost)


def test_agreement_is_kendalls_tau():
    true_scores = np.repeat([[4.0], [3], [2], [1]], 6, axis=1)
    assert compute_agreement(true_scores[[1, 0, 2, 3]], true_scores) == pytest.approx(4 / 6)
    assert compute_agreement(true_scores * 0, true_scores) == 0


def test_decided_leaderboard_yields_to_one_with_close_runs():
    def repeat_for_topics(documents):
        return {str(topic): build_run(*documents)["1"] for topic in range(20)}

    close_runs = {"x": repeat_for_topics("abcd"), "y": repeat_for_topics("badc")}
    distant_runs = {"x": repeat_for_topics("pqrs"), "y": repeat_for_topics("wz")}
    known_grades = {str(topic): {"p": 1, "w": 0} for topic in range(20)}
    objectives = [
        (build_inputs(qrels, runs, 4).read_posterior(), AP)
        for qrels, runs in (({}, close_runs), (known_grades, distant_runs))
    ]
    assert select_items(objectives, 20)["document"].is_in(list("abcd")).mean() >= 0.8
