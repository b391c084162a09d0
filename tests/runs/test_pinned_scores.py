"""A score depends on a run, a qrels version and the task's settings, and on nothing else."""

import json

import pytest
from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.urls import reverse

from campaign.documents.collections import save_collection
from campaign.documents.imports import import_documents
from campaign.documents.reader import DocumentSequence, fetch_documents
from campaign.jobs import run_pending_jobs
from campaign.models import QrelsVersion
from campaign.storage.files import get_referenced_files
from campaign.tracks.qrels_drift import describe_drift
from campaign.tracks.updates import save_task
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.exports.collection import export_test_collection
from poolhouse.exports.writers import write_directory
from runs.baselines.corpus import get_complete_text_corpora
from runs.leaderboards.queries import get_live_leaderboard, wait_for_leaderboard
from runs.models import Scoring, Submission
from tests.support import factories
from tests.support.judgments import create_qrels_version, import_test_judgments, read_version_grades
from tests.support.leaderboards import add_run, import_and_freeze_qrels

pytestmark = pytest.mark.django_db

QRELS = "1 0 a 1\n1 0 b 1\n1 0 c 0\n2 0 d 1\n"
RANKINGS = {"1": "a c x", "2": "y d"}
# Topic 1 retrieves 1 of 2 relevant documents, at rank 1. Topic 2 retrieves 1 of 1, at rank 2.
EXPECTED_AP = (1 / 2 + 1 / 2) / 2


@pytest.fixture
def task():
    return factories.make_task(factories.make_track(factories.make_campaign()))


def import_texts(collection, ids, language="en"):
    records = [{"id": name, "text": f"About {name}", "language": language} for name in ids.split()]
    return import_file(collection, "texts.jsonl", "\n".join(map(json.dumps, records)))


def import_file(collection, name, content):
    job = import_documents(collection, factories.make_uploaded_file(name, content), actor=None)
    run_pending_jobs()
    job.refresh_from_db()
    collection.refresh_from_db()
    return job


def recompute_scores(task, measure="AP"):
    """Return `measure` by run name, recomputed so that stored scores cannot mask changed inputs."""
    Scoring.objects.all().delete()
    task.campaign.jobs.all().delete()
    task.refresh_from_db()
    return {row.name: row.means[measure] for row in wait_for_leaderboard(task, "test").rows}


def get_upload_state(task, rankings):
    add_run(task, f"probe{next(factories.name_counter)}", rankings)
    return Submission.objects.first().state


def test_partial_text_import_changes_no_score_and_rejects_no_run(task):
    add_run(task, "run", RANKINGS)
    import_and_freeze_qrels(task.track, QRELS)
    collection = task.collections.get()

    job = import_texts(collection, "a c d")

    assert collection.is_partial and "partial" in job.result["summary"]
    assert recompute_scores(task) == {"run": EXPECTED_AP}
    create_qrels_version(task.track)
    assert recompute_scores(task) == {"run": EXPECTED_AP}
    assert get_upload_state(task, {"1": "a never-seen"}) == "accepted"
    assert fetch_documents(task.track, ["a", "b"]).keys() == {"a"}
    with pytest.raises(ValidationError, match="text of all documents"):
        get_complete_text_corpora([collection])


def test_importing_only_retrieved_documents_keeps_collection_partial(task):
    add_run(task, "run", RANKINGS)
    import_texts(task.collections.get(), "a c x y d")
    assert get_upload_state(task, {"1": "other"}) == "accepted"


def test_complete_import_after_runs_enables_id_validation(task):
    add_run(task, "run", RANKINGS)
    import_texts(task.collections.get(), "a b c d x y z")
    assert get_upload_state(task, {"1": "z"}) == "accepted"
    assert get_upload_state(task, {"1": "misspelt"}) == "rejected"


def test_clearing_partial_changes_no_score(task):
    add_run(task, "run", RANKINGS)
    import_and_freeze_qrels(task.track, QRELS)
    collection = task.collections.get()
    import_texts(collection, "a c d")
    collection.is_partial = False
    save_collection(collection, confirm_complete=True, actor=None)
    assert recompute_scores(task) == {"run": EXPECTED_AP}


