"""Uploads that overwrite topics, deleting one language, and moving a judged topic."""

import sqlite3

import pytest
from django.db import connection
from django.urls import reverse

from assessments.models import Judgment
from campaign.models import AnswerKey, Topic, TopicText, Track
from campaign.topics.workflow import save_topic_text
from campaign.tracks.updates import save_track
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    get_track_url,
    import_test_judgments,
    make_graded_track,
    make_judgment,
    read_version_grades,
)

pytestmark = pytest.mark.django_db

TOPICS = "id\ttitle\tdescription\tnarrative\tsource\n1\tCats\tD1\tN1\tweb\n2\tDogs\tD2\tN2\tweb\n"


@pytest.fixture
def track():
    return make_graded_track(topics=())


@pytest.fixture
def organizer(track):
    return factories.make_user_with_role(track.campaign, "organizer", factories.make_user("Ann"))


@pytest.fixture
def client(organizer):
    return factories.create_client(organizer)


@pytest.fixture
def upload(client, track):
    def post_file(content, url_name="api:topic-import", track=track, **options):
        fields = {
            "file": factories.make_uploaded_file("t.tsv", content),
            "language": "en",
            "split": "test",
        }
        return client.post(reverse(url_name, args=track.url_args), fields | options)

    return post_file


def get_titles():
    texts = TopicText.objects.values_list("topic__identifier", "language", "title")
    return {f"{topic} {language}": title for topic, language, title in texts}


def edit_text(identifier, language, actor, is_final=True, **wording):
    topic = Topic.objects.get(identifier=identifier)
    text = topic.get_text(language)
    versions = {"version": text.version if text else 0, "original_version": topic.original.version}
    save_topic_text(topic, language, wording, **versions, is_final=is_final, actor=actor)


def test_fields_that_a_file_lacks_are_kept_and_missing_topics_are_named(upload):
    upload(TOPICS)
    response = upload("1\tCats\n3\tBirds\n")
    assert response.status_code == 200
    assert response.json()["change_set"]["missing_topics"] == ["2"]
    text = TopicText.objects.get(topic__identifier="1")
    assert (text.description, text.narrative, text.extra) == ("D1", "N1", {"source": "web"})
    assert text.topic.revision == 1


def test_filling_an_empty_field_needs_no_confirmation(upload):
    upload("1\tCats\n")
    assert upload(TOPICS).status_code == 200
    assert TopicText.objects.get(topic__identifier="1").narrative == "N1"


def test_an_overwrite_is_previewed_and_applied_only_with_its_token(upload, organizer):
    upload(TOPICS)
    edit_text("1", "en", organizer, title="Wild cats")
    edit_text("1", "de", organizer, title="Katzen")
    titles, content = get_titles(), "1\tCats\n2\tHounds\n3\tBirds\n"
    response = upload(content)
    change_set = response.json()["change_set"]
    assert (response.status_code, get_titles()) == (400, titles)
    assert [tuple(change.values()) for change in change_set["changes"]] == [
        ("1", "en", "title", "Wild cats", "Cats", "Ann"),
        ("2", "en", "title", "Dogs", "Hounds", None),
    ]
    assert (change_set["added_topics"], change_set["stale_translations"]) == (["3"], [["1", "de"]])
    assert upload(content, confirm=change_set["confirm"]).json()["changed_texts"] == 2
    assert get_titles() == {"1 en": "Cats", "2 en": "Hounds", "3 en": "Birds", "1 de": "Katzen"}


def test_a_token_does_not_apply_to_another_file_or_to_a_later_edit(upload, organizer):
    upload(TOPICS)
    token = upload("1\tCats\n2\tHounds\n").json()["change_set"]["confirm"]
    assert upload("1\tCats\n2\tWolves\n", confirm=token).status_code == 400
    edit_text("1", "en", organizer, title="Wild cats")
    assert "changed after the preview" in upload("1\tCats\n2\tHounds\n", confirm=token).text
    assert get_titles() == {"1 en": "Wild cats", "2 en": "Dogs"}


def test_a_dry_run_stores_nothing(upload):
    assert upload(TOPICS, dry_run=True).json()["new_topics"] == 2
    assert not Topic.objects.exists()


def test_refilling_a_cleared_field_or_publishing_a_draft_needs_confirmation(upload, organizer):
    upload(TOPICS)
    edit_text("1", "en", organizer, narrative="")
    assert upload(TOPICS).json()["change_set"]["changes"][0]["edited_by"] == "Ann"
    edit_text("2", "de", organizer, is_final=False, title="Hunde")
    response = upload("id\ttitle\tdescription\n2\tHunde\tMehr\n", language="de")
    assert response.status_code == 400
    assert response.json()["change_set"]["changes"][-1]["field"] == "state"


