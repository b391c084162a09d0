"""Importing a corrected or grown collection over the stored one."""

import json
import re
from html import unescape
from io import BytesIO
from uuid import uuid4
from zipfile import ZipFile

import pytest
from click.testing import CliRunner
from django.urls import reverse

from assessments.judgments.imports import import_judgments
from assessments.models import PoolItem
from assessments.progress.queries import get_assignment_items
from assessments.qrels.versions import request_qrels_freeze
from assessments.quality.adjudication import adjudicate_item, get_adjudication_case
from assessments.rendering.documents import build_displays
from campaign.documents.imports import import_documents
from campaign.documents.media import read_media_bytes
from campaign.documents.pending_replacements import confirm_replacement
from campaign.documents.reader import fetch_documents
from campaign.documents.row_groups import RowGroupReader
from campaign.jobs import run_pending_jobs
from campaign.models import DocumentFile, DocumentUpload, Job, Track
from campaign.storage.files import load_table
from poolhouse.cli import main
from runs.leaderboards.queries import wait_for_leaderboard
from tests.support import factories
from tests.support.assignments import make_assignment_fixture, make_png
from tests.support.leaderboards import add_run

OLD_TEXTS = {"d1": "Bees.", "d2": "Wasps.", "d3": "Ants."}
NEW_TEXTS = {"d1": "Bees.", "d2": "Bees, not wasps.", "d4": "Moths."}


def format_documents(texts):
    return "".join(json.dumps({"id": key, "text": text}) + "\n" for key, text in texts.items())


def prepare_site(records):
    site = make_assignment_fixture(records)
    site.collection = site.campaign.collections.get()
    site.client = factories.create_client(factories.make_user_with_role(site.campaign, "organizer"))
    site.api_url = f"/api/v1/campaigns/clef/collections/{site.collection.slug}/"
    return site


@pytest.fixture
def site(db):
    site = prepare_site([{"text": text} for text in OLD_TEXTS.values()])
    for document in OLD_TEXTS:
        send_grade(site, document)
    return site


def send_grade(site, document, **fields):
    item = next(item for item in site.items if item.document == document)
    current_judgment = item.judgments.current().first()
    judgment = {"assignment": site.assignment.pk, "document": document, "grade": 1, **fields}
    judgment |= {"key": str(uuid4()), "replaces": current_judgment and str(current_judgment.key)}
    response = factories.create_client(site.assessor).post(
        "/api/v1/campaigns/clef/my-judgments/", {"judgments": [judgment]}, format="json"
    )
    assert response.json()["results"][0]["status"] == "saved"


def compare_file(site, content, name="new.jsonl", option="remove_missing"):
    data = {"files": [factories.make_uploaded_file(name, content)], option: True}
    job_id = site.client.post(site.api_url + "imports/", data).json()["id"]
    run_pending_jobs()
    return Job.objects.get(pk=job_id)


def replace_documents(site, content, name="new.jsonl", option="remove_missing"):
    job = compare_file(site, content, name, option)
    assert site.client.post(f"{site.api_url}replacements/{job.pk}/").status_code == 202
    run_pending_jobs()
    return job.result["replacement"]


def get_texts(site):
    documents = fetch_documents(site.track, ["d1", "d2", "d3", "d4"])
    return {key: document.text for key, document in documents.items()}


def get_image_url(site):
    item = PoolItem.objects.get(document="d1")
    return build_displays(item.topic, [item])[0].media["image"]


def get_due_documents(site):
    return [
        item.document for item in get_assignment_items(site.assignment) if item.is_due_for_review
    ]


def test_page_lists_changes_before_anything_is_stored(site):
    qrels = factories.make_uploaded_file("qrels", "401 0 d2 1\n401 0 d1 0\n")
    import_judgments(site.track, qrels, name="lab", actor=None)
    job = compare_file(site, format_documents(NEW_TEXTS))
    changes = job.result["replacement"]
    examples = [changes[name]["examples"] for name in ("added", "changed", "removed_and_judged")]
    assert examples == [["d4"], ["d2"], ["d3"]]
    assert changes["unchanged_count"] == changes["review_count"] == 1
    assert changes["imported_grade_count"] == 1
    assert "marked for review: 1." in site.client.get(job.link).text
    assert job.link in site.client.get(site.collection.get_absolute_url()).text
    assert get_texts(site) == OLD_TEXTS and get_due_documents(site) == []
    site.client.post(job.link, {"action": "confirm"})
    assert site.client.post(job.link, {"action": "confirm"}).status_code == 404
    run_pending_jobs()
    assert get_texts(site) == NEW_TEXTS and get_due_documents(site) == ["d2"]
    site.collection.refresh_from_db()
    assert site.collection.size == 3 and not DocumentUpload.objects.exists()


