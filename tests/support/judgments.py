"""Helpers that create pool items, judgments and qrels versions."""

from uuid import uuid4

from django.urls import reverse

from assessments.judgments.imports import import_judgments
from assessments.models import Judgment, PoolItem
from assessments.qrels.versions import request_qrels_freeze
from campaign.jobs import run_pending_jobs
from campaign.storage.files import load_table
from tests.support import factories

GRADE_SCALE = {"0": "Not relevant", "1": "Partly", "2": "Highly"}


def make_graded_track(topics=("1", "2"), **fields):
    track = factories.make_track(
        factories.make_campaign(), topics=topics, **{"grades": GRADE_SCALE, **fields}
    )
    factories.make_task(track)
    return track


def get_or_create_pool_item(track, topic, document, language="en"):
    return PoolItem.objects.get_or_create(
        topic=track.topics.get(identifier=topic),
        document=document,
        defaults={"language": language, "order": 0},
    )[0]


def make_judgment(item, grade, seat="primary", assessor=None, **fields):
    """Create a judgment that supersedes the current one of `assessor` (default: a new user)."""
    assessor = assessor or factories.make_user()
    previous_judgments = item.judgments.current().filter(assessor=assessor, seat=seat)
    replaces = previous_judgments.first()
    previous_judgments.update(is_current=False)
    return Judgment.objects.create(
        item=item,
        assessor=assessor,
        seat=seat,
        grade=grade,
        key=uuid4(),
        replaces=replaces,
        topic_revision=1,
        **fields,
    )


def import_test_judgments(track, text, name="outside", **options):
    return import_judgments(
        track, factories.make_uploaded_file("qrels.txt", text), name=name, actor=None, **options
    )


def create_qrels_version(track, **options):
    job = request_qrels_freeze(track, actor=None, **options)
    run_pending_jobs()
    job.refresh_from_db()
    assert job.state == "done", job.error
    return track.qrels_versions.get(number=job.result["version"])


def read_version_grades(version):
    rows = load_table(version.file, ["topic", "document", "grade"]).iter_rows()
    return {(topic, document): grade for topic, document, grade in rows}


def get_track_url(name, track, *args):
    return reverse(name, args=[*track.url_args, *args])
