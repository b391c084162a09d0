"""Validation and storage of uploaded runs, and their validation reports."""

import gzip
import hashlib
import json

import polars as pl
import pytest
from django.conf import settings as site_settings

from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.mail.delivery import deliver_due_messages
from campaign.models import AuditEvent
from campaign.storage.files import load_table
from cranfield.limits import Limits
from runs.models import Run, Score
from runs.submissions.updates import withdraw_run
from tests.support import factories
from tests.support.submissions import (
    INVALID_RUN,
    VALID_RUN,
    freeze_qrels,
    get_active_run_names,
    get_rejection_message,
    make_submission_fixture,
    submit_and_validate,
    update_instance,
    upload_run,
)


@pytest.fixture
def site(db):
    return make_submission_fixture()


def get_problem_lines(submission):
    return {
        problem["kind"]: [example["line"] for example in problem["examples"]]
        for problem in submission.report["problems"]
    }


def import_document_ids(collection, *ids):
    lines = "".join(json.dumps({"id": document_id, "text": "words"}) + "\n" for document_id in ids)
    import_documents(collection, factories.make_uploaded_file("documents.jsonl", lines), actor=None)
    run_pending_jobs()


def list_stored_files():
    return {path for path in site_settings.MEDIA_ROOT.rglob("*") if path.is_file()}


def test_gzipped_run_is_stored_in_score_order_with_exact_ids(site):
    compressed = gzip.compress(b"2 Q0 007 1 1 t\n1 Q0 7 1 0.5 t\n1 Q0 7.0 2 3 t\n")
    submission = submit_and_validate(site, compressed, "run.gz")
    ranking = load_table(submission.run.ranking)
    assert ranking.rows() == [("1", "7.0", 3.0, 1), ("1", "7", 0.5, 2), ("2", "007", 1.0, 1)]
    assert ranking.schema["topic"] == ranking.schema["document"] == pl.String
    assert (submission.run.lines, submission.run.topics) == (3, 2)
    assert submission.sha256 == hashlib.sha256(compressed).hexdigest()
    assert AuditEvent.objects.get(action="run.uploaded").actor == site.member


def test_accepted_run_is_scored(site):
    freeze_qrels(site)
    run = submit_and_validate(site, "1 Q0 b 1 2 t\n1 Q0 a 2 1 t\n").run
    assert Score.objects.get(run=run).means["AP"] == 0.25


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (INVALID_RUN, {"bad score": [2]}),
        (VALID_RUN + "2 Q0 c 2 0 t\n", {"repeated document": [4]}),
        (VALID_RUN + "9 Q0 c 1 1 t\n", {"unknown topic": [4]}),
        (VALID_RUN + "1 Q0 c 3 1 t\n", {"too many documents": [4]}),
    ],
)
def test_invalid_run_is_rejected_with_line_numbers_and_stores_no_file(
    site, django_capture_on_commit_callbacks, text, expected
):
    update_instance(site.task, depth=2, quota=1, daily_quota=1)
    files_before = list_stored_files()
    with django_capture_on_commit_callbacks(execute=True):
        submission = submit_and_validate(site, text)
    assert (submission.state, get_problem_lines(submission)) == ("rejected", expected)
    assert list_stored_files() == files_before and not Run.objects.exists()
    assert submit_and_validate(site).state == "accepted"


@pytest.mark.parametrize(
    "content",
    [
        b"\0\1\2" * 50,
        b"1 Q0 a 1 x\0y t\n" + VALID_RUN.encode() * 9,
        b"\x1f\x8bcut",
        b"",
        b"9\0 Q0 a 1 1 t",
    ],
)
def test_malformed_file_is_rejected_without_job_failure(site, content):
    assert submit_and_validate(site, content).state == "rejected"


def test_archive_that_decompresses_past_limit_is_rejected(site, settings):
    settings.LIMITS = Limits(run_bytes=1000)
    submission = submit_and_validate(site, gzip.compress(VALID_RUN.encode() * 100))
    assert "POOLHOUSE_MAX_RUN_BYTES" in str(submission.report)