def test_only_a_grade_given_on_the_new_text_ends_the_review(site):
    replace_documents(site, format_documents(NEW_TEXTS))
    send_grade(site, "d2", topic_revision=1)
    assert get_due_documents(site) == ["d2"]
    send_grade(site, "d2")
    assert get_due_documents(site) == []
    replace_documents(site, format_documents(OLD_TEXTS))
    assert get_texts(site) == OLD_TEXTS and get_due_documents(site) == ["d2"]


def test_frozen_scores_do_not_move(site):
    task = site.track.tasks.get()
    request_qrels_freeze(site.track, actor=None)
    run_pending_jobs()
    replace_documents(site, format_documents(NEW_TEXTS))
    add_run(task, "later", {"401": "d4 d1"})
    # d3 is removed and still relevant, so AP is (1/2) / 3.
    [row] = wait_for_leaderboard(task, "test").rows
    assert row.means["AP"] == pytest.approx(1 / 6)


def test_discarding_deletes_the_upload(site):
    job = compare_file(site, format_documents(NEW_TEXTS))
    assert site.client.delete(f"{site.api_url}replacements/{job.pk}/").status_code == 204
    assert get_texts(site) == OLD_TEXTS and not DocumentUpload.objects.exists()


def test_outdated_comparison_needs_another_confirmation(site):
    first_job = compare_file(site, format_documents(NEW_TEXTS))
    replace_documents(site, format_documents(OLD_TEXTS | {"d4": "Flies."}))
    job = confirm_replacement(site.collection, first_job.pk, actor=None)
    run_pending_jobs()
    job.refresh_from_db()
    assert job.result["replacement"]["changed"]["examples"] == ["d2", "d4"]
    assert get_texts(site)["d4"] == "Flies."


def test_import_that_shares_no_id_stays(site):
    import_documents(
        site.collection, factories.make_uploaded_file("more.tsv", "d4\tMoths.\n"), actor=None
    )
    run_pending_jobs()
    replace_documents(site, format_documents({"d1": "Hives."}))
    assert get_texts(site) == {"d1": "Hives.", "d4": "Moths."}


def test_new_bytes_of_an_image_are_a_change(db):
    records = [{"id": "d1", "text": "A.", "image": "picture.png"}, {"id": "d2", "text": "B."}]
    site, archive = prepare_site(records), BytesIO()
    with ZipFile(archive, "w") as zip_file:
        zip_file.writestr("documents.jsonl", "\n".join(map(json.dumps, records)))
        zip_file.writestr("picture.png", make_png() + b"\0")
    old_url = get_image_url(site)
    changes = replace_documents(site, archive.getvalue(), "new.zip")
    assert (new_url := get_image_url(site)) != old_url
    response = factories.create_client(site.assessor).get(new_url)
    assert response.getvalue() == make_png() + b"\0"
    assert changes["changed"]["examples"] == ["d1"] and changes["unchanged_count"] == 1


