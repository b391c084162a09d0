"""Adaptive judging on the site: rounds, budgets and organizers' actions."""

import random
from datetime import timedelta

import polars as pl
import pytest
from django.core.exceptions import ValidationError
from django.db.models import Count

from assessments.adaptive import plans, rounds
from assessments.assignments.allocation import assign_automatically
from assessments.assignments.manual import create_assignment
from assessments.assignments.queries import set_assignment_done
from assessments.models import AdaptivePlan, Assignment, Judgment, PoolItem, RoundEstimate
from assessments.pools.build import get_pooled_run_depths
from assessments.pools.items import set_twice_percent
from assessments.pools.task_pools import load_task_pools
from assessments.progress.assignment_slots import get_assignment_slots
from assessments.progress.queries import get_assignment_items
from assessments.qrels.aggregation import CANDIDATE_GRADE_SCHEMA
from campaign.jobs import JobContext, run_pending_jobs
from campaign.jobs.queue import cancel_job
from campaign.models import AuditEvent, Job
from campaign.topics.workflow import move_topic, review_topic
from runs.models import Run
from runs.submissions.updates import withdraw_run
from tests.support import factories
from tests.support.pools import (
    import_grades,
    make_assessor,
    make_bilingual_track,
    make_judgments,
    make_run,
    run_pool_build,
)
from tests.support.search import add_documents

pytestmark = pytest.mark.django_db

TOPICS = ("1", "2", "3", "4")
DOCUMENTS = [f"{language}{number}" for language in ("en", "de") for number in range(1, 16)]
CANDIDATE_COUNT = len(TOPICS) * len(DOCUMENTS)


@pytest.fixture
def track():
    """A track with three runs that each rank all DOCUMENTS for all TOPICS."""
    track = make_bilingual_track(TOPICS)
    random.seed(0)
    for _ in range(3):
        make_run(track, {topic: " ".join(random.sample(DOCUMENTS, 30)) for topic in TOPICS})
    return track


@pytest.fixture(autouse=True)
def estimates_patch():
    """Skip the estimates, which take most of a round's time, until `undo` is called."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rounds, "build_round_estimate", lambda *arguments: None)
        patch.setattr(rounds, "save_round_estimates", lambda *arguments: None)
        yield patch


def start_plan(track, **options):
    plans.request_adaptive_build(track, depth=30, actor=None, **options)
    run_pending_jobs()
    return AdaptivePlan.objects.get(split=options.get("split", "test"))


def run_due_rounds():
    jobs = rounds.enqueue_due_rounds()
    run_pending_jobs()
    assert not Job.objects.exclude(state="done").values_list("error")
    return len(jobs)


def assign_all(track, **options):
    assign_automatically(track, actor=None, **options)
    run_due_rounds()


def list_open_items(assessor):
    return [
        (assignment.seat, item)
        for assignment in Assignment.objects.held_by(assessor)
        for item in get_assignment_items(assignment).exclude(judgments__assessor=assessor)
    ]


def judge_items(assessor, count=None, **fields):
    """Grade the assessor's next `count` items. Documents numbered up to 4 are relevant."""
    items = list_open_items(assessor)[:count]
    for seat, item in items:
        make_judgments(assessor, [item], int(int(item.document[2:]) <= 4), seat, **fields)
    return len(items)


def judge_until_idle(*assessors, **fields):
    while sum(judge_items(assessor, **fields) for assessor in assessors):
        run_due_rounds()


def test_rounds_spend_exactly_the_budget_across_languages_and_seats(track):
    english = [make_assessor(track, languages=["en"]) for _ in range(2)]
    german = [make_assessor(track, languages=["de"]) for _ in range(2)]
    plan = start_plan(track, judgments=61, twice_percent=40, backlog_size=9)
    assert {item.topic.identifier for item in PoolItem.objects.all()} == set(TOPICS)
    for _ in range(3):
        assign_all(track)
        judge_until_idle(*english, *german)

    plan.refresh_from_db()
    assert Judgment.objects.count() == plan.issued_count == 61
    assert Judgment.objects.filter(seat="second").exists()
    assert not Judgment.objects.filter(assessor__in=english, item__language="de").exists()
    assert not Judgment.objects.filter(assessor__in=german, item__language="en").exists()
    # Only the batch at the end of the budget may be short.
    groups = Judgment.objects.values("item__topic", "item__language", "seat")
    assert groups.annotate(size=Count("pk")).filter(size__lt=3, seat="primary").count() <= 1
    assert plan.rounds.last().judged_count == PoolItem.objects.count()
    assert run_due_rounds() == 0


def test_next_round_is_due_before_the_backlog_is_empty(track):
    assessor = make_assessor(track)
    start_plan(track, judgments=100, backlog_size=30)
    assign_all(track)
    backlog = len(list_open_items(assessor))
    assert backlog >= 30
    judge_items(assessor, 5)
    assert run_due_rounds() == 0
    judge_items(assessor, backlog - 5 - 10)
    assert len(rounds.enqueue_due_rounds()) == 1
    assert rounds.enqueue_due_rounds() == []
    run_pending_jobs()
    assert len(list_open_items(assessor)) >= 30
    assert all(slot.assignee == assessor for slot in get_assignment_slots(track, "test"))


