"""Importing, freezing, downloading and comparing, in the pages and in the API."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from campaign.jobs import run_pending_jobs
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


@pytest.fixture
def track():
    return make_graded_track()


@pytest.fixture
def organizer(track):
    return factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))


def test_file_is_imported_frozen_and_downloaded_in_pages(track, organizer):
    form = {
        "file": factories.make_uploaded_file("q.txt", "1 0 a 2\n7 0 a 1\n"),
        "name": "NIST",
        "kind": "people",
    }
    response = organizer.post(get_track_url("judgment-import", track), form, follow=True)
    assert "topic 7 is not among" in response.text
    organizer.post(get_track_url("qrels-freeze", track), {"sources": ["NIST"], "rule": "lowest"})
    run_pending_jobs()
    assert "Lowest grade" in organizer.get(get_track_url("qrels", track)).text
    download = organizer.get(get_track_url("qrels-download", track, 1))
    assert download.text == "1 0 a 2\n"
    assert download["Content-Disposition"] == 'attachment; filename="adhoc-qrels-v1.txt"'


@pytest.mark.parametrize("name", ["judgment-import", "api:judgment-source-list"])
def test_rejected_file_is_reported_with_line_number(track, organizer, name):
    form = {
        "file": factories.make_uploaded_file("q.txt", "1 0 a 2\n1 0 b 7\n"),
        "name": "NIST",
        "kind": "people",
    }
    assert "q.txt:2" in organizer.post(get_track_url(name, track), form).text


def test_every_export_of_model_labels_is_marked_model_labelled(track, organizer):
    def post_source():
        form = {
            "file": factories.make_uploaded_file("q.txt", "1 0 a 2\n"),
            "name": "labeller",
            "kind": "model",
        }
        return organizer.post(get_track_url("api:judgment-source-list", track), form)

    first_response, repeated_response = post_source(), post_source()
    assert (first_response.status_code, repeated_response.status_code) == (201, 200)
    versions_url = get_track_url("api:qrels-version-list", track)
    assert organizer.post(versions_url, {}, format="json").status_code == 400
    assert organizer.post(versions_url, {"sources": ["labeller"]}, format="json").status_code == 202
    run_pending_jobs()
    assert organizer.get(versions_url).data["results"][0]["model_sources"] == ["labeller"]
    for url in [
        get_track_url("qrels-download", track, 1),
        get_track_url("api:qrels-version-download", track, 1),
        get_track_url("judgment-source-download", track, first_response.data["id"]),
        get_track_url("api:judgment-source-download", track, first_response.data["id"]),
        reverse("task-qrels", args=track.tasks.get().url_args),
    ]:
        download = organizer.get(url)
        assert download.text == "1 0 a 2\n"
        assert download["Content-Disposition"].endswith('-model-labelled.txt"')
    for url in [get_track_url("qrels", track), get_track_url("qrels-version", track, 1)]:
        assert "Model-labelled" in organizer.get(url).text


def test_unfinished_topics_are_listed_for_selected_sources(track, organizer):
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    for document in "bc":
        get_or_create_pool_item(track, "2", document, "de")
    import_test_judgments(track, "2 0 b 1\n2 0 c 0\n", "labeller", kind="model")
    page_url, api_url = (
        get_track_url("qrels-freeze", track),
        get_track_url("api:unfinished-topics", track),
    )
    assert organizer.get(page_url).context["unfinished"] == [("2", [("German", 2)])]
    assert organizer.get(api_url).data["results"] == [{"topic": "2", "language": "de", "items": 2}]
    query = {"sources": ["assessors", "labeller"], "ticked": 1}
    assert organizer.get(page_url, query).context["unfinished"] == []
    assert organizer.get(api_url, query).data["results"] == []


def test_page_reports_grade_changes_since_latest_version(track, organizer):
    def get_changes():
        return organizer.get(get_track_url("qrels", track)).context["changes"]

    item, assessor = get_or_create_pool_item(track, "1", "a"), factories.make_user()
    make_judgment(item, 1, assessor=assessor)
    create_qrels_version(track)
    make_judgment(item, 1, assessor=assessor, comment="The grade stays.")
    import_test_judgments(track, "1 0 m 1\n", "labeller", kind="model")
    assert get_changes() is None
    make_judgment(item, 2, assessor=assessor)
    assert get_changes() == {"added": 0, "removed": 0, "changed": 1, "left_out": 0}
    import_test_judgments(track, "2 0 b 1\n")
    make_judgment(item, None, assessor=assessor)
    assert get_changes() == {"added": 1, "removed": 1, "changed": 0, "left_out": 0}
    make_judgment(item, 1, assessor=assessor)
    create_qrels_version(track)
    assert get_changes() is None
    get_or_create_pool_item(track, "2", "topped-up")
    assert get_changes() == {"added": 0, "removed": 0, "changed": 0, "left_out": 1}


def test_deleted_topic_counts_as_removed_once(track, organizer):
    import_test_judgments(track, "1 0 a 1\n2 0 a 1\n")
    item = get_or_create_pool_item(track, "1", "a")
    create_qrels_version(track)
    assert organizer.get(get_track_url("qrels", track)).context["changes"] is None
    track.topics.filter(identifier="2").delete()
    for grade in (1, 0):
        make_judgment(item, grade)
        changes = organizer.get(get_track_url("qrels", track)).context["changes"]
        assert (changes["removed"], changes["changed"]) == (1, 1 - grade)


def test_two_versions_are_compared_by_topic_and_by_document(track, organizer):
    import_test_judgments(track, "1 0 same 1\n1 0 gone 1\n1 0 raised 0\n")
    create_qrels_version(track)
    import_test_judgments(track, "1 0 same 1\n1 0 raised 2\n2 0 new 0\n")
    create_qrels_version(track)
    expected_rows = [
        {"topic": "1", "added": 0, "removed": 1, "changed": 1},
        {"topic": "2", "added": 1, "removed": 0, "changed": 0},
    ]
    for query in ({"to": 2}, {}):
        page = organizer.get(get_track_url("qrels-changes", track, 1), query)
        api_response = organizer.get(
            get_track_url("api:qrels-version-changed-topics", track, 1), query
        )
        assert list(page.context["paged"]) == api_response.data["results"] == expected_rows
    api_response = organizer.get(
        get_track_url("api:qrels-version-changes", track, 1), {"to": 2, "topic": "1"}
    )
    assert [tuple(row.values()) for row in api_response.data["results"]] == [
        ("1", "gone", "removed", 1, None),
        ("1", "raised", "changed", 0, 2),
    ]
    assert "raised" in organizer.get(get_track_url("qrels-changes", track, 1), {"topic": "1"}).text
    assert organizer.get(get_track_url("qrels-changes", track, 1), {"to": 3}).status_code == 404


def test_training_topics_are_imported_and_frozen_separately(track, organizer):
    factories.make_topic(track, "9", split="training")
    form = {
        "file": factories.make_uploaded_file("q.txt", "1 0 a 1\n9 0 a 1\n"),
        "name": "NIST",
        "kind": "people",
    }
    organizer.post(get_track_url("api:judgment-source-list", track) + "?split=training", form)
    versions_url = get_track_url("api:qrels-version-list", track)
    assert organizer.post(versions_url, {"split": "training"}, format="json").status_code == 400
    organizer.post(versions_url + "?split=training", {}, format="json")
    run_pending_jobs()
    assert read_version_grades(track.qrels_versions.get(split="training")) == {("9", "a"): 1}
    assert "NIST" not in organizer.get(get_track_url("qrels", track)).text
    assert "NIST" in organizer.get(get_track_url("qrels", track), {"split": "training"}).text


def test_source_of_another_track_returns_404(track, organizer):
    other_track = factories.make_track(factories.make_campaign("other"))
    source = import_test_judgments(other_track, "1 0 a 1\n")[0]
    for url_name in ("judgment-source", "judgment-source-download", "api:judgment-source-detail"):
        assert organizer.get(get_track_url(url_name, track, source.pk)).status_code == 404


def test_source_is_withdrawn_in_pages_and_api(track, organizer):
    first_source, second_source, _ = (
        import_test_judgments(track, f"1 0 {name} 1\n", name)[0] for name in "abc"
    )
    organizer.post(get_track_url("judgment-source-withdraw", track, first_source.pk))
    organizer.delete(get_track_url("api:judgment-source-detail", track, second_source.pk))
    assert read_version_grades(create_qrels_version(track)) == {("1", "c"): 1}


LIST_URL_NAMES = ["qrels", "qrels-freeze", "quality", "adjudication", "api:qrels-version-list"]
LIST_URL_NAMES += ["api:judgment-source-list", "api:quality", "api:disagreements"]


def test_query_count_is_independent_of_list_length(track, organizer):
    def add_topics_and_count_queries(numbers):
        for number in numbers:
            factories.make_topic(track, f"t{number}")
            make_judgment(get_or_create_pool_item(track, f"t{number}", "a"), 1)
            make_judgment(get_or_create_pool_item(track, f"t{number}", "a"), 0, "second")
            import_test_judgments(track, f"t{number} 0 a 2\n", f"source {number}")
            create_qrels_version(track)
        query_counts = {}
        for url_name in LIST_URL_NAMES:
            with CaptureQueriesContext(connection) as queries:
                assert organizer.get(get_track_url(url_name, track)).status_code == 200
            query_counts[url_name] = len(queries)
        return query_counts

    assert add_topics_and_count_queries([1]) == add_topics_and_count_queries(range(2, 6))