def test_command_replaces_only_with_yes(transactional_db, tmp_path):
    site = prepare_site([{"text": text} for text in OLD_TEXTS.values()])
    (path := tmp_path / "new.jsonl").write_text(format_documents(NEW_TEXTS))
    arguments = ["import-documents", "clef", site.collection.slug, str(path), "--remove-missing"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 2 and "added: 1, changed: 1, removed: 1" in result.stderr
    assert get_texts(site) == OLD_TEXTS
    assert CliRunner().invoke(main, [*arguments, "--yes"]).exit_code == 0
    assert get_texts(site) == NEW_TEXTS


def test_documents_that_the_file_lacks_are_kept_by_default(site):
    import_documents(site.collection, factories.make_uploaded_file("ids", "d1\nd9\n"), actor=None)
    run_pending_jobs()
    first_patch, second_patch = {"d2": "Hornets.", "d4": "Moths."}, {"d3": "Mites.", "d4": "Flies."}
    changes = replace_documents(site, format_documents(first_patch), option="replace")
    assert (changes["removed"]["count"], changes["unchanged_count"]) == (0, 2)
    assert get_texts(site) == OLD_TEXTS | first_patch and get_due_documents(site) == ["d2"]
    replace_documents(site, format_documents(second_patch), option="replace")
    assert get_texts(site) == OLD_TEXTS | first_patch | second_patch
    replace_documents(site, format_documents(first_patch), option="replace")
    assert get_texts(site) == OLD_TEXTS | second_patch | first_patch
    site.collection.refresh_from_db()
    assert site.collection.size == 5 and sorted(get_due_documents(site)) == ["d2", "d3"]


def test_kept_document_keeps_its_image(db):
    site = prepare_site([{"text": "A.", "image": "picture.png"}, {"text": "B."}])
    replace_documents(site, format_documents({"d2": "C."}), option="replace")
    batch = site.collection.batches.get(has_images=True)
    [(path, _type, start, length)] = load_table(batch.media_index).rows()
    assert fetch_documents(site.track, ["d1"])["d1"].fields["image"] == path
    reader = RowGroupReader(batch, DocumentFile.Kind.MEDIA)
    assert b"".join(read_media_bytes(reader, start, length)) == make_png()


@pytest.mark.parametrize("option", ["replace", "remove_missing"])
def test_other_edition_keeps_its_documents(site, django_capture_on_commit_callbacks, option):
    site.client.post("/api/v1/campaigns/clef/copy/", {"slug": "next", "title": "Next"})
    with django_capture_on_commit_callbacks(execute=True):
        replace_documents(site, format_documents(NEW_TEXTS), option=option)
    documents = fetch_documents(Track.objects.get(campaign__slug="next"), ["d1", "d2", "d3", "d4"])
    assert {key: document.text for key, document in documents.items()} == OLD_TEXTS
    assert get_texts(site)["d2"] == NEW_TEXTS["d2"]


def import_grades(site, text, name="lab", **options):
    qrels = factories.make_uploaded_file("qrels", text)
    import_judgments(site.track, qrels, name=name, actor=None, **options)


def build_judgments_url(site):
    return reverse("api:topic-judgments", args=[*site.track.url_args, site.assignment.topic_id])


def get_marked_grades(site):
    """Return (source, document) of each grade that the `review` filter lists."""
    rows = site.client.get(build_judgments_url(site), {"show": "review"}).json()["results"]
    assert all(row["is_outdated"] for row in rows)
    return [(row["source"], row["document"]) for row in rows]


def adjudicate_document(site, document, grade):
    site.client.post(build_judgments_url(site), {"document": document}, format="json")
    item = PoolItem.objects.get(document=document)
    decision = get_adjudication_case(item).decision
    actor = factories.make_user_with_role(site.campaign, "organizer")
    adjudicate_item(item, grade=grade, key=uuid4(), replaces=decision and decision.key, actor=actor)


def test_unpooled_imported_grade_is_marked_until_adjudicated_or_imported_again(db):
    site = prepare_site([{"text": text} for text in OLD_TEXTS.values()])
    PoolItem.objects.all().delete()
    import_grades(site, qrels_text := "401 0 d1 1\n401 0 d2 1\n401 0 d3 -1\n")
    request_qrels_freeze(site.track, actor=None)
    run_pending_jobs()
    replace_documents(site, format_documents({"d2": "B.", "d3": "C."}), option="replace")
    rows = site.client.get(build_judgments_url(site)).json()["results"]
    assert {row["document"]: row["is_outdated"] for row in rows} == {"d1": False, "d2": True}
    replace_documents(site, format_documents({"d1": "A."}), option="replace")
    response = site.client.get(reverse("api:outdated-grades", args=site.track.url_args))
    assert response.json()["results"] == [{"topic": "401", "grades": 2}]
    page = site.client.get(reverse("qrels-freeze", args=site.track.url_args))
    [link] = re.findall(r'href="([^"]*show=review)"', page.text)
    page = site.client.get(unescape(link), follow=True)
    assert page.text.count("On an earlier wording or document") == 2
    adjudicate_document(site, "d2", 0)
    assert get_marked_grades(site) == [("lab", "d1")]
    request_qrels_freeze(site.track, actor=None)
    run_pending_jobs()
    versions = site.track.qrels_versions.order_by("number")
    assert [version.outdated_grades for version in versions] == [{}, {"401": 1}]
    adjudicate_document(site, "d2", None)
    assert get_marked_grades(site) == [("lab", "d1"), ("lab", "d2")]
    import_grades(site, qrels_text)
    assert get_marked_grades(site) == []


def test_imported_grade_is_marked_only_if_it_counts_and_predates_the_change(site):
    import_grades(site, "401 0 d1 1\n401 0 d2 1\n")
    import_grades(site, "401 0 d2 1\n401 0 d3 1\n", "llm", kind="model")
    adjudicate_document(site, "d1", 1)
    replace_documents(site, format_documents({"d1": "A.", "d2": "B.", "d3": "C."}))
    import_grades(site, "401 0 d2 0\n", "later")
    assessor_grades = [("assessors", document) for document in OLD_TEXTS]
    assert get_marked_grades(site) == [*assessor_grades, ("lab", "d2")]
    send_grade(site, "d2", topic_revision=1)
    assert ("lab", "d2") in get_marked_grades(site)
    send_grade(site, "d2")
    send_grade(site, "d3", grade=None)
    assert get_marked_grades(site) == [("assessors", "d1"), ("llm", "d3")]
