"""Adds two large tracks to the access tests' campaign, and times the jobs that build them."""

import copy
import random
from collections.abc import Iterable, Iterator
from itertools import islice
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from assessments.assignments.allocation import assign_automatically
from assessments.judgments.imports import import_judgments
from assessments.models import Assignment, Judgment, PoolItem
from assessments.pools.build import build_pool
from assessments.qrels.versions import request_qrels_freeze
from assessments.search.searcher import TopicSearcher
from benchmarks.surface.files import CampaignFiles
from benchmarks.surface.timer import Timer
from campaign.jobs import run_pending_jobs
from campaign.models import AuditEvent, QrelsVersion, Task
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.exports.jobs import request_export
from runs.baselines.fusion import request_fusion
from runs.baselines.jobs import request_baselines
from runs.leaderboards.queries import get_live_leaderboard
from runs.models import Export, Run
from runs.releases.publish import release_results
from tests.access import matrix
from tests.access.fixtures import build_released_fixture
from tests.access.test_every_url import RULE_MODULES
from tests.support import factories

# The pool's depth, the percentage that is judged twice, and the share of grades that were changed.
JUDGING_BY_SHAPE = {"small": (20, 10, 0.03), "clef": (100, 10, 0.03), "clef10x": (1000, 100, 0.26)}
ASSESSOR_COUNT = 20
MEMBERS_PER_TEAM = 3


def build_fixtures(shape: str, files: CampaignFiles, timer: Timer) -> list[SimpleNamespace]:
    """Return two fixtures for the access rules: one with the large objects, and the original."""
    small = build_released_fixture(RULE_MODULES.values())
    large, organizer = copy.copy(small), small.users["organizer"]

    def time_job(name: str, request: Any) -> None:
        timer.time_call("job", name, lambda: (request(), run_pending_jobs()))

    timer.time_call("command", "load", lambda: load_campaign_file(files / "campaign.toml"))
    task = large.task = Task.objects.get(slug="large")
    track = large.track = task.track
    large.collection = large.open_collection = task.collections.get()
    large.run = Run.objects.filter(task=task).earliest("pk")
    large.submission = large.run.submission
    for team in small.campaign.teams.filter(name__startswith="Group"):
        for _ in range(MEMBERS_PER_TEAM):
            factories.make_member(team)
    for _ in range(ASSESSOR_COUNT - len(matrix.ASSESSORS)):
        factories.make_user_with_role(small.campaign, "assessor")

    depth, twice_percent, revised_share = JUDGING_BY_SHAPE[shape]
    time_job(
        "build the pool",
        lambda: build_pool(track, depth=depth, twice_percent=twice_percent, actor=organizer),
    )
    time_job("assign topics", lambda: assign_automatically(track, actor=organizer))
    _judge_all(track, revised_share)
    large.assignment = Assignment.objects.in_split(track, "test").filter(
        assessor=small.users["assessor"], seat="primary"
    )[0]
    large.topic = large.assignment.topic
    large.item = PoolItem.objects.filter(topic=large.topic, is_judged_twice=True)[0]
    import_options = {"name": "labels", "kind": "model", "actor": organizer}
    large.source, *_ = import_judgments(track, files / "labels.txt", **import_options)
    time_job(
        "index the documents",
        lambda: TopicSearcher.for_author(organizer, large.topic, "en").search(""),
    )
    time_job("make a baseline", lambda: request_baselines(task, actor=organizer))
    run_ids = list(Run.objects.filter(task=task).values_list("pk", flat=True)[:10])
    time_job(
        "fuse ten runs", lambda: request_fusion(task, runs=run_ids, method="rrf", actor=organizer)
    )
    large.fused = Run.objects.get(task=task, origin="fused")
    time_job("freeze qrels and rescore", lambda: request_qrels_freeze(track, actor=organizer))
    large.version = QrelsVersion.objects.get_latest_frozen(track, "test")

    qa_task = Task.objects.get(slug="answers")
    time_job("pool the answers", lambda: build_pool(qa_task.track, actor=organizer))
    key = get_live_leaderboard(qa_task, "test").rows[0].key
    large.qa = SimpleNamespace(
        track=qa_task.track, task=qa_task, key=key, assignments=small.qa.assignments
    )
    release_options = {"audience": "public", "with_qrels": True, "actor": organizer}
    time_job("release", lambda: release_results(track, [task], **release_options))
    release_results(qa_task.track, [qa_task], **release_options)
    time_job("export", lambda: request_export(small.campaign, kind="collection", actor=organizer))
    large.export = Export.objects.latest("pk")
    return [large, small]


@transaction.atomic
def _judge_all(track: Any, revised_share: float) -> None:
    """Insert judgments in pool order, so that topics are interleaved as in a real campaign."""
    rng = random.Random(1)
    assessor_ids = {
        (row.topic_id, row.seat): row.assessor_id
        for row in Assignment.objects.in_split(track, "test")
    }
    items = PoolItem.objects.in_split(track, "test").order_by("order")
    first_pk = Judgment.objects.latest("pk").pk + 1

    def generate_judgments() -> Iterator[dict[str, Any]]:
        pk = first_pk
        for item, topic, is_twice in items.values_list("pk", "topic", "is_judged_twice"):
            grade = rng.choices(range(4), [88, 5, 4, 3])[0]
            for seat in ("primary", "second")[: 1 + is_twice]:
                replaces = None
                for is_current in (False, True)[rng.random() > revised_share :]:
                    yield {
                        "id": pk,
                        "item_id": item,
                        "assessor_id": assessor_ids[topic, seat],
                        "seat": seat,
                        "grade": grade if rng.random() < 0.95 else rng.randrange(4),
                        "is_flagged": rng.random() < 0.001,
                        "key": uuid4().hex,
                        "replaces_id": replaces,
                        "is_current": is_current,
                        "seconds": rng.expovariate(1 / 30),
                    }
                    replaces, pk = pk, pk + 1

    _insert_rows(Judgment(topic_revision=1, created_at=timezone.now()), generate_judgments())
    event = AuditEvent(campaign=track.campaign, action="judgment.saved", subject="A topic")
    actor_ids = Judgment.objects.filter(pk__gte=first_pk).values_list("assessor", flat=True)
    event.details, event.at = {"judgments": 1}, timezone.now()
    _insert_rows(event, ({"actor_id": assessor} for assessor in actor_ids))


def _insert_rows(model: Model, rows: Iterable[dict[str, Any]]) -> None:
    """Insert a copy of `model` per row, with the row's columns. bulk_create would take minutes."""
    default_columns = {
        field.column: field.get_db_prep_save(field.value_from_object(model), connection)
        for field in model._meta.fields
        if not field.primary_key
    }
    rows = iter(rows)
    while batch := [default_columns | row for row in islice(rows, 50_000)]:
        columns = ", ".join(map(connection.ops.quote_name, batch[0]))
        placeholders = ", ".join(["%s"] * len(batch[0]))
        with connection.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({placeholders})",
                [list(row.values()) for row in batch],
            )
