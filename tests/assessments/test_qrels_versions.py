"""Freezing qrels versions: aggregation rules, sources and unfinished topics."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Barrier

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.urls import reverse

from assessments.qrels import versions
from assessments.qrels.versions import request_qrels_freeze
from campaign.jobs import run_pending_jobs
from campaign.jobs.runner import run_job
from campaign.models import Job, QrelsVersion
from campaign.teams.membership import end_role, grant_role
from campaign.topics.workflow import save_topic_text
from runs.releases.publish import release_results
from runs.scores.jobs import build_scoring_settings
from runs.scores.qrels import build_task_qrels
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    import_test_judgments,
    make_graded_track,
    make_judgment,
    read_version_grades,
)

pytestmark = pytest.mark.django_db

RULES = ["primary", "majority", "highest", "lowest"]
SEAT_GRADES, IMPORT_GRADES = [None, None, 0, 1, 2], [None, None, -1, -1, 0, 1, 2]
# The grades to sample for each source, in order of precedence. None means no judgment.
GRADES_BY_SOURCE = {
    "adjudicator": [None] * 20 + SEAT_GRADES,
    "primary": SEAT_GRADES,
    "second": SEAT_GRADES,
}
GRADES_BY_SOURCE |= {"later": IMPORT_GRADES, "earlier": IMPORT_GRADES, "model": IMPORT_GRADES}


def get_expected_grade(grades, rule):
    if any(grade is not None and grade >= 0 for grade in grades[:-1]):
        grades = grades[:-1]  # The model's grade is ignored if a human grade exists.
    present_grades = [grade for grade in grades if grade is not None]
    candidate_grades = [grade for grade in present_grades if grade >= 0] or present_grades
    if grades[0] is not None or rule == "primary":
        return candidate_grades[0]
    if rule == "majority":
        return Counter(candidate_grades).most_common(1)[0][0]
    return max(candidate_grades) if rule == "highest" else min(candidate_grades)


def test_every_rule_gives_documented_grade():
    track, rng = make_graded_track(), Random(1)
    document_grades = [
        [rng.choice(choices) for choices in GRADES_BY_SOURCE.values()] for _ in range(300)
    ]
    sampled_grades = dict(zip(GRADES_BY_SOURCE, zip(*document_grades, strict=True), strict=True))
    items = [
        get_or_create_pool_item(track, "1", f"d{index}") for index in range(len(document_grades))
    ]
    for seat in ("adjudicator", "primary", "second"):
        assessor = factories.make_user()
        for item, grade in zip(items, sampled_grades[seat], strict=True):
            if grade is not None:
                make_judgment(item, grade, seat, assessor)
    for name, kind in [("earlier", "people"), ("later", "people"), ("model", "model")]:
        indexed_grades = [
            (index, grade) for index, grade in enumerate(sampled_grades[name]) if grade is not None
        ]
        import_test_judgments(
            track,
            "".join(f"1 0 d{index} {grade}\n" for index, grade in indexed_grades),
            name,
            kind=kind,
        )
    for rule in RULES:
        version = create_qrels_version(
            track, rule=rule, sources=["model", "earlier", "later", "assessors"]
        )
        assert version.rule == rule
        assert read_version_grades(version) == {
            ("1", f"d{index}"): get_expected_grade(grades, rule)
            for index, grades in enumerate(document_grades)
            if any(grade is not None for grade in grades)
        }


@pytest.mark.parametrize("rule", RULES)
def test_only_latest_judgment_in_seat_counts(rule):
    track = make_graded_track()
    for document, grades in {"a": (2, 2, 1), "b": (0, 0, 1)}.items():
        for grade in grades:
            make_judgment(get_or_create_pool_item(track, "1", document), grade)
    assert read_version_grades(create_qrels_version(track, rule=rule)) == {
        ("1", "a"): 1,
        ("1", "b"): 1,
    }


def test_unjudged_undone_and_other_split_documents_get_no_grade():
    track, assessor = make_graded_track(), factories.make_user()
    factories.make_topic(track, "9", split="training")
    make_judgment(get_or_create_pool_item(track, "9", "a"), 1)
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    get_or_create_pool_item(track, "1", "unjudged")
    make_judgment(get_or_create_pool_item(track, "1", "undone"), 2, assessor=assessor)
    make_judgment(get_or_create_pool_item(track, "1", "undone"), None, assessor=assessor)
    assert read_version_grades(create_qrels_version(track)) == {("1", "a"): 1}
    assert read_version_grades(create_qrels_version(track, split="training")) == {("9", "a"): 1}


def test_imported_grades_are_excluded_after_topic_changes_split():
    track = make_graded_track()
    import_test_judgments(track, "1 0 a 1\n2 0 a 1\n")
    track.topics.filter(identifier="2").update(split="training")
    assert read_version_grades(create_qrels_version(track)) == {("1", "a"): 1}


def test_model_labels_are_excluded_unless_selected():
    track = make_graded_track()
    make_judgment(get_or_create_pool_item(track, "1", "a"), 0)
    import_test_judgments(track, "1 0 a 2\n1 0 b 2\n", "labeller", kind="model")
    default_version, model_version = (
        create_qrels_version(track),
        create_qrels_version(track, sources=["assessors", "labeller"]),
    )
    assert read_version_grades(default_version) == {("1", "a"): 0}
    assert default_version.model_sources == []
    assert read_version_grades(model_version) == {("1", "a"): 0, ("1", "b"): 2}
    assert model_version.sources == [
        {"name": "assessors", "kind": "assessors", "judgments": 1},
        {"name": "labeller", "kind": "model", "judgments": 1},
    ]


def test_model_account_is_listed_as_model_source_after_role_ends():
    track = make_graded_track()
    account = factories.make_user_with_role(track.campaign, "assessor")
    role = track.campaign.roles.get(user=account)
    organizer = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))
    organizer.post(reverse("role", args=[track.campaign.slug, role.pk]), {"is_model": "on"})
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    assert create_qrels_version(track).model_sources == []
    make_judgment(get_or_create_pool_item(track, "1", "b"), 1, assessor=account)
    assert create_qrels_version(track).model_sources == [str(account)]
    import_test_judgments(track, "1 0 a 1\n")
    assert create_qrels_version(track, sources=["outside"]).model_sources == []
    end_role(track.campaign.roles.get(user=account), actor=None)
    assert (
        create_qrels_version(track).build_file_name("adhoc") == "adhoc-qrels-v4-model-labelled.txt"
    )
    assert grant_role(track.campaign, account, "assessor", actor=None).is_model


def test_model_import_replacing_source_while_job_is_queued_is_excluded():
    track = make_graded_track()
    import_test_judgments(track, "1 0 a 1\n")
    request_qrels_freeze(track, actor=None)
    import_test_judgments(track, "1 0 a 2\n", kind="model")
    run_pending_jobs()
    assert read_version_grades(QrelsVersion.objects.get()) == {("1", "a"): 1}


@pytest.fixture
def unfinished_track():
    """Return a track where topic 1 lacks a German grade and topic 2 an English primary grade."""
    track = make_graded_track()
    factories.make_task(
        track, "de", [factories.make_collection(track.campaign, "de", "de", size=1)]
    )
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    get_or_create_pool_item(track, "1", "g", "de")
    make_judgment(get_or_create_pool_item(track, "2", "a"), 1, "second")
    make_judgment(get_or_create_pool_item(track, "2", "g", "de"), 1, "adjudicator")
    return track


def test_unfinished_topics_are_excluded_per_task_unless_keep_unfinished(unfinished_track):
    def get_english_topics(version):
        scoring = build_scoring_settings(unfinished_track.tasks.get(slug="mono"), version)
        return set(build_task_qrels(unfinished_track, version, scoring)["topic"])

    version, unfiltered_version = (
        create_qrels_version(unfinished_track),
        create_qrels_version(unfinished_track, keep_unfinished=True),
    )
    assert version.left_out == {"1": ["de"], "2": ["en"]}
    assert unfiltered_version.left_out == {}
    assert unfiltered_version.kept_unfinished == version.left_out
    assert get_english_topics(version) == {"1"}
    assert get_english_topics(unfiltered_version) == {"1", "2"}


def test_item_graded_by_selected_import_is_not_unfinished(unfinished_track):
    import_test_judgments(unfinished_track, "1 0 g 0\n2 0 a -1\n")
    import_test_judgments(unfinished_track, "2 0 a 1\n", "labeller", kind="model")
    assert create_qrels_version(unfinished_track).left_out == {"2": ["en"]}
    assert create_qrels_version(unfinished_track, sources=["assessors", "labeller"]).left_out == {
        "1": ["de"]
    }
    assert create_qrels_version(unfinished_track, sources=["labeller"]).left_out == {}


def test_entirely_unjudged_pool_excludes_no_topics():
    track = make_graded_track()
    get_or_create_pool_item(track, "1", "unjudged")
    import_test_judgments(track, "1 0 a 1\n")
    assert create_qrels_version(track).left_out == {}


def test_judgment_saved_during_freeze_is_in_neither_grades_nor_progress(
    unfinished_track, monkeypatch
):
    aggregate_grades = versions.aggregate_grades

    def judge_then_aggregate(*args):
        make_judgment(get_or_create_pool_item(unfinished_track, "1", "g"), 2)
        return aggregate_grades(*args)

    monkeypatch.setattr(versions, "aggregate_grades", judge_then_aggregate)
    version = create_qrels_version(unfinished_track)
    assert ("1", "g") not in read_version_grades(version) and version.left_out["1"] == ["de"]


def test_freeze_without_grades_is_rejected():
    track = make_graded_track()
    get_or_create_pool_item(track, "1", "a")
    import_test_judgments(track, "1 0 a 1\n", "labeller", kind="model")
    with pytest.raises(ValidationError, match="nothing to freeze"):
        request_qrels_freeze(track, actor=None)
    import_test_judgments(track, "1 0 a -1\n")
    job = request_qrels_freeze(track, actor=None)
    run_pending_jobs()
    job.refresh_from_db()
    assert job.state == "refused" and not QrelsVersion.objects.exists()


@pytest.mark.parametrize("option", [{"rule": "mean"}, {"sources": ["nobody"]}, {"note": "n" * 301}])
def test_invalid_option_is_rejected_before_job_is_queued(unfinished_track, option):
    with pytest.raises(ValidationError) as exc_info:
        request_qrels_freeze(unfinished_track, **option, actor=None)
    assert list(exc_info.value.message_dict) == list(option) and not Job.objects.exists()


def test_provisional_version_cannot_be_released(unfinished_track):
    assert create_qrels_version(unfinished_track, provisional=True).is_provisional
    with pytest.raises(ValidationError, match="Freeze a qrels version first"):
        release_results(
            unfinished_track, unfinished_track.tasks.all(), audience="public", actor=None
        )


@pytest.mark.django_db(transaction=True)
def test_concurrent_freezes_get_distinct_version_numbers(monkeypatch):
    track = make_graded_track()
    import_test_judgments(track, "1 0 a 1\n")
    job_ids = [request_qrels_freeze(track, actor=None).pk for _ in range(6)]
    barrier, save_table = Barrier(len(job_ids), timeout=60), versions.save_table

    def save_table_and_wait(*args):
        name = save_table(*args)
        barrier.wait()
        return name

    def run_job_in_thread(job_id):
        run_job(job_id)
        connection.close()

    monkeypatch.setattr(versions, "save_table", save_table_and_wait)
    with ThreadPoolExecutor(len(job_ids)) as executor:
        list(executor.map(run_job_in_thread, job_ids))
    assert sorted(QrelsVersion.objects.values_list("number", flat=True)) == [1, 2, 3, 4, 5, 6]


def test_freeze_reports_outdated_grades():
    track = make_graded_track()
    for topic, document in [("1", "a"), ("1", "b"), ("2", "c")]:
        make_judgment(get_or_create_pool_item(track, topic, document), 1)
    save_topic_text(
        track.topics.get(identifier="1"), "en", {"title": "Reworded"}, version=1, actor=None
    )
    client = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))

    page = client.get(reverse("qrels-freeze", args=track.url_args))
    rows = client.get(reverse("api:outdated-grades", args=track.url_args)).json()["results"]
    version = create_qrels_version(track)

    assert "Grades for an earlier wording" in page.text
    assert rows == [{"topic": "1", "grades": 2}]
    assert version.outdated_grades == {"1": 2}
    assert "earlier wording or document: 2." in Job.objects.last().result["summary"]


def test_topic_deleted_during_freeze_refuses_version(monkeypatch):
    track = make_graded_track()
    import_test_judgments(track, "1 0 a 1\n2 0 b 1\n")

    def delete_topic(*_args):
        track.topics.get(identifier="2").delete()
        return 0

    monkeypatch.setattr(versions, "_count_unlocated_documents", delete_topic)
    job = request_qrels_freeze(track, actor=None)
    run_pending_jobs()
    job.refresh_from_db()
    assert (job.state, QrelsVersion.objects.count()) == ("refused", 0)
