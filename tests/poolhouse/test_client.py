"""`poolhouse.client`, against a live server and mock transports."""

import json
import subprocess
import sys
import uuid

import httpx2
import pandas as pd
import pytest

from campaign.jobs import run_pending_jobs
from poolhouse import client as client_package
from poolhouse.client import Client
from poolhouse.client.run_files import serialize_run
from runs.models import Run, Submission
from tests.support import classification, factories
from tests.support.leaderboards import add_run
from tests.support.requirements import build_environment
from tests.support.submissions import (
    VALID_RUN,
    create_api_token,
    freeze_qrels,
    make_submission_fixture,
    release_to_participants,
    run_worker_thread,
    update_instance,
)

SUBMISSIONS_URL = "/api/v1/campaigns/clef/tasks/mono/submissions/"
# AP is 1/2 on topic 1, where a is second, and 1 on topic 2.
FRAME = pd.DataFrame({"qid": ["1", "1", "2"], "docno": ["a", "b", "c"], "score": [1.0, 2.0, 3.0]})


@pytest.fixture(autouse=True)
def disable_retry_delay(monkeypatch):
    monkeypatch.setattr("poolhouse.client.connection.INITIAL_RETRY_SECONDS", 0)


@pytest.fixture
def site(transactional_db, live_server):
    site = make_submission_fixture(quota=1, measures=["AP", "P@1", "gm_map"])
    with Client(live_server.url, token=create_api_token(site.member)) as site.client:
        site.remote_task = site.client.get_task("clef/mono")
        yield site


def intercept_requests(monkeypatch, handle_request):
    """Replace the transport by `handle_request(request, send)`, and return the request list."""
    requests, send_request = [], httpx2.HTTPTransport.handle_request

    def record_request(transport, request):
        requests.append(request)
        return handle_request(request, lambda: send_request(transport, request))

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", record_request)
    return requests


def test_topics_submission_scores_and_leaderboard(site):
    task = site.remote_task
    topics = task.get_topics()
    assert topics[["qid", "query"]].values.tolist() == [["1", "Topic 1"], ["2", "Topic 2"]]
    with run_worker_thread():
        with pytest.raises(client_package.RunRejectedError, match="topic 9 is not one of"):
            task.submit_run(FRAME.replace({"qid": {"2": "9"}}), name="wrong")
        with pytest.warns(client_package.RunWarning, match="topic 2 is missing"):
            task.submit_run(FRAME.head(2), name="bm25")
        with pytest.raises(client_package.RequestRefusedError, match="quota"):
            task.submit_run(FRAME, name="second")
        submission = task.submit_run(FRAME, replace="bm25", topic_fields="T")
    assert submission.run_id == Run.objects.active().get(name="bm25", topic_fields="T").pk
    assert task.get_submission("wrong").report.errors[0].kind == "unknown topic"
    add_run(site.task, "rival", {"1": "a", "2": "c"})
    freeze_qrels(site)
    for get_results in (task.get_scores, task.get_leaderboard):
        with pytest.raises(client_package.ScoresUnavailableError, match="not been released"):
            get_results()
    update_instance(site.task, deadline=factories.get_time_from_now(-1))
    release_to_participants(site)
    run_pending_jobs()
    columns = ["rank", "name", "AP", "P@1"]
    expected_rows = [[1, "rival", 1, 1], [2, "bm25", 0.75, 0.5]]
    assert task.get_leaderboard()[columns].values.tolist() == expected_rows
    assert task.get_scores()[columns].values.tolist() == expected_rows[1:]
    topic_scores = task.get_scores(per_topic=True)
    assert set(topic_scores["measure"]) == {"AP", "P@1"}
    topic_scores = topic_scores.query("measure == 'AP'")
    assert dict(topic_scores[["qid", "value"]].values) == {"1": 0.5, "2": 1}
    with pytest.raises(client_package.NotFoundError, match="no release 7"):
        task.get_scores(release=7)


