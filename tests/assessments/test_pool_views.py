"""Pooling, assigning and the dashboard, through the pages and the API."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from assessments.assignments.allocation import assign_automatically
from assessments.models import Assignment, PoolItem
from campaign.jobs import run_pending_jobs
from campaign.models import Topic, Track
from poolhouse.campaign_file.loader import load_campaign_file
from tests.support import factories
from tests.support.pools import (
    get_pool_items,
    get_pooled_ids,
    make_assessor,
    make_bilingual_track,
    make_judgments,
    make_pool,
    make_run,
    run_pool_build,
)
from tests.support.requirements import require_shared_path

DEFAULT_FORM_DATA = {"order": "shuffled", "weighting": "rank"}


@pytest.fixture
def track(db):
    return make_bilingual_track()


@pytest.fixture
def client(track):
    return factories.create_client(
        factories.make_user_with_role(track.campaign, "coordinator", track=track)
    )


@pytest.fixture
def build_url(track):
    return lambda url_name, *args: reverse(url_name, args=[*track.url_args, *args])


def test_depth_five_pools_2950_items_of_xquad_runs(db):
    load_campaign_file(require_shared_path("data/xquad/campaign.toml"))
    assert run_pool_build(Track.objects.get()).result["size"] == PoolItem.objects.count() == 2950


def test_page_previews_builds_and_downloads_pool(track, client, build_url):
    make_run(track, {"1": 'b "a" de1 c de2', "2": "x"})
    form_data = DEFAULT_FORM_DATA | {"depth": 2, "depth_de": 3}
    assert "Still open for uploads: mono" in client.get(build_url("pool")).text
    assert client.get(build_url("pool-preview"), form_data).context["preview"].total.new == 4
    assert client.post(build_url("pool"), form_data).url == track.jobs.get().get_absolute_url()
    run_pending_jobs()
    assert "Depth 2, German 3, shuffled" in client.get(build_url("pool")).text
    for url_name in ("pool-file", "api:pool-file"):
        assert client.get(build_url(url_name)).text == '1\t"a"\n1\tb\n1\tde1\n2\tx\n'


def test_invalid_strategy_shows_error_in_preview_and_form(track, client, build_url):
    run = make_run(track, {"1": "a"})
    assert (
        "Depth: Ensure"
        in client.get(build_url("pool-preview"), DEFAULT_FORM_DATA | {"depth": 0}).text
    )
    assert (
        "not both"
        in client.post(
            build_url("pool"), DEFAULT_FORM_DATA | {"runs": run.pk, "runs_per_team": 1}
        ).text
    )
    assert not track.jobs.exists()


def test_api_previews_builds_and_lists_training_pool(track, client, build_url):
    factories.make_topic(track, "t", split="training")
    make_run(track, {"1": "a", "t": "b de1 c d"})
    split_query = "?split=training"
    preview = client.post(
        build_url("api:pool-preview") + split_query, {"depth": 2}, format="json"
    ).json()
    assert (preview["items"], preview["by_topic"][0]["name"]) == (2, "t")
    assert client.post(build_url("api:pool-builds") + split_query, {"depth": 2}).status_code == 202
    run_pending_jobs()
    assert (get_pooled_ids("1"), get_pooled_ids("t")) == ("", "b de1")
    summary = client.patch(build_url("api:pool") + split_query, {"twice_percent": 100}).json()
    assert (summary["items"], summary["judged_twice"], summary["languages"]) == (2, 2, ["de", "en"])
    items = client.get(build_url("api:pool-items") + split_query + "&language=de").json()["results"]
    assert [item["document"] for item in items] == ["de1"]
    assert client.get(build_url("api:pool-builds") + split_query).json()["results"][0]["added"] == 2


@pytest.mark.parametrize("body", [{"dept": 5}, {"split": "training"}, {"depth": 10**20}, [1]])
def test_api_rejects_invalid_build_request_without_queuing_job(track, client, build_url, body):
    make_run(track, {"1": "a"})
    assert client.post(build_url("api:pool-builds"), body, format="json").status_code == 400
    assert not track.jobs.exists()


def test_assigning_team_member_warns_in_pages_and_api(track, client, build_url):
    make_pool(track, {"1": (2, 0), "2": (2, 2)})
    ann = factories.make_member(
        factories.make_team(track.campaign, "rivals"), make_assessor(track, "ann")
    )
    warning = "ann is on the team rivals, and may judge documents of its own runs."
    form_data = {"posts": f"{track.topics.first().pk}:en:primary", "assessor": ann.pk}
    assert warning in client.post(build_url("assignments"), form_data, follow=True).text
    body = {"topic": "2", "language": "de", "assessor": "Ann@example.org"}
    assignment = client.post(build_url("api:track-assignments"), body).json()
    assert (assignment["warnings"], assignment["total"]) == ([warning], 2)
    allocation = client.post(build_url("api:assignments-automatic")).json()
    assert (allocation["warnings"], len(allocation["assigned"])) == ([warning], 1)


def test_selected_slots_are_assigned_atomically_and_can_be_unassigned(track, client, build_url):
    make_pool(track, {"1": (2, 0)}, twice_percent=50)
    ann, topic = make_assessor(track), track.topics.first()
    slot_keys = [f"{topic.pk}:en:primary", f"{topic.pk}:en:second"]
    response = client.post(
        build_url("assignments"), {"posts": slot_keys, "assessor": ann.pk}, follow=True
    )
    assert "Nothing was changed" in response.text and not Assignment.objects.exists()
    client.post(build_url("assignments"), {"posts": slot_keys[:1], "assessor": ann.pk})
    client.post(build_url("assignments"), {"posts": slot_keys, "unassign": ""})
    assert Assignment.objects.get().ended_at


def test_handover_reassigns_slots_and_reports_unassigned_slots(track, client, build_url):
    make_pool(track, {"1": (2, 2)})
    ann = make_assessor(track, "ann")
    client.post(build_url("assignments-automatic"), {"among": ann.pk})
    bob = make_assessor(track, "bob", ["en"])
    page = client.post(
        build_url("assignments-hand-over", ann.pk), {"among": bob.pk}, follow=True
    ).text
    assert "1 assignment made" in page and "None of these assessors reads German" in page
    allocation = client.post(
        build_url("api:assignments-automatic"), {"taking_from": bob.email}
    ).json()
    assert [row["assessor"] for row in allocation["assigned"]] == [ann.email]
    assert (
        client.delete(
            build_url("api:track-assignment", allocation["assigned"][0]["id"])
        ).status_code
        == 204
    )
    unassigned_slots = client.get(
        build_url("api:assignments-seats"), {"needs_assessor": "true"}
    ).json()["results"]
    assert [(row["language"], row["assessor"]) for row in unassigned_slots] == [("en", None)]
    workloads = client.get(build_url("api:assignments-assessors")).json()["results"]
    assert [(row["name"], row["total"]) for row in workloads] == [("ann", 2), ("bob", 0)]


def test_dashboard_escapes_flag_comments_and_matches_api(track, client, build_url):
    make_pool(track, {"1": (2, 0), "2": (2, 0)})
    make_judgments(make_assessor(track), get_pool_items(), is_flagged=True, comment="<b>blank</b>")
    Topic.objects.update(revision=2)
    page = " ".join(client.get(build_url("progress")).text.split())
    assert "&lt;b&gt;blank" in page and "2 of 4" in page and "2 to review" in page
    assert "no relevant document:</strong> id <bdi>1</bdi>" in page
    assert client.get(build_url("api:progress")).json()["judged"] == 2
    assert client.get(build_url("api:progress-flags"), {"topic": "1"}).json()["count"] == 2
    for query, expected in [("has_none_relevant=true", "1"), ("to_review=false", "2")]:
        topics = client.get(f"{build_url('api:progress-topics')}?{query}").json()["results"]
        assert [row["topic"] for row in topics] == [expected]


def test_query_count_is_independent_of_pool_size(track, client, build_url):
    url_names = ["pool", "assignments", "progress", "progress-flags", "progress-hours", "api:pool"]
    url_names += ["api:pool-builds", "api:pool-items", "api:track-assignments", "api:progress"]
    url_names += ["api:assignments-seats", "api:assignments-assessors", "api:progress-topics"]
    url_names += ["api:progress-flags"]

    def add_topics_and_count_queries(topics):
        for topic in topics:
            factories.make_topic(track, topic, revision=2)
            make_pool(track, {topic: (4, 2)}, twice_percent=50)
            assessor = factories.make_member(
                factories.make_team(track.campaign), make_assessor(track)
            )
            assign_automatically(track, actor=None)
            make_judgments(assessor, get_pool_items(topic)[:3], is_flagged=True)
        query_counts = {}
        for url_name in url_names:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(build_url(url_name)).status_code == 200
            query_counts[url_name] = len(queries)
        return query_counts

    assert add_topics_and_count_queries("a") == add_topics_and_count_queries("bcd")