def test_absent_assessor_neither_stalls_others_nor_accumulates_work(track):
    present, absent = make_assessor(track), make_assessor(track)
    plan = start_plan(track, judgments=60, backlog_size=6)
    assign_all(track)
    absent_backlog = len(list_open_items(absent))
    judge_until_idle(present)
    assert Judgment.objects.count() >= 30
    assert len(list_open_items(absent)) == absent_backlog

    judge_items(absent, 3)
    assign_all(track, taking_from=absent)
    assert not Assignment.objects.held_by(absent).exists()
    judge_until_idle(present)
    plan.refresh_from_db()
    assert Judgment.objects.count() == plan.issued_count == 60


def test_assigning_one_topic_leaves_the_others_to_the_organizer(track):
    assessor = make_assessor(track)
    start_plan(track, judgments=60)
    first_slot, *other_slots = get_assignment_slots(track, "test")
    create_assignment(first_slot.topic, first_slot.language, assessor, actor=None)
    run_due_rounds()
    unassigned = [slot.key for slot in get_assignment_slots(track, "test") if not slot.assignee]
    assert {slot.key for slot in other_slots} <= set(unassigned)


def test_abandoned_assignment_gets_no_more_batches(track):
    assessor = make_assessor(track)
    start_plan(track, judgments=50)
    assign_all(track)
    assignment = Assignment.objects.first()
    item_count = get_assignment_items(assignment).count()
    set_assignment_done(assignment, True, max_ungraded=item_count, actor=assessor)
    abandoned_items = set(get_assignment_items(assignment))
    while items := [
        item for _seat, item in list_open_items(assessor) if item not in abandoned_items
    ]:
        make_judgments(assessor, items)
        run_due_rounds()
    assert get_assignment_items(assignment).count() == item_count
    assert Judgment.objects.count() == 50 - item_count


def test_interrupted_or_cancelled_round_changes_nothing_and_is_repeated(track):
    assessor = make_assessor(track)
    plan = start_plan(track, judgments=60)
    assign_automatically(track, actor=None)
    judge_items(assessor)
    item_count = PoolItem.objects.count()
    (job,) = rounds.enqueue_due_rounds()
    rounds.run_round.compute(JobContext(job), **job.arguments)
    cancel_job(job, actor=None)
    assert (PoolItem.objects.count(), plan.rounds.count()) == (item_count, 1)
    assert rounds.enqueue_due_rounds() == []

    job.refresh_from_db()
    Job.objects.filter(pk=job.pk).update(finished_at=job.finished_at - timedelta(minutes=6))
    rounds.enqueue_due_rounds()
    run_pending_jobs()
    assert list_open_items(assessor)


def test_round_that_overlaps_a_stop_or_a_build_issues_nothing(track):
    assessor = make_assessor(track)
    plan = start_plan(track, judgments=60)
    assign_automatically(track, actor=None)
    judge_items(assessor)
    job = Job(track=track)
    commit = rounds.run_round.compute(JobContext(job), split="test")
    plans.stop_plan(track, "test", actor=None)
    assert commit()["issued"] == 0

    run_pending_jobs()
    plans.resume_plan(track, "test", actor=None)
    commit = rounds.run_round.compute(JobContext(job), split="test")
    Job.objects.unfinished().delete()
    run_pool_build(track, depth=30)
    assert commit()["issued"] == 0
    assert PoolItem.objects.count() == CANDIDATE_COUNT
    assert plan.issued_count == AdaptivePlan.objects.get().issued_count


def test_stop_keeps_issued_work_then_budget_resumes_and_completion_issues_all(track):
    assessor = make_assessor(track)
    plan = start_plan(track, judgments=30)
    assign_all(track)
    plans.stop_plan(track, "test", actor=None)
    issued_count = PoolItem.objects.count()
    judge_until_idle(assessor)
    run_due_rounds()
    assert Judgment.objects.count() == PoolItem.objects.count() == issued_count < 30
    assert plan.rounds.last().judged_count == issued_count

    plans.add_budget(track, "test", judgments=7, actor=None)
    run_due_rounds()
    judge_until_idle(assessor)
    assert Judgment.objects.count() == 37
    assert set(get_pooled_run_depths(track, "test").values()) == {None}

    plans.request_completion(track, "test", actor=None)
    run_pending_jobs()
    assert len(list_open_items(assessor)) == CANDIDATE_COUNT - 37
    assert set(get_pooled_run_depths(track, "test").values()) == {30}
    actions = set(AuditEvent.objects.values_list("action", flat=True))
    assert {"pool.stopped", "pool.budget_added", "pool.completed"} <= actions
    with pytest.raises(ValidationError, match="complete"):
        plans.add_budget(track, "test", judgments=1, actor=None)


