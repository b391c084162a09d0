"""The demo's adaptive judging in progress, with a simulated assessor."""

import threading
from uuid import uuid4

from django.db import transaction

from assessments.adaptive.plans import get_plan, request_adaptive_build
from assessments.adaptive.rounds import enqueue_round
from assessments.assignments.allocation import assign_automatically
from assessments.assignments.manual import create_assignment
from assessments.judgments.save import save_judgment
from assessments.models import Assignment, PoolItem
from campaign.jobs.synchronous import run_jobs_to_completion
from campaign.models import Split, Track, User
from cranfield.formats.qrels import read_qrels
from poolhouse.demo.setup import (
    ADAPTIVE_TRACK_SLUG,
    DATA_DIRECTORY,
    LANGUAGES,
    SIMULATED_ASSESSOR_NAME,
    VISITING_ASSESSOR_NAME,
)

POOL_DEPTH = 20
JUDGMENT_BUDGET = 90
BACKLOG_SIZE = 12
SIMULATED_ROUND_COUNT = 3


def simulate_rounds(stop_event: threading.Event) -> None:
    """Start adaptive judging, replay the demo's labels, and give the topics to the visitor."""
    track = Track.objects.get(slug=ADAPTIVE_TRACK_SLUG)
    assessor = User.objects.get(name=SIMULATED_ASSESSOR_NAME)
    labels = read_qrels(DATA_DIRECTORY / track.slug / "labels.txt").judgments
    grades = {(row["topic"], row["document"]): row["grade"] for row in labels.to_dicts()}
    build_job = request_adaptive_build(
        track, depth=POOL_DEPTH, judgments=JUDGMENT_BUDGET, backlog_size=BACKLOG_SIZE, actor=None
    )
    run_jobs_to_completion([build_job])
    plan = get_plan(track, Split.TEST)
    run_jobs_to_completion([enqueue_round(plan)])
    assign_automatically(track, among=[assessor], actor=None)
    for _round in range(SIMULATED_ROUND_COUNT):
        if stop_event.is_set():
            return
        items = PoolItem.objects.in_split(track, Split.TEST).filter(judgments=None)
        with transaction.atomic():
            for item in items.select_related("topic"):
                grade = grades[item.topic.identifier, item.document]
                save_judgment(assessor=assessor, item=item, grade=grade, key=uuid4())
        run_jobs_to_completion([enqueue_round(plan)])
    visitor = User.objects.get(name=VISITING_ASSESSOR_NAME)
    with transaction.atomic():
        assignments = Assignment.objects.current().filter(assessor=assessor)
        for assignment in sorted(assignments, key=lambda entry: LANGUAGES.index(entry.language)):
            create_assignment(assignment.topic, assignment.language, visitor, actor=None)