def test_dry_run_stores_no_file_and_uses_no_quota(site, django_capture_on_commit_callbacks):
    update_instance(
        site.task,
        quota=0,
        daily_quota=0,
        questions=["Why?"],
        deadline=factories.get_time_from_now(-1),
    )
    files_before = list_stored_files()
    with django_capture_on_commit_callbacks(execute=True):
        states = [
            submit_and_validate(site, text, dry_run=True).state for text in (VALID_RUN, INVALID_RUN)
        ]
    assert states == ["accepted", "rejected"]
    assert list_stored_files() == files_before and not Run.objects.exists()


def test_documents_must_be_in_the_tasks_collections(site):
    import_document_ids(site.task.collections.get(), "a", "c")
    other_collection = factories.make_collection(site.campaign, "other")
    import_document_ids(other_collection, "b")
    factories.make_task(site.track, "other", [other_collection])
    assert get_problem_lines(submit_and_validate(site)) == {"unknown document": [2]}


def test_empty_collection_accepts_every_id_outside_other_collections(site):
    other_collection = factories.make_collection(site.campaign, "other")
    import_document_ids(other_collection, "b")
    two_collection_task = factories.make_task(site.track, "both")
    assert get_problem_lines(submit_and_validate(site)) == {"unknown document": [2]}
    assert submit_and_validate(site, VALID_RUN.replace(" b ", " z ")).state == "accepted"
    assert submit_and_validate(site, task=two_collection_task).state == "accepted"


@pytest.mark.parametrize("text", ["1 Q0 a 1 1 t\n", "77 Q0 a 1 1 t\n", "077 Q0 a 1 1 t\n"])
def test_report_does_not_reveal_unreleased_topics(site, text):
    expected_report = submit_and_validate(site, text, dry_run=True).report
    factories.make_topic(site.track, "077", split="training")
    factories.make_topic(site.track, "078", state="proposed")
    assert submit_and_validate(site, text, dry_run=True).report == expected_report


def test_missing_topic_warning_covers_only_the_split_of_the_run(site):
    update_instance(site.track, training_release_at=factories.get_time_from_now(-1))
    for identifier in ("t1", "t2"):
        factories.make_topic(site.track, identifier, split="training")
    assert get_problem_lines(submit_and_validate(site)) == {}
    (warning,) = submit_and_validate(site, "t1 Q0 a 1 1 t\n").report["problems"]
    assert [example["reason"] for example in warning["examples"]] == [
        "topic t2 is missing from the run"
    ]


def test_baseline_on_unreleased_topics_is_hidden_from_its_team(site):
    update_instance(site.track, topics_release_at=factories.get_time_from_now(1))
    kwargs = {"details": {"origin": "baseline"}, "actor": site.organizer}
    submission = submit_and_validate(site, "1 Q0 a 1 1 t\n", **kwargs)
    member = factories.create_client(site.member)
    api_url = f"/api/v1/campaigns/clef/tasks/mono/submissions/{submission.pk}/"

    def get_visibility():
        return [
            "topic 2 is missing" in member.get(submission.get_absolute_url()).text,
            "topic 2 is missing" in member.get(api_url).text,
            member.get(submission.run.get_absolute_url() + "trec/").status_code == 200,
        ]

    assert get_visibility() == [False] * 3
    update_instance(site.track, topics_release_at=factories.get_time_from_now(-1))
    assert get_visibility() == [True] * 3


def test_topic_language_must_be_a_task_language(site):
    assert submit_and_validate(site).run.topic_language == "en"
    update_instance(site.task, topic_languages=["en", "de"])
    assert (
        submit_and_validate(site, details={"topic_language": "German"}).run.topic_language == "de"
    )
    assert "en, de" in get_rejection_message(site)
    assert "en, de" in get_rejection_message(site, details={"topic_language": "fr"})