def test_budget_in_hours_follows_the_measured_pace(track):
    assessor = make_assessor(track)
    plan = start_plan(track, hours=1, seconds_each=36, backlog_size=10)
    assert plan.budget == 100
    assign_all(track)
    judge_until_idle(assessor, seconds=72)
    assert Judgment.objects.count() == 50


def test_higher_twice_percent_is_charged_to_the_budget(track):
    plan = start_plan(track, judgments=20)
    assert plan.issued_count == 15
    with pytest.raises(ValidationError, match="adds 15 second opinions.* 5 judgments left"):
        set_twice_percent(track, 100, actor=None)
    plans.add_budget(track, "test", judgments=10, actor=None)
    set_twice_percent(track, 100, actor=None)
    run_pending_jobs()
    plan.refresh_from_db()
    assert (plan.issued_count, PoolItem.objects.count()) == (30, 15)


def test_top_up_adds_a_late_run_and_each_task_gets_estimates(track, estimates_patch):
    german_task = factories.make_task(
        track, slug="german", only_topics=["1", "2"], measures=["RR", "P@5"]
    )
    german_task.collections.set(track.get_collections().filter(slug="de"))
    make_run(track, dict.fromkeys("12", "de1 de2 de3"), task=german_task)
    plan = start_plan(track, judgments=1000, backlog_size=1000)
    late_run = make_run(track, {"1": "en77 de77"}, is_late=True)
    with pytest.raises(ValidationError, match="already started"):
        start_plan(track, judgments=5)
    start_plan(track, include_late=True)
    withdrawn_run = Run.objects.order_by("pk").first()
    withdraw_run(withdrawn_run, actor=None)
    make_assessor(track)
    estimates_patch.undo()
    assign_all(track)

    assert PoolItem.objects.count() == CANDIDATE_COUNT + 2
    estimates = RoundEstimate.objects.filter(round=plan.rounds.last()).order_by("task")
    assert [(row.measure, row.pool_size) for row in estimates] == [("AP", 122), ("P@5", 31)]
    assert {late_run.pk, withdrawn_run.pk} & set(map(int, estimates[0].run_order)) == {late_run.pk}


def test_rounds_survive_topics_and_runs_leaving(track):
    assessor = make_assessor(track)
    start_plan(track, judgments=50)
    assign_all(track)
    topics = list(track.topics.all())
    review_topic(topics[0], decision="rejected", actor=None)
    move_topic(topics[1], "training", actor=None)
    topics[2].delete()
    withdraw_run(Run.objects.first(), actor=None)
    previous_ids = list(PoolItem.objects.values_list("pk", flat=True))
    run_due_rounds()
    judge_until_idle(assessor)
    new_items = PoolItem.objects.exclude(pk__in=previous_ids)
    assert set(new_items.values_list("topic", flat=True)) == {topics[3].pk}

    assert start_plan(track, judgments=10, split="training").issued_count
    review_topic(topics[3], decision="rejected", actor=None)
    assert run_due_rounds() == 1


def test_only_human_grades_train_and_imported_ones_are_not_issued(track):
    import_grades(track, {(topic, "en1"): 1 for topic in TOPICS})
    all_labels = {(topic, document): 0 for topic in TOPICS for document in DOCUMENTS}
    import_grades(track, all_labels, name="llm", kind="model")
    with pytest.raises(ValidationError, match="There are: llm"):
        start_plan(track, judgments=5, model_source="earlier")
    model_account = make_assessor(track)
    track.campaign.roles.filter(user=model_account).update(is_model=True)
    plan = start_plan(track, judgments=1000, model_source="llm", backlog_size=1000)
    assign_all(track)
    assert judge_items(model_account)
    run_due_rounds()
    assert (plan.rounds.last().judged_count, plan.rounds.last().model_source) == (4, "llm")
    assert not list_open_items(model_account)

    assign_all(track, among=[make_assessor(track)])
    assign_all(track, taking_from=model_account)
    assert PoolItem.objects.count() == CANDIDATE_COUNT - 4
    assert not PoolItem.objects.filter(document="en1").exists()


def test_texts_are_a_feature_once_they_are_imported(track):
    def load_embedded_documents():
        (task_pool,) = load_task_pools(plan, pl.DataFrame(schema=CANDIDATE_GRADE_SCHEMA))
        coordinates = task_pool.text_coordinates
        return coordinates if coordinates is None else set(coordinates["document"])

    plan = start_plan(track, judgments=30)
    assert load_embedded_documents() is None
    german = track.get_collections().get(slug="de")
    add_documents(german, {"other": "Kein Kandidat"})
    assert load_embedded_documents() == set()
    add_documents(german, {"de1": "Rote Äpfel", "de2": "Grüne Äpfel", "de3": "Ein Fluss"})
    assert load_embedded_documents() == {"de1", "de2", "de3"}
    make_assessor(track)
    assign_all(track)
    assert plan.rounds.count() == 2
