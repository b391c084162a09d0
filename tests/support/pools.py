"""Helpers that create runs, pools and judgments for pooling, assignment and progress tests."""

from uuid import uuid4

import polars as pl
from django.core.files.base import ContentFile

from assessments.judgments.imports import import_judgments
from assessments.models import Judgment, PoolItem
from assessments.pools.build import build_pool
from campaign.jobs import run_pending_jobs
from campaign.models import DocumentBatch
from campaign.storage.files import save_table
from runs.models import Run
from tests.support import factories


def make_bilingual_track(topics=("1", "2"), **fields):
    """Create a track whose documents de1 to de999 are German and all others English."""
    campaign = factories.make_campaign()
    german = factories.make_collection(campaign, "de", "de", size=999)
    ids = pl.DataFrame({"id": sorted(f"de{n}" for n in range(1, 1000)), "language": "de"})
    DocumentBatch.objects.create(collection=german, size=999, index=save_table("documents", ids))
    factories.make_collection(campaign, "en", "en")
    track = factories.make_track(campaign, topics=topics, **fields)
    factories.make_task(track)
    return track


def make_run(track, lists, team=None, task=None, **fields):
    """Create a run. `lists` maps each topic to space-separated document ids in rank order."""
    rows = [
        (topic, document, -float(rank), rank)
        for topic, documents in sorted(lists.items())
        for rank, document in enumerate(documents.split(), 1)
    ]
    ranking = pl.DataFrame(rows, ["topic", "document", "score", "rank"], orient="row")
    return Run.objects.create(
        task=task or track.tasks.first(),
        team=team or factories.make_team(track.campaign),
        name=f"run{next(factories.name_counter)}",
        ranking=save_table("runs", ranking),
        lines=len(rows),
        topics=len(lists),
        **fields,
    )


def make_document_ids(prefix, count):
    return " ".join(f"{prefix}{number}" for number in range(1, count + 1))


def run_pool_build(track, **options):
    job = build_pool(track, actor=None, **options)
    run_pending_jobs()
    job.refresh_from_db()
    return job


def make_pool(track, sizes, **options):
    """Build a pool. `sizes` maps each topic to (English item count, German item count)."""
    lists = {
        topic: f"{make_document_ids('en', english)} {make_document_ids('de', german)}"
        for topic, (english, german) in sizes.items()
    }
    make_run(track, lists)
    assert run_pool_build(track, depth=2000, **options).state == "done"


def get_pool_items(topic="1", **filters):
    return PoolItem.objects.filter(topic__identifier=topic, **filters).order_by("document")


def get_pooled_ids(topic="1"):
    return " ".join(sorted(item.document for item in get_pool_items(topic)))


def make_assessor(track, name=None, languages=()):
    user = factories.make_user(name)
    return factories.make_user_with_role(
        track.campaign, "assessor", user, languages=list(languages)
    )


def make_judgments(assessor, items, grade=0, seat="primary", created_at=None, **fields):
    fields = {"assessor": assessor, "grade": grade, "seat": seat, "topic_revision": 1, **fields}
    judgments = Judgment.objects.bulk_create(
        Judgment(item=item, key=uuid4(), **fields) for item in items
    )
    if created_at:
        Judgment.objects.filter(pk__in=[judgment.pk for judgment in judgments]).update(
            created_at=created_at
        )
    return judgments


def import_grades(track, grades, name="earlier", **options):
    """Import `grades`, which maps (topic, document) to a grade, and return the source."""
    lines = "".join(f"{topic} 0 {item} {grade}\n" for (topic, item), grade in grades.items())
    file = ContentFile(lines.encode(), "qrels.txt")
    return import_judgments(track, file, name=name, actor=None, **options)[0]