def test_partial_collection_rejects_ids_of_another_collection(task):
    german = factories.make_collection(task.campaign, "de", "de")
    import_texts(german, "g", "de")
    factories.make_task(task.track, "mono-de", [german])
    add_run(task, "run", RANKINGS)
    import_texts(task.collections.get(), "a")
    assert get_upload_state(task, {"1": "g"}) == "rejected"
    assert get_upload_state(task, {"1": "h"}) == "accepted"


@pytest.mark.parametrize("is_list_first", [True, False])
def test_id_list_and_partial_texts_merge_into_one_collection(task, is_list_first):
    collection = task.collections.get()
    steps = [
        lambda: import_file(collection, "ids.txt", "a\nb\nc\nd\n"),
        lambda: import_texts(collection, "b c e", "de"),
    ]
    assert [step().state for step in steps[:: 1 if is_list_first else -1]] == ["done", "done"]

    assert (collection.size, collection.size_by_language) == (5, {"en": 2, "de": 3})
    texts = {document.id: document.text for document in DocumentSequence(collection)[0:10]}
    assert texts == {"a": "", "b": "About b", "c": "About c", "d": "", "e": "About e"}
    assert len(DocumentSequence(collection)) == len(DocumentSequence(collection)[0:10]) == 5
    assert fetch_documents(task.track, ["b"])["b"].text == "About b"
    assert import_texts(collection, "c f").state == "refused"

    collection.batches.get(has_text=True).delete()
    collection.refresh_from_db()
    assert collection.size_by_language == {"en": 4}


def test_deleting_import_changes_no_score_in_current_or_next_version(
    task, django_capture_on_commit_callbacks
):
    english, german = task.collections.get(), factories.make_collection(task.campaign, "de", "de")
    import_texts(english, "a c x")
    import_texts(english, "b")
    import_texts(german, "d y", "de")
    task.collections.add(german)
    add_run(task, "run", RANKINGS)
    import_and_freeze_qrels(task.track, QRELS)
    # Topic 1 has English at ranks 1 to 3, and topic 2 German at 1 and 2. Each has one relevant.
    expected_p_ld = (1 / 3 + 1 / 2) / 10 / 2

    with django_capture_on_commit_callbacks(execute=True):
        for batch in [*english.batches.all(), *german.batches.all()]:
            batch.delete()

    assert fetch_documents(task.track, ["a"]) == {}
    for _version in range(2):
        assert recompute_scores(task) == {"run": EXPECTED_AP}
        assert recompute_scores(task, "P_LD@10") == {"run": pytest.approx(expected_p_ld)}
        create_qrels_version(task.track)


def test_deleting_unused_import_deletes_its_files(task, django_capture_on_commit_callbacks):
    collection = task.collections.get()
    import_texts(collection, "a")
    index_file = collection.batches.get().index.name
    with django_capture_on_commit_callbacks(execute=True):
        collection.batches.get().delete()
    assert not default_storage.exists(index_file) and not get_referenced_files()


def test_deleting_campaign_deletes_pinned_indexes(task):
    import_texts(task.collections.get(), "a b c d")
    import_texts(task.collections.get(), "e")
    import_and_freeze_qrels(task.track, QRELS)
    task.collections.get().batches.first().delete()
    task.campaign.delete()
    assert not get_referenced_files()


def test_documents_imported_after_freezing_count_from_the_next_version(task):
    collection = task.collections.get()
    import_texts(collection, "a c d x y")
    add_run(task, "run", RANKINGS)
    import_and_freeze_qrels(task.track, QRELS)
    expected_ap_without_b = (1 + 1 / 2) / 2

    import_texts(collection, "b")

    assert recompute_scores(task) == {"run": expected_ap_without_b}
    assert "1 judged document has joined" in describe_drift(QrelsVersion.objects.get())[0]
    assert describe_drift(create_qrels_version(task.track)) == []
    assert recompute_scores(task) == {"run": EXPECTED_AP}


