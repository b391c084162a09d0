"""Importing the wrong file as topics: rejection if detectable, bulk deletion otherwise."""

import pytest
from django.core.exceptions import ValidationError

from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.topics.imports import import_topics
from tests.support import factories
from tests.support.judgments import (
    get_or_create_pool_item,
    get_track_url,
    make_graded_track,
    make_judgment,
)

pytestmark = pytest.mark.django_db


def test_document_file_is_rejected_as_topics():
    track, documents = make_graded_track(), "d1\tA restricted article\n"
    import_documents(
        track.get_collections().get(),
        factories.make_uploaded_file("news.tsv", documents),
        actor=None,
    )
    run_pending_jobs()
    with pytest.raises(ValidationError, match="holds the documents of “news”"):
        import_topics(
            track, factories.make_uploaded_file("topics.tsv", documents), language="en", actor=None
        )


@pytest.mark.parametrize("name", ["topics-delete", "api:topic-delete"])
def test_bulk_deletion_requires_count_of_topics_and_judgments(name):
    track = make_graded_track(topics=("1", "x1", "x2"))
    factories.make_track(track.campaign, "other", topics=("x1",))
    make_judgment(get_or_create_pool_item(track, "x1", "a"), 1)
    organizer = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))

    def delete_and_list_remaining(query, confirm):
        organizer.post(get_track_url(name, track) + query, {"confirm": confirm})
        return list(track.topics.values_list("identifier", flat=True))

    assert (
        delete_and_list_remaining("?search=x", 2)
        == delete_and_list_remaining("?split=tset", 4)
        == ["1", "x1", "x2"]
    )
    assert delete_and_list_remaining("?search=x", 3) == ["1"]
    assert track.campaign.tracks.get(slug="other").topics.count() == 1


def test_extra_column_is_reported_and_removable_by_next_upload():
    track = make_graded_track(topics=())

    def import_and_get_report(text, **options):
        file = factories.make_uploaded_file("topics.tsv", text)
        return import_topics(track, file, language="en", **options, actor=None).lines()

    assert "fields: notes" in "".join(
        import_and_get_report("id\ttitle\tnotes\n1\tOtters\tsee d7\n")
    )
    assert "fields: notes" in "".join(import_and_get_report("id\ttitle\n1\tOtters\n"))
    assert not list(import_and_get_report("id\ttitle\n1\tOtters\n", remove_missing_fields=True))
    assert track.topics.get().texts.get().extra == {}