def test_removing_missing_fields_is_previewed(upload):
    upload(TOPICS)
    changes = upload("1\tCats\n", remove_missing_fields=True).json()["change_set"]["changes"]
    assert [(change["old"], change["new"]) for change in changes] == [
        ("D1", None),
        ("N1", None),
        ("web", None),
    ]


def test_the_page_previews_escaped_text_and_then_applies_it(upload):
    upload(TOPICS)
    content = '{"id": "1", "title": "<b>Lions</b>"}'
    response = upload(content, "topics-upload")
    assert "&lt;b&gt;Lions" in response.text and "Not in the file" in response.text
    assert get_titles()["1 en"] == "Cats"
    upload(content, "topics-upload", confirm=response.context["form"].preview["token"])
    assert get_titles()["1 en"] == "<b>Lions</b>"


@pytest.fixture
def qa_track(track, upload):
    qa_track = save_track(
        Track(campaign=track.campaign, slug="qa", title="QA", kind="qa"), actor=None
    )
    upload("id\ttype\tquestion\tanswer\n1\tF\tWhich river?\tNile\n", track=qa_track)
    return qa_track


def test_a_question_file_previews_types_and_answers(upload, client, qa_track):
    url = reverse("api:answers-detail", args=Topic.objects.get().url_args)
    edit = {"question_type": "D", "keys": [{"language": "en", "answers": ["Amazon"]}]}
    client.patch(url, edit, format="json")
    content = "id\ttype\tquestion\tanswer\n1\tF\tWhich river?\tNile\n"
    change_set = upload(content, track=qa_track).json()["change_set"]
    assert [tuple(change.values())[2:] for change in change_set["changes"]] == [
        ("type", "D", "F", "Ann"),
        ("answers", ["Amazon"], ["Nile"], "Ann"),
    ]
    assert AnswerKey.objects.get().answers == ["Amazon"]
    upload(content, track=qa_track, confirm=change_set["confirm"])
    assert (AnswerKey.objects.get().answers, Topic.objects.get().question_type) == (["Nile"], "F")


def test_answer_file_adds_immediately_and_overwrites_after_preview(upload, qa_track):
    def upload_answers(answers, url_name="api:answers-import", **options):
        return upload(f"question\tanswer\n1\t{answers}\n", url_name, qa_track, **options)

    assert upload_answers("Nile | the Nile").status_code == 200
    token = upload_answers("NIL").json()["change_set"]["confirm"]
    assert "the Nile" in upload_answers("NIL", "answers-import").text
    assert AnswerKey.objects.get().answers == ["Nile", "the Nile"]
    upload_answers("NIL", "answers-import", confirm=token)
    assert AnswerKey.objects.get().has_none


def test_a_preview_never_shows_known_answers_to_a_competing_coordinator(qa_track):
    coordinator = factories.make_user_with_role(qa_track.campaign, "coordinator", track=qa_track)
    factories.make_member(factories.make_team(qa_track.campaign), coordinator)
    file = factories.make_uploaded_file("q.tsv", "id\tquestion\tanswer\n1\tWhich river?\tRhine\n")
    url = reverse("api:topic-import", args=qa_track.url_args)
    response = factories.create_client(coordinator).post(url, {"file": file, "language": "en"})
    assert response.status_code in (400, 404) and "Nile" not in response.text


def delete_texts(client, track, query="", **selection):
    """Request the deletion plan, confirm it and return it."""
    url = reverse("api:topic-texts-delete", args=track.url_args) + query
    titles, plan = get_titles(), client.post(url, selection).json()
    assert get_titles() == titles
    assert client.post(url, selection | {"confirm": plan["confirm"]}).status_code == 200
    return plan


def test_deleting_a_language_keeps_other_languages_and_judgments(upload, client, track):
    upload(TOPICS)
    upload("1\tKatzen\n2\tHunde\n3\tVögel\n", language="de")
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    plan = delete_texts(client, track, language="German")
    assert (plan["topics"], plan["kept_topics"]) == (["1", "2"], ["3"])
    assert get_titles() == {"1 en": "Cats", "2 en": "Dogs", "3 de": "Vögel"}
    assert Judgment.objects.count() == 1