def test_run_with_document_imported_after_freezing_is_scored(task):
    english, german = task.collections.get(), factories.make_collection(task.campaign, "de", "de")
    import_texts(english, "a b c x")
    import_texts(german, "d", "de")
    task.collections.add(german)
    import_and_freeze_qrels(task.track, QRELS)
    import_texts(german, "y", "de")
    add_run(task, "run", RANKINGS)
    assert recompute_scores(task) == {"run": EXPECTED_AP}


def test_task_created_after_freezing_is_scored_and_pinned():
    track = factories.make_track(factories.make_campaign())
    import_and_freeze_qrels(track, QRELS)
    collection = factories.make_collection(track.campaign)
    new_task = track.build_task(slug="late", title="Late", topic_languages=["en"])
    task = save_task(new_task, [collection], actor=None)
    add_run(task, "run", RANKINGS)
    import_texts(collection, "a c d x y z")
    assert recompute_scores(task) == {"run": EXPECTED_AP}


@pytest.mark.parametrize("fields", [{"state": "rejected"}, {"split": "training"}])
def test_topic_removed_from_split_is_scored_until_next_version(task, fields):
    add_run(task, "run", {"1": "a b", "2": "y d"})
    import_and_freeze_qrels(task.track, QRELS)
    task.track.topics.filter(identifier="2").update(**fields)

    assert recompute_scores(task) == {"run": (1 + 1 / 2) / 2}
    assert describe_drift(QrelsVersion.objects.get())[0].endswith("or moved: 2.")
    create_qrels_version(task.track)
    assert recompute_scores(task) == {"run": 1}


def delete_topic(track, identifier):
    organizer = factories.make_user_with_role(track.campaign, "organizer")
    topic = track.topics.get(identifier=identifier)
    url = f"/api/v1/campaigns/clef/tracks/adhoc/topics/{topic.pk}/"
    response = factories.create_client(organizer).delete(f"{url}?confirm=1")
    assert response.status_code == 204, response.content


def test_new_topic_with_reused_id_is_not_scored_on_old_grades(task):
    add_run(task, "before", {"1": "a b", "2": "d"})
    import_and_freeze_qrels(task.track, QRELS)

    delete_topic(task.track, "2")
    factories.make_topic(task.track, "2", "Another question")
    add_run(task, "after", {"1": "a b", "2": "d"})
    add_run(task, "only the new topic", {"2": "d"})

    assert recompute_scores(task) == {"before": 1, "after": 1 / 2}
    assert {
        topic for topic, _document in read_version_grades(create_qrels_version(task.track))
    } == {"1"}
    _source, _report, is_new = import_test_judgments(task.track, QRELS, name="lab")
    assert is_new


def test_task_with_runs_and_no_judgments_enqueues_no_job(task):
    german = factories.make_collection(task.campaign, "de", "de")
    import_texts(german, "g", "de")
    unjudged_task = factories.make_task(task.track, "mono-de", [german])
    add_run(unjudged_task, "run", {"1": "g"})
    import_and_freeze_qrels(task.track, QRELS)

    leaderboard = get_live_leaderboard(unjudged_task, "test")

    assert (leaderboard.jobs, leaderboard.scoring.topics, leaderboard.rows) == ([], 0, [])


def delete_import(task):
    task.collections.get().batches.first().delete()


def reject_topic(task):
    task.track.topics.filter(identifier="2").update(state="rejected")


def recreate_topic(task):
    delete_topic(task.track, "2")
    factories.make_topic(task.track, "2", "Another question")


def import_id_list(task):
    import_file(task.collections.get(), "ids.txt", "a\nb\nz\n")


