"""Uploading and managing runs, through the pages and through the API."""

import gzip
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext

from campaign.jobs import run_pending_jobs
from campaign.models import QrelsVersion
from runs.http.arrival_time import ARRIVAL_TIME_KEY
from runs.models import Entry, Run, Submission
from runs.submissions.team_status import get_user_task_statuses
from tests.support import factories
from tests.support.leaderboards import release_tasks
from tests.support.submissions import (
    INVALID_RUN,
    VALID_RUN,
    freeze_qrels,
    get_active_run_names,
    make_submission_fixture,
    submit_and_validate,
    update_instance,
    upload_run,
)

PAGE_URL = "/c/clef/tasks/mono/"
API_URL = "/api/v1/campaigns/clef/tasks/mono/"
DETAILS = {
    "name": "<b>best</b>",
    "topic_language": "en",
    "topic_fields": "TDN",
    "construction": "manual",
    "modality": "mixed",
    "query_ms": 12.5,
    "description": "BM25, then a reranker",
    "code_url": "https://example.org/code",
}


@pytest.fixture
def site(db):
    return make_submission_fixture()


@pytest.fixture
def member_client(site):
    return factories.create_client(site.member)


def post_run(client, url, text=VALID_RUN, **fields):
    response = client.post(url, {"file": factories.make_uploaded_file("run.txt", text), **fields})
    run_pending_jobs()
    return response


@pytest.mark.parametrize(
    ("url", "answer_field"),
    [(PAGE_URL + "upload/", "answer_1"), (API_URL + "submissions/", "answers")],
)
def test_run_stores_all_submitted_details(site, member_client, url, answer_field):
    update_instance(site.task, questions=["Which model?"])
    team = site.team.pk if answer_field == "answer_1" else site.team.name
    post_run(member_client, url, team=team, **DETAILS)
    assert not Submission.objects.exists()
    response = post_run(member_client, url, team=team, **DETAILS, **{answer_field: "A small one"})
    assert Submission.objects.get().sha256 in member_client.get(response["Location"]).text
    (run,) = member_client.get(API_URL + "runs/").json()["results"]
    assert run | DETAILS == run and run["answers"] == {"Which model?": "A small one"}
    page = member_client.get(f"{PAGE_URL}runs/{run['id']}/").text
    assert "&lt;b&gt;best" in page and "<b>best" not in page and "A small one" in page


def test_receipt_polls_during_validation_then_shows_report(site, member_client):
    url = upload_run(site, INVALID_RUN).get_absolute_url()
    assert "hx-get" in member_client.get(url).text
    run_pending_jobs()
    assert (
        "run.txt:2" in member_client.get(url).text and "hx-get" not in member_client.get(url).text
    )


def test_form_is_prefilled_only_from_own_rejected_upload(site, member_client):
    own_submission = submit_and_validate(site, INVALID_RUN, details=DETAILS)
    other_submission = submit_and_validate(
        site, INVALID_RUN, details=DETAILS, team=factories.make_team(site.campaign), actor=None
    )
    assert (
        f"upload/?after={own_submission.pk}"
        in member_client.get(own_submission.get_absolute_url()).text
    )
    for after, is_shown in [(own_submission.pk, True), (other_submission.pk, False), ("²", False)]:
        page = member_client.get(PAGE_URL + "upload/", {"after": after}).text
        assert (DETAILS["description"] in page) == is_shown


@pytest.mark.parametrize("url", [PAGE_URL + "upload/", API_URL + "submissions/"])
def test_upload_received_by_deadline_is_on_time(site, member_client, url):
    update_instance(site.task, deadline=factories.get_time_from_now(-1))
    team = site.team.name if "api" in url else site.team.pk
    fields = {"file": factories.make_uploaded_file("run.txt", VALID_RUN), "team": team, **DETAILS}
    member_client.post(url, fields, **{ARRIVAL_TIME_KEY: site.task.deadline})
    assert Submission.objects.get().arrived_at == site.task.deadline


def test_form_shows_rejection_reason(site, member_client):
    update_instance(site.task, quota=0)
    response = post_run(member_client, PAGE_URL + "upload/", team=site.team.pk, **DETAILS)
    assert "quota for this task is used up" in response.text


def test_only_organizer_can_upload_baseline(site, member_client):
    fields = {**DETAILS, "team": site.team.pk, "is_baseline": "on"}
    post_run(member_client, PAGE_URL + "upload/", **fields)
    post_run(
        factories.create_client(site.organizer), PAGE_URL + "upload/", **fields | {"name": "b"}
    )
    assert list(Run.objects.values_list("origin", flat=True)) == ["submitted", "baseline"]
    assert post_run(member_client, API_URL + "submissions/", origin="baseline").status_code == 400


def test_api_requires_team_only_for_member_of_several_teams(site, member_client):
    assert post_run(member_client, API_URL + "submissions/").json()["team"] == "owls"
    factories.make_member(factories.make_team(site.campaign, "larks"), site.member)
    assert list(post_run(member_client, API_URL + "submissions/").json()) == ["team"]
    assert post_run(member_client, API_URL + "submissions/", team="larks").json()["team"] == "larks"


def test_run_of_another_team_is_indistinguishable_from_missing_run(site, member_client):
    other_team_run = submit_and_validate(
        site, team=factories.make_team(site.campaign, "larks"), actor=None
    ).run
    bodies = [
        post_run(member_client, API_URL + "submissions/", replaces=pk).text.replace(str(pk), "N")
        for pk in (other_team_run.pk, 987654)
    ]
    assert bodies[0] == bodies[1]
    assert post_run(member_client, API_URL + "submissions/", replaces=10**30).status_code == 400
    assert member_client.get(API_URL + "runs/?team=larks").json()["count"] == 0