def test_deleting_the_texts_of_one_upload_or_one_topic(upload, client, track):
    upload(TOPICS)
    upload("1\tKatzen\n", language="de")
    upload_id = upload("1\tKatzen\n2\tChiens\n", language="de").json()["upload"]
    delete_texts(client, track, language="de", upload=upload_id)
    assert get_titles() == {"1 en": "Cats", "2 en": "Dogs", "1 de": "Katzen"}
    plan = delete_texts(client, track, "?identifier=1", language="en")
    assert (plan["new_originals"], plan["tasks"]) == ({"1": "de"}, ["mono"])
    assert Topic.objects.get(identifier="1").original.title == "Katzen"
    url = reverse("api:topic-texts-delete", args=track.url_args)
    assert "only text" in client.post(url, {"language": "de"}).text


def test_a_text_edited_after_the_deletion_page_was_shown_is_kept(upload, client, track, organizer):
    upload(TOPICS)
    upload("1\tKatzen\n", language="de")
    url = reverse("topic-texts-delete", args=track.url_args) + "?language=de"
    token = client.get(url).context["deletion"].token
    edit_text("1", "de", organizer, title="Wildkatzen")
    response = client.post(url, {"confirm": token})
    assert "changed after the preview" in response.text and "1 de" in get_titles()
    client.post(url, {"confirm": response.context["deletion"].token})
    assert "1 de" not in get_titles()


def test_moving_a_judged_topic_is_confirmed_and_loses_no_judgment(upload, client, track):
    upload(TOPICS)
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    import_test_judgments(track, "1 0 b 2\n2 0 b 1\n")
    topic = Topic.objects.get(identifier="1")
    url = reverse("api:topic-detail", args=topic.url_args)
    assert "imported judgments (1)" in client.patch(url, {"split": "training"}).text
    page = client.post(reverse("topic-move", args=topic.url_args), {"split": "training"})
    assert "by assessors (1)" in page.text
    assert not Topic.objects.filter(split="training").exists()
    assert client.patch(url, {"split": "training", "confirm": 2}).status_code == 200
    assert client.patch(url, {"split": "test", "confirm": 1}).status_code == 200
    assert read_version_grades(create_qrels_version(track)) == {
        ("1", "a"): 1,
        ("1", "b"): 2,
        ("2", "b"): 1,
    }


def test_a_competing_coordinator_cannot_move_a_judged_topic(upload, track):
    upload(TOPICS)
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    coordinator = factories.make_user_with_role(track.campaign, "coordinator", track=track)
    factories.make_member(factories.make_team(track.campaign), coordinator)
    topic, move = Topic.objects.get(identifier="1"), {"split": "training", "confirm": 1}
    factories.create_client(coordinator).patch(
        reverse("api:topic-detail", args=topic.url_args), move
    )
    factories.create_client(coordinator).post(reverse("topic-move", args=topic.url_args), move)
    assert not Topic.objects.filter(split="training").exists()


@pytest.fixture
def variable_limit():
    """Lower SQLite's limit, so that a few hundred topics exceed it as 33,000 exceed the default."""
    limit, category = 300, sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER
    if connection.vendor != "sqlite":
        yield limit
        return
    connection.ensure_connection()
    previous_limit = connection.connection.setlimit(category, limit)
    yield limit
    connection.connection.setlimit(category, previous_limit)


def test_more_topics_than_sql_variables(upload, client, track, variable_limit):
    topic_count = variable_limit + 50

    def make_content(title):
        return "".join(f"{number}\t{title}\n" for number in range(1, topic_count + 1))

    assert upload(make_content("Old")).json()["new_topics"] == topic_count
    upload(make_content("Alt"), language="de")
    token = upload(make_content("New")).json()["change_set"]["confirm"]
    assert upload(make_content("New"), confirm=token).json()["changed_texts"] == topic_count
    track.tasks.update(only_topics=list(Topic.objects.values_list("identifier", flat=True)))
    assert client.get(get_track_url("topics", track), {"search": "new"}).status_code == 200
    assert client.get(get_track_url("api:topic-list", track)).json()["count"] == topic_count
    query = {"language": "en", "format": "jsonl", "task": "mono"}
    download = client.get(get_track_url("api:topics-download", track), query)
    assert len(download.text.splitlines()) == topic_count
    assert len(delete_texts(client, track, language="en")["topics"]) == topic_count
    track.tasks.update(only_topics=[])
    client.post(get_track_url("api:topic-delete", track), {"confirm": topic_count})
    assert not Topic.objects.exists()