def test_name_defaults_to_tag_then_file_name(site):
    for _ in range(3):
        upload_run(site, file_name="night.txt.gz")
    upload_run(site, details={"name": "night-2"})
    run_pending_jobs()
    assert get_active_run_names() == ["bm25", "night", "night-3", "night-2"]


def test_name_is_reserved_within_team_from_arrival_until_withdrawal(site):
    kwargs = {"details": {"name": "best"}}
    upload_run(site, **kwargs)
    assert "already has a run named" in get_rejection_message(site, **kwargs)
    run_pending_jobs()
    assert "already has a run named" in get_rejection_message(site, **kwargs)
    assert (
        submit_and_validate(
            site, team=factories.make_team(site.campaign), actor=None, **kwargs
        ).run.name
        == "best"
    )
    withdraw_run(Run.objects.get(team=site.team), actor=site.member)
    assert submit_and_validate(site, **kwargs).run.name == "best"


@pytest.mark.parametrize("name", ["a\tb", "a\nb", "a\0b", "a\x1b[2Jb", "a\u202eb", "a\u2028b"])
def test_name_with_control_characters_is_rejected(site, name):
    assert "control characters" in get_rejection_message(site, details={"name": name})


def test_name_from_tag_is_sanitized_and_zero_width_non_joiner_is_kept(site):
    assert (
        submit_and_validate(site, VALID_RUN.replace("bm25", "a\u202eb" + "c" * 300)).name
        == "ab" + "c" * 187
    )
    assert submit_and_validate(site, details={"name": "می\u200cروم"}).run.name == "می\u200cروم"


@pytest.mark.parametrize(
    "details",
    [{"query_ms": float("nan")}, {"query_ms": -1}, {"code_url": "javascript:x"}, {"modality": "x"}],
)
def test_invalid_details_are_rejected(site, details):
    assert get_rejection_message(site, details=details)


def test_every_question_requires_answer_unless_exempt(site):
    update_instance(site.task, questions=["Which model?", "Which data?"])
    incomplete_details = {"answers": {"Which model?": "BM25", "Which data?": " "}}
    assert (
        get_rejection_message(site, details=incomplete_details) == "Answer question 2: Which data?"
    )
    assert submit_and_validate(site, exempt=True, actor=None).state == "accepted"


def test_only_team_members_and_organizers_can_upload(site):
    other_member = factories.make_member(factories.make_team(site.campaign))
    factories.make_user_with_role(site.campaign, "coordinator", other_member, track=site.track)
    assert "Only members" in get_rejection_message(site, actor=other_member)
    assert "baseline" in get_rejection_message(site, details={"origin": "baseline"})
    assert submit_and_validate(site, actor=site.organizer).run.origin == "submitted"
    update_instance(site.team, state="pending")
    assert "Only members" in get_rejection_message(site)


def test_duplicate_file_gets_warning(site):
    submit_and_validate(site)
    assert "same file as the run bm25" in str(submit_and_validate(site).report)


def test_receipts_are_emailed_to_team_only_if_mail_is_configured(site, settings, mailoutbox):
    teammate = factories.make_member(site.team)
    factories.make_member(factories.make_team(site.campaign))
    submit_and_validate(site)
    settings.SENDS_MAIL = True
    submit_and_validate(site, dry_run=True)
    deliver_due_messages()
    assert not mailoutbox
    submit_and_validate(site, INVALID_RUN)
    deliver_due_messages()
    assert sorted(mail.to[0] for mail in mailoutbox) == sorted([site.member.email, teammate.email])
    assert hashlib.sha256(INVALID_RUN.encode()).hexdigest() in mailoutbox[0].body
    assert "run.txt:2:" in mailoutbox[0].body


def test_pending_upload_of_deleted_team_creates_no_run(site):
    upload_run(site)
    site.team.delete()
    run_pending_jobs()
    assert not Run.objects.exists()
    assert site.campaign.jobs.get().state == "done"