@pytest.mark.parametrize("base_url", [PAGE_URL, API_URL])
def test_run_downloads_as_original_and_as_trec_text(site, member_client, base_url):
    compressed = gzip.compress(b"1\tQ0\tb\t7\t1.5\tt\r\n1\tQ0\ta\t3\t2.5\tt\r\n")
    run = submit_and_validate(site, compressed, "r.gz", {"name": "my run"}).run
    url = f"{base_url}runs/{run.pk}/"
    assert member_client.get(url + "original/").getvalue() == compressed
    assert member_client.get(url + "trec/").text == "1 Q0 a 1 2.5 my_run\n1 Q0 b 2 1.5 my_run\n"


@pytest.mark.parametrize(("base_url", "action"), [(PAGE_URL, "priority"), (API_URL, "prioritize")])
def test_team_reorders_and_withdraws_runs(site, member_client, base_url, action):
    a, _b, c = (submit_and_validate(site, details={"name": name}).run for name in "abc")
    for priority in ("first", 9, 1):
        member_client.post(f"{base_url}runs/{c.pk}/{action}/", {"priority": priority})
    member_client.post(f"{base_url}runs/{a.pk}/withdraw/")
    assert get_active_run_names() == ["c", "b"]


def test_replacement_defaults_to_details_of_old_run(site, member_client):
    old_run = submit_and_validate(site, details=DETAILS).run
    assert DETAILS["description"] in member_client.get(f"{PAGE_URL}runs/{old_run.pk}/replace/").text
    post_run(member_client, API_URL + "submissions/", replaces=old_run.pk, topic_fields="T")
    new_run = Run.objects.active().get()
    assert new_run != old_run and new_run.get_details() == old_run.get_details() | {
        "topic_fields": "T"
    }


def test_extension_requires_time_zone(site):
    update_instance(site.task, deadline=factories.get_time_from_now(1))
    organizer = factories.create_client(site.organizer)
    fields = {"team": site.team.pk, "extended_to_0": "2090-05-01T23:59", "extended_to_1": "AoE"}
    organizer.post(PAGE_URL + "extensions/", fields)
    assert Entry.objects.get().extended_to == datetime(2090, 5, 2, 11, 59, tzinfo=UTC)
    for time, status in [("2091-01-01T00:00", 400), ("2091-01-01T00:00-12:00", 201)]:
        response = organizer.post(API_URL + "extensions/", {"team": "owls", "extended_to": time})
        assert response.status_code == status
    (entry,) = (
        factories.create_client(site.member)
        .get("/api/v1/campaigns/clef/entries/")
        .json()["results"]
    )
    assert entry["deadline"] == "2091-01-01T12:00:00Z"
    organizer.delete(f"{API_URL}extensions/{response.json()['id']}/")
    assert organizer.get(API_URL + "extensions/").json()["count"] == 0


def render_entries(site):
    context = {
        "entries": get_user_task_statuses(site.member, site.campaign),
        "campaign": site.campaign,
    }
    return " ".join(render_to_string("runs/submissions/entries.html", context).split())


def test_home_page_shows_quota_states_and_next_step(site):
    update_instance(site.task, quota=3, daily_quota=5)
    submit_and_validate(site)
    submit_and_validate(site, INVALID_RUN)
    submit_and_validate(site, team=factories.make_team(site.campaign), actor=None)
    for expected_text in ("2 of 3, 4 today", "1 accepted", "Rejected", "Upload a run"):
        assert expected_text in render_entries(site)
    update_instance(site.task, deadline=factories.get_time_from_now(-1))
    assert "Wait for the results" in render_entries(site) and "Upload" not in render_entries(site)


def test_list_query_count_is_independent_of_run_count(site, member_client):
    organizer = factories.create_client(site.organizer)

    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            render_entries(site)
            for url in (PAGE_URL + "runs/", API_URL + "runs/", API_URL + "submissions/"):
                assert member_client.get(url).status_code == organizer.get(url).status_code == 200
        return len(queries)

    submit_and_validate(site)
    upload_run(site)
    expected_count = count_queries()
    for number in range(3):
        task = factories.make_task(site.track, f"task{number}")
        submit_and_validate(site, task=task)
        submit_and_validate(site, team=factories.make_team(site.campaign), actor=None)
        submit_and_validate(site, replaces=submit_and_validate(site).run)
        upload_run(site, INVALID_RUN, task=task)
    assert count_queries() == expected_count


@pytest.mark.parametrize("with_qrels", [True, False])
def test_run_page_shows_trec_eval_command_only_with_released_qrels(site, member_client, with_qrels):
    submit_and_validate(site)
    freeze_qrels(site)
    QrelsVersion.objects.update(sources=[{"name": "llm", "kind": "model"}])
    release_tasks(site.task, with_qrels=with_qrels)
    page = member_client.get(Run.objects.get().get_absolute_url()).text
    assert "Model-labelled: llm" in page
    assert ("trec_eval -c" in page) == with_qrels
    assert ("have not released the qrels" in page) != with_qrels


def test_dry_run_receipt_asks_for_another_upload(site, member_client):
    receipt_url = submit_and_validate(site, dry_run=True).get_absolute_url()
    assert "Upload it again to submit it" in member_client.get(receipt_url).text


def test_collection_page_shows_track_of_each_task(site):
    client = factories.create_client(factories.make_user_with_role(site.campaign, "organizer"))
    page = client.get(site.task.collections.get().get_absolute_url()).text
    assert f"({site.task.track.title})" in page
