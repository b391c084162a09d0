"""A grade is due for review only if the topic text displayed to its assessor has changed."""

from importlib import import_module
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.apps import apps
from django.db import connection

from assessments.assignments.manual import create_assignment
from assessments.judgments.snapshot import load_snapshot
from assessments.models import Assignment, Judgment
from assessments.progress.dashboard import build_dashboard
from assessments.qrels.aggregation import count_outdated_grades, select_sources
from campaign.topics.revisions import advance_revision, save_revisions
from campaign.topics.workflow import save_topic_text
from tests.support import factories
from tests.support.judgments import get_or_create_pool_item, make_graded_track, make_judgment

API_ROOT = "/api/v1/campaigns/clef/"


@pytest.fixture
def topic(db):
    """Return an English topic with two translations and one graded document per assessor.

    Each document's id is the language of the topic text displayed to its assessor.
    """
    track = make_graded_track(topics=["1"])
    topic = track.topics.get()
    for language in ("de", "fr"):
        topic.texts.create(language=language, title=language)
    # The displayed text is in the assessor's language, else the documents', else the original.
    for document, language, assessor_languages in [
        ("fr", "es", ["fr"]),
        ("de", "de", []),
        ("en", "it", []),
    ]:
        get_or_create_pool_item(track, "1", document, language)
        assessor = factories.make_user_with_role(
            track.campaign, "assessor", languages=assessor_languages
        )
        send_grade(create_assignment(topic, language, assessor, actor=None), document)
    return topic


def send_grade(assignment, document, **fields):
    current_judgment = Judgment.objects.current().filter(item__document=document).first()
    judgment = {"assignment": assignment.pk, "document": document, "grade": 1, "key": str(uuid4())}
    judgment |= {"replaces": current_judgment and str(current_judgment.key), **fields}
    client = factories.create_client(assignment.assessor)
    response = client.post(API_ROOT + "my-judgments/", {"judgments": [judgment]}, format="json")
    assert response.json()["results"][0]["status"] == "saved"


def edit_text(topic, language):
    versions = {
        "version": topic.get_text(language).version,
        "original_version": topic.original.version,
    }
    save_topic_text(topic, language, {"title": str(uuid4())}, **versions, actor=None)


def get_due_documents(topic):
    """Return the documents that assessors must review, and check that every count agrees."""
    documents = set()
    for assignment in Assignment.objects.current():
        client, path = (
            factories.create_client(assignment.assessor),
            f"{API_ROOT}my-assignments/{assignment.pk}/",
        )
        items = client.get(path + "items/").json()["results"]
        due_documents = {item["document"] for item in items if item["is_due_for_review"]}
        assert client.get(path).json()["to_review"] == len(due_documents)
        documents |= due_documents
    track = topic.track
    assert build_dashboard(track, "test").topics[0].to_review == len(documents)
    outdated_counts = count_outdated_grades(
        load_snapshot(track, "test"), select_sources(track, "test")
    )
    assert outdated_counts == ({"1": len(documents)} if documents else {})
    return documents


def test_editing_translation_marks_only_grades_based_on_it(topic):
    assert get_due_documents(topic) == set()
    edit_text(topic, "de")
    assert get_due_documents(topic) == {"de"}
    send_grade(Assignment.objects.get(language="de"), "de")
    edit_text(topic, "fr")
    edit_text(topic, "fr")
    assert get_due_documents(topic) == {"fr"}


def test_editing_original_marks_every_grade(topic):
    edit_text(topic, "en")
    edit_text(topic, "de")
    assert get_due_documents(topic) == {"en", "de", "fr"}


def test_late_grade_is_marked_by_displayed_language_and_revision(topic):
    edit_text(topic, "fr")
    send_grade(Assignment.objects.get(language="de"), "de", topic_language="fr", topic_revision=1)
    send_grade(Assignment.objects.get(language="es"), "fr", topic_language="en", topic_revision=1)
    assert get_due_documents(topic) == {"de"}


def test_deleting_translation_marks_grades_based_on_it(topic):
    text = topic.get_text("de")
    advance_revision(topic, text)
    text.delete()
    save_revisions([topic])
    assert get_due_documents(topic) == {"de"}


def test_grade_overridden_by_adjudication_needs_no_review(topic):
    edit_text(topic, "de")
    make_judgment(get_or_create_pool_item(topic.track, "1", "de"), 0, "adjudicator")
    assert get_due_documents(topic) == set()


def test_migration_keeps_review_marks_and_fills_topic_language(topic):
    # As 0.1.0 stored it: one edit, after which one document was graded again.
    topic.track.topics.update(revision=2)
    Judgment.objects.update(topic_language="")
    Judgment.objects.exclude(item__document="en").update(topic_revision=2)
    migration = import_module("assessments.migrations.0003_topic_language_and_new_items")
    migration.fill_topic_languages(apps, SimpleNamespace(connection=connection))
    assert get_due_documents(topic) == {"en"}
    edit_text(topic, "fr")
    assert get_due_documents(topic) == {"en", "fr"}
