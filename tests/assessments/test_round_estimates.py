"""The overseers' view of the estimates that the rounds of adaptive judging store."""

import pytest
from django.urls import reverse

from assessments.adaptive.estimate_report import get_estimate_report
from assessments.adaptive.order_chart import build_order_chart
from assessments.adaptive.round_estimates import save_round_estimates
from assessments.models import Pool, RoundEstimate
from campaign.models import Role
from cranfield import adaptive
from runs.models import Run
from runs.submissions.updates import withdraw_run
from tests.support import factories
from tests.support.estimates import (
    RANKINGS,
    REMAINING_GRADES,
    judge_documents,
    make_adaptive_task,
    store_round_estimates,
)
from tests.support.judgments import get_track_url
from tests.support.leaderboards import add_run

pytestmark = pytest.mark.django_db


@pytest.fixture
def task():
    return make_adaptive_task()


@pytest.fixture
def organizer(task):
    return factories.make_user_with_role(task.campaign, Role.Kind.ORGANIZER)


def test_page_and_api_say_when_no_round_has_estimates(task, organizer):
    client = factories.create_client(organizer)
    assert "no estimates yet" in client.get(get_track_url("pool-estimates", task.track)).text
    assert client.get(get_track_url("pool-order-plot", task.track, "svg")).status_code == 404
    assert client.get(reverse("api:estimates", args=task.url_args)).status_code == 404


def test_estimates_settle_on_the_full_pool_scores_without_a_fit_in_the_request(
    task, organizer, monkeypatch
):
    add_run(task, "copy", RANKINGS["best"])
    store_round_estimates(task.track)
    store_round_estimates(task.track)
    judge_documents(task.track, REMAINING_GRADES)
    store_round_estimates(task.track)
    monkeypatch.delattr(adaptive, "estimate_scores")
    client = factories.create_client(organizer)
    report = client.get(reverse("api:estimates", args=task.url_args)).json()
    # The relevant documents are a and b for topic 1, and e for topic 2.
    expected_scores = [1, 1, (3 / 4 + 1 / 3) / 2, (5 / 12 + 1 / 2) / 2]
    for bound in ("low", "estimate", "high"):
        assert [row[bound] for row in report["rows"]] == pytest.approx(expected_scores)
    assert [row["rank"] for row in report["rows"]] == [1, 1, 3, 4]
    assert [row["p_beats_next"] for row in report["rows"]] == [0.5, 1, 1, None]
    assert (report["undecided_count"], report["expected_tau"], report["forecasts"]) == (0, 1, [])
    assert [(entry["round"], entry["judged_count"]) for entry in report["history"]] == [
        (2, 4),
        (3, 7),
    ]
    page = client.get(get_track_url("pool-estimates", task.track)).text
    assert "Tied" in page and "How the order is settling" in page


def test_long_history_is_thinned_and_ends_with_the_newest_round(task):
    store_round_estimates(task.track)
    estimate = RoundEstimate.objects.get()
    for number in range(2, 102):
        estimate.pk, estimate.judged_count = None, 10 * number
        save_round_estimates(
            estimate.round.plan.rounds.create(number=number, judged_count=0), [estimate]
        )
    report = get_estimate_report(task, "test")
    assert [entry.round.number for entry in report.history] == list(range(2, 102, 3))
    assert len(report.rows) == len(RANKINGS)
    assert RoundEstimate.objects.exclude(scores=[]).count() == 1


def test_forecast_hours_include_second_opinions(task):
    Pool.objects.create(track=task.track, twice_percent=50)
    store_round_estimates(task.track)
    forecast = get_estimate_report(task, "test").forecasts[-1]
    # Three documents remain, at the default of 30 seconds for each judgment.
    assert (forecast.extra_count, forecast.hours) == (3, pytest.approx(3 * 1.5 * 30 / 3600))


def test_withdrawn_and_newer_runs_are_left_out(task, organizer):
    store_round_estimates(task.track)
    run_ids = [Run.objects.get(name=name).pk for name in RANKINGS]
    scores = [[0.9, 0.8, 1, 0.96], [0.6, 0.5, 0.8, 0.94], [0.5, 0.4, 0.7, None]]
    RoundEstimate.objects.update(run_order=run_ids, scores=scores)
    assert [row.is_undecided for row in get_estimate_report(task, "test").rows] == [
        False,
        True,
        False,
    ]
    withdraw_run(Run.objects.get(name="middle"), actor=organizer)
    add_run(task, "later", RANKINGS["best"])
    report = get_estimate_report(task, "test")
    assert [(row.run.name, row.win_probability) for row in report.rows] == [
        ("best", None),
        ("worst", None),
    ]
    assert report.unestimated_run_count == 1
    assert [ranks for _name, ranks in build_order_chart(report).ranks_by_run] == [[1], [2]]


def test_run_that_contributed_no_candidates_is_marked(task, organizer):
    add_run(task, "later", {"1": "x a", "2": "y e"})
    store_round_estimates(task.track)
    client = factories.create_client(organizer)
    rows = client.get(reverse("api:estimates", args=task.url_args)).json()["rows"]
    assert [row["run"] for row in rows if not row["is_pooled"]] == ["later"]
    page = client.get(get_track_url("pool-estimates", task.track)).text
    assert page.count("Not pooled") == 1 and "Runs that are not pooled: 1." in page


def test_names_stay_text_and_model_labels_are_marked(task, organizer):
    Run.objects.filter(name="best").update(name="_<b>$x^</b>")
    store_round_estimates(task.track)
    RoundEstimate.objects.update(model_sources=["tiny-model"])
    client = factories.create_client(organizer)
    for url_args in (["pool-estimates", task.track], ["pool-order-plot", task.track, "svg"]):
        text = client.get(get_track_url(*url_args)).text
        assert "_&lt;b&gt;$x^&lt;/b&gt;" in text and "tiny-model" in text