@pytest.mark.parametrize("is_lookup_early", [False, True])
def test_lost_response_uses_one_slot(site, monkeypatch, is_lookup_early):
    def lose_first_response(request, send):
        if is_lookup_early and "idempotency_key" in request.url.params:
            return httpx2.Response(200, json={"results": []})
        response = send()
        if len(requests) == 1:
            response.close()
            raise httpx2.ReadError("connection reset")
        return response

    requests = intercept_requests(monkeypatch, lose_first_response)
    assert site.remote_task.upload_run(FRAME).id == Submission.objects.get().pk
    assert [request.method for request in requests].count("POST") == 1 + is_lookup_early


def test_upload_that_never_arrived_is_sent_again_whole(site, monkeypatch):
    def fail_first_request(request, send):
        if len(requests) > 1:
            return send()
        request.read()
        return httpx2.Response(503)

    requests = intercept_requests(monkeypatch, fail_first_request)
    site.remote_task.upload_run(VALID_RUN.encode())
    assert Submission.objects.get().size == len(VALID_RUN)


def test_idempotency_key_identifies_one_upload_even_after_the_deadline(db):
    site, key = make_submission_fixture(), str(uuid.uuid4())

    def post_run(text=VALID_RUN, key=key, user=site.member):
        data = {"file": factories.make_uploaded_file("run.txt", text)}
        headers = {"Idempotency-Key": key}
        return factories.create_client(user).post(SUBMISSIONS_URL, data, headers=headers)

    submission_id = post_run().json()["id"]
    assert post_run().json()["id"] == submission_id
    assert "another upload" in post_run("1 Q0 a 1 1 other\n").text
    rival = factories.make_member(factories.make_team(site.campaign, "larks"))
    assert "another upload" in post_run(user=rival).text
    assert "must be a UUID" in post_run(key="1").text
    update_instance(site.task, deadline=factories.get_time_from_now(-1))
    assert post_run().json()["id"] == submission_id
    assert Submission.objects.count() == 1


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_redirect_is_not_followed(monkeypatch, status):
    headers = {"Location": "https://other.invalid/"}
    requests = intercept_requests(monkeypatch, lambda *_: httpx2.Response(status, headers=headers))
    with pytest.raises(client_package.RequestRefusedError, match="redirects to https://other"):
        Client("https://site.invalid", token="secret").get_task("clef/mono")
    assert [request.url.host for request in requests] == ["site.invalid"]


def test_retries_honour_retry_after_and_end(monkeypatch):
    delays, headers = [], {"Retry-After": "7"}
    monkeypatch.setattr("poolhouse.client.connection.time.sleep", delays.append)
    requests = intercept_requests(monkeypatch, lambda *_: httpx2.Response(429, headers=headers))
    with pytest.raises(client_package.SiteUnavailableError, match="429"):
        Client("https://site.invalid", token="secret", retry_count=2).get_task("clef/mono")
    assert (len(requests), delays) == (3, [7, 7])


def test_labels_and_generated_answers_are_submitted_as_frames(site):
    label_site = classification.make_label_site(site.campaign, team=site.team)
    classification.import_item_text(
        label_site, classification.format_item_file(classification.GOLD)
    )
    release_time = site.track.topics_release_at
    rag_track = factories.make_track(
        site.campaign, slug="rag", kind="rag", topics_release_at=release_time
    )
    factories.make_task(rag_track, slug="answers")
    labels = pd.DataFrame(classification.GOLD.items(), columns=["id", "label"])
    sentences = [{"text": "Owls hunt at night.", "citations": ["a"]}]
    answers = pd.DataFrame({"qid": ["1", "2"], "answer": [sentences] * 2})
    with run_worker_thread():
        for task, frame in ((label_site.task.slug, labels), ("answers", answers)):
            assert site.client.get_task(f"clef/{task}").submit_run(frame, name="x").run_id


def test_dict_of_labels_is_serialized_as_json_lines():
    _file_name, content = serialize_run({"a": {"dog", "cat"}}, "tag")
    assert json.loads(content) == {"id": "a", "label": ["cat", "dog"]}


def test_import_loads_no_large_library():
    names = {"django", "polars", "pandas", "numpy", "httpx2"}
    code = f"import sys, poolhouse.client; assert not {names} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], env=build_environment(), check=True)
