"""Writing, editing and importing nuggets, through the pages and the API."""

import json

from django.urls import reverse

from assessments.models import Assignment, Judgment, PoolItem
from campaign.deletion.plans import plan_deletion
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from poolhouse.track_types.rag.models import NuggetBrief, StoredNugget
from poolhouse.track_types.rag.nugget_edits import delete_nugget, edit_nugget
from tests.support import factories
from tests.support.nuggets import CLIMB_NUGGET, HEIGHT_NUGGET, freeze_version, judge_open_items


def get_texts(**filters):
    return list(StoredNugget.objects.filter(**filters).values_list("text", flat=True))


def make_nugget_file(**texts_by_topic):
    lines = [
        {"qid": name[1:], "nuggets": [{"text": text, "importance": "okay"} for text in texts]}
        for name, texts in texts_by_topic.items()
    ]
    return factories.make_uploaded_file("n.jsonl", "\n".join(map(json.dumps, lines)))


def test_rewording_asks_before_it_keeps_or_discards_judgments(site):
    judge_open_items(site)
    client = factories.create_client(site.assessor)
    url = f"{site.api}nuggets/{StoredNugget.objects.get(text=HEIGHT_NUGGET).pk}/"
    assert client.patch(url, {"importance": "okay"}).status_code == 200
    for body in ({"text": "Tall"}, {"text": "Tall", "confirm": 1}):
        assert "Judgments so far: 2" in client.patch(url, body).text
    assert client.patch(url, {"text": "1909 m", "keep_judgments": True}).status_code == 200
    assert judge_open_items(site) == 0
    # The first wording is a new nugget, although the corrected one has its key.
    body = {"topic": "1", "text": HEIGHT_NUGGET, "importance": "vital"}
    assert client.post(f"{site.api}nuggets/", body).status_code == 201
    assert judge_open_items(site) == 2
    Assignment.objects.update(done_at=factories.get_time_from_now(0))
    assert client.patch(url, {"text": "Tall", "confirm": 2}).status_code == 200
    assert Judgment.objects.count() == 7 and Assignment.objects.get().done_at is None
    assert judge_open_items(site) == 2


def test_editor_confirms_deletion_and_refuses_a_stale_edit(site):
    judge_open_items(site)
    client = factories.create_client(site.assessor)
    url = reverse("topic-nuggets", args=site.topic.url_args)
    form = {"nugget": StoredNugget.objects.get(text=CLIMB_NUGGET).pk, "old_text": CLIMB_NUGGET}
    stale_form = form | {"action": "edit", "old_text": "Earlier", "text": "Mine"}
    assert "just changed" in client.post(url, stale_form).text
    repeated_form = {"action": "add", "text": f" {CLIMB_NUGGET} ", "importance": "okay"}
    assert "already has" in client.post(url, repeated_form).text
    assert "Judgments so far: 2" in client.post(url, form | {"action": "delete"}).text
    assert get_texts() == [HEIGHT_NUGGET, CLIMB_NUGGET]
    assert client.post(url, form | {"action": "delete", "confirm": 2}).status_code == 302
    assert get_texts() == [HEIGHT_NUGGET]
    assert PoolItem.objects.count() == Judgment.objects.count() == 5


def test_import_lists_its_losses_and_keeps_other_judgments(site):
    judge_open_items(site)
    client, url = factories.create_client(site.assessor), f"{site.api}nuggets/import/"

    def upload(**fields):
        file = make_nugget_file(t1=[HEIGHT_NUGGET, "Windy"], t2=["Not assigned"])
        return client.post(url, {"file": file, **fields}, format="multipart")

    refusal = upload()
    assert refusal.status_code == 409 and refusal.json()["discarded_judgments"] == 2
    assert [change["new"] for change in refusal.json()["changes"]] == [
        {"text": HEIGHT_NUGGET, "importance": "okay"},
        None,
    ]
    assert get_texts() == [HEIGHT_NUGGET, CLIMB_NUGGET]
    assert "topic 2" in upload(confirm=refusal.json()["token"]).json()["warnings"][0]
    assert get_texts() == [HEIGHT_NUGGET, "Windy"] and judge_open_items(site) == 2
    assert upload().json()["added_count"] == 0


def test_writers_are_spread_and_exclude_models_and_team_members(site):
    campaign, organizer = site.track.campaign, factories.create_client(site.organizer)
    first, second = (factories.make_user_with_role(campaign, "assessor") for _ in range(2))
    model = factories.make_user_with_role(campaign, "assessor", is_model=True)
    member = factories.make_member(site.team, factories.make_user_with_role(campaign, "assessor"))
    url = f"{site.api}nuggets/writers/"
    for user in (model, member):
        assert "cannot write" in organizer.post(url, {"writers": [user.email]}, format="json").text
    organizer.post(url, {"writers": [first.email, second.email]}, format="json")
    assert list(NuggetBrief.objects.values_list("writer", flat=True)) == [first.pk, second.pk]
    client = factories.create_client(second)
    assert reverse("my-nuggets", args=site.track.url_args) in client.get("/").text
    topics = client.get(f"{site.api}nugget-topics/").json()["results"]
    assert [topic["identifier"] for topic in topics] == ["2"]
    assert client.get(reverse("topic-nuggets", args=site.topic.url_args)).status_code == 404


def test_editor_shows_relevant_documents_in_place_of_cited_ones(site):
    long_document = json.dumps({"id": "V-3", "text": "Wind blows. " * 1000 + "LAST"})
    file = factories.make_uploaded_file("more.jsonl", long_document)
    import_documents(site.task.collections.get(), file, actor=None)
    run_pending_jobs()
    client = factories.create_client(site.assessor)
    url = reverse("topic-nuggets", args=site.topic.url_args)
    assert [display.id for display in client.get(url).context["displays"]] == ["V-2", "V-1"]
    qrels = factories.make_uploaded_file("q.txt", "1 0 V-1 1\n1 0 V-2 0\n1 0 V-3 2\n1 0 X 2\n")
    factories.create_client(site.organizer).post(
        reverse("nuggets-documents", args=site.track.url_args), {"file": qrels}, format="multipart"
    )
    displays = client.get(url).context["displays"]
    assert [display.id for display in displays] == ["V-3", "V-1"]
    assert "LAST" in client.get(displays[0].more).text
    assert client.get(displays[0].more.replace("V-3", "V-2")).status_code == 404


def test_only_overseers_are_told_of_missing_and_changed_nuggets(site):
    judge_open_items(site)
    freeze_version(site)

    def get_notices(user):
        text = factories.create_client(user).get(site.track.get_absolute_url()).text
        return ["no accepted nugget" in text, "Nuggets have changed" in text]

    assert get_notices(site.organizer) == [False, False]
    height, climb = StoredNugget.objects.all()
    edit_nugget(height, importance="okay", actor=None)
    assert get_notices(site.organizer) == [False, True]
    for nugget in (height, climb):
        delete_nugget(nugget, confirm=2, actor=None)
    assert get_notices(site.organizer) == [True, True]
    assert get_notices(factories.make_member(site.team)) == [False, False]


def test_deleting_a_topic_lists_its_nuggets(site):
    assert "nuggets" in str(vars(plan_deletion(site.topic)))
