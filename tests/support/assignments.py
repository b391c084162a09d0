"""Helpers that create an assessor with one assignment on configurable documents."""

import json
import wave
from io import BytesIO
from types import SimpleNamespace
from zipfile import ZipFile

from django.urls import reverse
from matplotlib.image import imsave

from assessments.assignments.manual import create_assignment
from assessments.models import Judgment, PoolItem
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.storage.files import save_file
from tests.support import factories

GRADES = {"0": "Not relevant", "1": "Partly relevant", "2": "Relevant"}


def make_png():
    image = BytesIO()
    imsave(image, [[0, 1], [1, 0]], format="png")
    return image.getvalue()


def make_wav(seconds=5):
    buffer = BytesIO()
    with wave.open(buffer, "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes([128]) * 8000 * seconds)
    return buffer.getvalue()


def add_example_image(topic):
    file_name = save_file("examples", BytesIO(make_png()))
    return topic.images.create(name="example.png", content_type="image/png", file=file_name)


def make_assignment_fixture(documents=6, language="en", absent=()):
    """Create a track with one pooled topic and assign it to a new assessor.

    `documents` is a count, or records in judging order, whose ids default to d1, d2 and so on.
    A record may reference "picture.png" and "sound.wav". The ids in `absent` are pooled but not
    imported.
    """
    if isinstance(documents, int):
        documents = [{"text": f"Bees visit flower {n}."} for n in range(1, documents + 1)]
    records = [{"id": f"d{number}", **record} for number, record in enumerate(documents, 1)]
    campaign = factories.make_campaign()
    track = factories.make_track(campaign, topics=(), grades=GRADES, topics_release_at=None)
    topic = factories.make_topic(track, "401", "Bees and pesticides")
    collection = factories.make_collection(campaign, language=language)
    factories.make_task(track)
    archive = BytesIO()
    with ZipFile(archive, "w") as zip_file:
        zip_file.writestr(
            "documents.jsonl", "".join(json.dumps(record) + "\n" for record in records)
        )
        for field, name, make_content in [
            ("image", "picture.png", make_png),
            ("audio", "sound.wav", make_wav),
        ]:
            if any(field in record for record in records):
                zip_file.writestr(name, make_content())
    job = import_documents(
        collection, factories.make_uploaded_file("documents.zip", archive.getvalue()), actor=None
    )
    run_pending_jobs()
    job.refresh_from_db()
    assert job.state == "done", (job.result, job.error)
    items = PoolItem.objects.bulk_create(
        PoolItem(topic=topic, document=document, language=language, order=order)
        for order, document in enumerate([*(record["id"] for record in records), *absent])
    )
    assessor = factories.make_user_with_role(campaign, "assessor")
    assignment = create_assignment(topic, language, assessor, actor=None)
    return SimpleNamespace(
        campaign=campaign,
        track=track,
        topic=topic,
        items=items,
        assessor=assessor,
        assignment=assignment,
        url=get_judging_url(assignment),
    )


def get_judging_url(assignment):
    return reverse("judging", args=[assignment.topic.track.campaign.slug, assignment.pk])


def reassign_seat(assignment_fixture, seat="primary"):
    """Assign `seat` to a new assessor and return the assignment."""
    assessor = factories.make_user_with_role(assignment_fixture.campaign, "assessor")
    return create_assignment(
        assignment_fixture.topic,
        assignment_fixture.assignment.language,
        assessor,
        seat=seat,
        actor=None,
    )


def get_stored_grades(**filters):
    """Return the stored grade by document id, for the judgments that match `filters`."""
    return dict(Judgment.objects.graded().filter(**filters).values_list("item__document", "grade"))
