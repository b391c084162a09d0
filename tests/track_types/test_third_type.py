"""A track type added as one package and one registry entry supports the full evaluation loop."""

from contextlib import ExitStack
from unittest.mock import patch
from uuid import uuid4

import pytest
from django.urls import reverse

from assessments.assignments.manual import create_assignment
from assessments.judgments.save import save_judgment
from assessments.models import PoolItem
from assessments.pools.build import build_pool
from assessments.qrels.versions import request_qrels_freeze
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.topics.imports import import_topics
from campaign.tracks.updates import save_task, save_track
from poolhouse.exports.collection import export_test_collection
from poolhouse.track_types import registry
from runs.models import Run
from runs.submissions.upload import submit_run
from tests.support import factories

DOCUMENTS = "".join(f'{{"id": "D{number}", "text": "Sentence {number}"}}\n' for number in range(4))
TOPICS = "id\ttitle\n" + "".join(f"t{number}\tIs it subjective?\n" for number in range(4))
RUNS = {
    "better": "t0 D0 SUBJ\nt1 D1 OBJ\nt2 D2 OBJ\nt3 D3 OBJ\n",
    "worse": "t0 D0 OBJ\nt1 D1 SUBJ\nt3 D3 SUBJ\n",
}
CORRECT_ITEMS = {"D0 SUBJ", "D1 OBJ", "D2 OBJ", "D3 SUBJ"}


@pytest.fixture
def third_type(monkeypatch):
    packages = [*registry.TRACK_TYPE_PACKAGES, "tests.track_types.labels"]
    monkeypatch.setattr(registry, "TRACK_TYPE_PACKAGES", packages)
    with ExitStack() as stack:
        for name, value in vars(registry).items():
            if name.isupper() and isinstance(value, dict):
                stack.enter_context(patch.dict(value))
        registry.register_installed_track_types()
        yield


def get_page(client, url):
    response = client.get(url, follow=True)
    assert response.status_code == 200, url
    return response.content.decode(errors="replace")


def test_third_type_goes_from_track_creation_to_leaderboard(db, third_type):
    campaign = factories.make_campaign()
    organizer = factories.create_client(factories.make_user_with_role(campaign, "organizer"))
    form_url = reverse("track-new", args=[campaign.slug])
    assert "Tagging" in get_page(organizer, form_url)
    form = {"title": "Labels", "slug": "labels", "kind": "tagging", "pool_depth": 10}
    organizer.post(form_url, form | {"grades": "0 Not relevant\n1 Relevant"})
    track = campaign.tracks.get(kind="tagging")
    assert track.grade_scale == [(0, "Rejected"), (1, "Accepted")]
    track.topics_release_at = factories.get_time_from_now(-1)
    save_track(track, actor=None)
    collection = factories.make_collection(campaign)
    import_documents(collection, factories.make_uploaded_file("d.jsonl", DOCUMENTS), actor=None)
    run_pending_jobs()
    import_topics(track, factories.make_uploaded_file("t.tsv", TOPICS), language="en", actor=None)
    task = track.build_task(slug="subjectivity", title="Subjectivity", topic_languages=["en"])
    save_task(task, [collection], actor=None)

    team = factories.make_team(campaign)
    for name, text in RUNS.items():
        upload = factories.make_uploaded_file(f"{name}.txt", text)
        details = {"name": name, "topic_language": "en"}
        submit_run(task=task, team=team, upload=upload, details=details, actor=None, exempt=True)
    run_pending_jobs()
    build_pool(track, actor=None)
    run_pending_jobs()
    assert PoolItem.objects.count() == 7

    assessor = factories.make_user_with_role(campaign, "assessor", languages=["en"])
    assignments = [
        create_assignment(topic, "en", assessor, actor=None) for topic in track.topics.all()
    ]
    judging_url = reverse("judging", args=[campaign.slug, assignments[0].pk])
    assert "Label {number} of {total}" in get_page(factories.create_client(assessor), judging_url)
    for item in PoolItem.objects.all():
        grade = int(item.name in CORRECT_ITEMS)
        save_judgment(assessor=assessor, item=item, grade=grade, key=uuid4())
    request_qrels_freeze(track, actor=None)
    run_pending_jobs()

    rows = organizer.get(reverse("api:leaderboard", args=task.url_args)).json()["rows"]
    assert [(row["run"], row["scores"]["accuracy"]) for row in rows] == [
        ("better", 0.75),
        ("worse", 0.25),
    ]
    task_url = task.get_absolute_url()
    leaderboard = get_page(organizer, task_url)
    assert "4 labelled items." in leaderboard
    assert "Baselines" not in leaderboard
    for path in ["plots/", "compare/", "significance/", "table.csv", "table.tex"]:
        get_page(organizer, task_url + path)
    for name in ["runs", "upload", "provisional", "task-settings", "task-qrels"]:
        get_page(organizer, reverse(name, args=task.url_args))
    for name in ["track", "topics", "pool", "assignments", "progress", "quality", "qrels"]:
        get_page(organizer, reverse(name, args=track.url_args))
    get_page(organizer, Run.objects.get(name="better").get_absolute_url())
    assert organizer.get(task_url + "reports/").status_code == 404
    assert organizer.get(reverse("answers", args=track.url_args)).status_code == 404

    files = dict(export_test_collection(campaign))
    assert files["results/better.txt"] == "accuracy 0.75\n"
