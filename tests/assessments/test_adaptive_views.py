"""Adaptive judging through the pages and the API."""

import pytest
from django.urls import reverse

from assessments.assignments.allocation import assign_automatically
from assessments.models import AdaptivePlan, Assignment, PoolItem
from assessments.progress.dashboard import build_dashboard
from assessments.views.judging import get_next_assignment
from campaign.jobs import run_pending_jobs
from campaign.models import Track
from tests.support import factories
from tests.support.pools import (
    import_grades,
    make_assessor,
    make_bilingual_track,
    make_document_ids,
    make_judgments,
    make_run,
)

FORM_DATA = {"method": "adaptive", "order": "likely_first", "weighting": "rank", "depth": 20}


@pytest.fixture
def track(db):
    """A track with 40 candidates at depth 20."""
    track = make_bilingual_track()
    make_run(track, dict.fromkeys("12", make_document_ids("en", 30)))
    return track


@pytest.fixture
def client(track):
    return factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))


@pytest.fixture
def build_url(track):
    return lambda url_name: reverse(url_name, args=track.url_args)


def read_text(response):
    return " ".join(response.content.decode().split())


def test_organizer_starts_stops_extends_and_completes_on_the_pages(track, client, build_url):
    import_grades(track, {("1", "en1"): 1}, name="<b>llm", kind="model")
    page = read_text(client.get(build_url("pool")))
    assert 'value="depth" id="id_method_0" checked' in page
    assert "most reusable collection" in page
    assert client.get(build_url("pool-stop")).status_code == 404
    assert "either in judgments or in hours" in read_text(client.post(build_url("pool"), FORM_DATA))
    preview = client.get(build_url("pool-preview"), FORM_DATA | {"hours": 0.1})
    assert preview.context["budget"] == {"judgments": 12, "per_topic": 6, "hours": 0.1}

    client.post(build_url("pool"), FORM_DATA | {"hours": 0.1, "model_source": "<b>llm"})
    run_pending_jobs()
    page = read_text(client.get(build_url("pool")))
    assert "“<bdi>&lt;b&gt;llm</bdi>” is a feature" in page
    assert "Judgments without an assessor: 6." in page
    assert "not yet made: 6." in read_text(client.get(build_url("pool-stop")))
    client.post(build_url("pool-stop"))
    assert AdaptivePlan.objects.get().state == "stopped"
    client.post(build_url("pool-resume"))
    client.post(build_url("pool-budget"), {"judgments": 3})
    client.post(build_url("pool-settings"), {"model_source": "", "backlog_size": 7})
    fields = AdaptivePlan.objects.values_list("state", "budget", "model_source", "backlog_size")
    assert fields.get() == ("active", 15, "", 7)

    assert "Documents: 34." in read_text(client.get(build_url("pool-complete")))
    client.post(build_url("pool-complete"))
    run_pending_jobs()
    assert PoolItem.objects.count() == 40
    assert "The pool is complete" in read_text(client.get(build_url("pool")))


def test_api_runs_the_same_actions(track, client, build_url):
    assert client.get(build_url("api:adaptive")).status_code == 404
    for body in [
        {},
        {"judgments": 0},
        {"judgments": 10**12},
        {"hours": -1},
        {"hours": "NaN"},
        {"judgments": 5, "hours": 1},
        {"judgments": 5, "model_source": "unknown"},
        {"judgments": 5, "backlog_size": 0},
        {"judgments": 5, "order": "likely_first"},
    ]:
        assert client.post(build_url("api:adaptive"), body).status_code == 400, body
    # A request that is sent twice gives its budget once.
    for _ in range(2):
        response = client.post(build_url("api:adaptive"), {"depth": 20, "judgments": 20})
        assert response.status_code == 202
    run_pending_jobs()
    status = client.get(build_url("api:adaptive")).json()
    counts = [status[name] for name in ("budget", "issued", "expected", "unassigned")]
    assert counts == [20, 6, 14, 6]
    assert client.get(build_url("api:progress")).json()["hours_left"] == pytest.approx(20 / 120)
    assert client.get(build_url("api:adaptive-rounds")).json()["results"][0]["issued"] == 6

    assert client.post(build_url("api:adaptive-stop")).json()["expected"] == 0
    assert client.post(build_url("api:adaptive-resume")).json()["state"] == "active"
    assert client.post(build_url("api:adaptive-budget"), {"hours": 0.5}).json()["budget"] == 80
    assert client.patch(build_url("api:adaptive"), {"backlog_size": 9}).json()["backlog_size"] == 9
    assert client.get(build_url("api:adaptive-complete")).json()["items"] == 34
    assert client.post(build_url("api:adaptive-complete")).status_code == 202
    run_pending_jobs()
    assert client.post(build_url("api:adaptive-stop")).status_code == 400


def test_track_without_ranked_runs_offers_no_adaptive_judging(track, client, build_url):
    Track.objects.update(kind="qa")
    assert 'name="method"' not in read_text(client.get(build_url("pool")))
    response = client.post(build_url("api:adaptive"), {"judgments": 5})
    assert response.status_code == 400
    assert "runs rank documents" in read_text(response)


def test_assessor_pages_wait_for_work_and_return_to_a_reopened_topic(track, client, build_url):
    assessor = make_assessor(track)
    assessor_client = factories.create_client(assessor)
    client.post(build_url("api:adaptive"), {"judgments": 40, "backlog_size": 20})
    run_pending_jobs()
    assign_automatically(track, actor=None)
    list_url = reverse("my-judging", args=[track.campaign.slug])
    assert "every 5s" not in read_text(assessor_client.get(list_url))
    make_judgments(assessor, PoolItem.objects.all())
    assert "every 5s" in read_text(assessor_client.get(list_url))
    assert not build_dashboard(track, "test").topics_with_no_relevant

    first, last = Assignment.objects.all()
    assert get_next_assignment(last) is None
    client.post(build_url("api:adaptive-complete"))
    run_pending_jobs()
    assert get_next_assignment(last) == first