@pytest.mark.parametrize("is_restricted", [True, False])
@pytest.mark.parametrize("change", [delete_import, reject_topic, recreate_topic, import_id_list])
def test_export_loads_with_same_scores_after_change(task, change, is_restricted, tmp_path):
    task.collections.update(is_restricted=is_restricted)
    import_texts(task.collections.get(), "b d x")
    import_texts(task.collections.get(), "a c y")
    add_run(task, "run", RANKINGS)
    import_and_freeze_qrels(task.track, QRELS)
    change(task)

    write_directory(export_test_collection(task.campaign), tmp_path / "export")
    task.campaign.delete()
    loaded_task = load_campaign_file(tmp_path / "export" / "campaign.toml").tasks.get()

    assert recompute_scores(loaded_task) == {"run": EXPECTED_AP}


def clear_partial(task):
    collection = task.collections.get()
    import_texts(collection, "a c d")
    collection.is_partial = False
    save_collection(collection, confirm_complete=True, actor=None)


def test_clearing_partial_needs_confirmation_and_is_reported(task):
    add_run(task, "run", RANKINGS)
    import_and_freeze_qrels(task.track, QRELS)
    import_texts(task.collections.get(), "a c d")
    organizer = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    api_url, page_url = (
        "/api/v1/campaigns/clef/",
        reverse("collection-settings", args=["clef", "news"]),
    )
    form = {"slug": "news", "language": "en"}
    response = organizer.patch(api_url + "collections/news/", {"is_partial": False}, format="json")
    # b is judged, and x and y are retrieved.
    assert "leave the collection: 3, such as b" in response.json()["confirm_complete"][0]
    assert "confirm_complete" not in organizer.get(page_url).text
    assert 'name="confirm_complete"' in organizer.post(page_url, form).text
    assert task.collections.get().is_partial

    assert organizer.post(page_url, form | {"confirm_complete": "on"}).status_code == 302
    qrels_page = organizer.get(reverse("qrels", args=task.track.url_args)).text
    assert "1 judged document has joined or left" in qrels_page
    create_qrels_version(task.track)
    changes = organizer.get(api_url + "tracks/adhoc/qrels-versions/1/changes/?to=2").json()
    assert (changes["count"], changes["relocated_documents"]) == (0, 1)
    changes_url = reverse("qrels-changes", args=[*task.track.url_args, 1])
    assert "another collection or language: 1." in organizer.get(changes_url + "?to=2").text


def export_and_load(task, directory):
    write_directory(export_test_collection(task.campaign), directory / "export")
    task.campaign.delete()
    return load_campaign_file(directory / "export" / "campaign.toml").tasks.get()


@pytest.mark.parametrize(("is_frozen_again", "expected"), [(False, EXPECTED_AP), (True, 3 / 4)])
def test_export_loads_after_partial_is_cleared(task, is_frozen_again, expected, tmp_path):
    add_run(task, "run", RANKINGS)
    import_and_freeze_qrels(task.track, QRELS)
    clear_partial(task)
    if is_frozen_again:
        create_qrels_version(task.track)
    assert recompute_scores(task) == {"run": expected}
    assert recompute_scores(export_and_load(task, tmp_path)) == {"run": expected}


def test_export_loads_after_task_loses_a_collection(task, tmp_path):
    english, german = task.collections.get(), factories.make_collection(task.campaign, "de", "de")
    import_texts(english, "a b c x")
    import_texts(german, "d y", "de")
    task.collections.add(german)
    add_run(task, "run", RANKINGS)
    import_and_freeze_qrels(task.track, QRELS)
    task.collections.remove(german)
    assert recompute_scores(export_and_load(task, tmp_path)) == {"run": 1 / 2}


def test_export_omits_judgments_of_documents_imported_after_freezing(task, tmp_path):
    import_texts(task.collections.get(), "a c d x y")
    add_run(task, "run", RANKINGS)
    import_and_freeze_qrels(task.track, QRELS)
    import_texts(task.collections.get(), "b")
    assert recompute_scores(export_and_load(task, tmp_path)) == {"run": (1 + 1 / 2) / 2}


def test_collection_page_counts_ids_of_deleted_import(task):
    import_texts(task.collections.get(), "a b c d")
    import_and_freeze_qrels(task.track, QRELS)
    delete_import(task)
    organizer = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    assert "deleted imports: 4." in organizer.get(task.collections.get().get_absolute_url()).text
