"""A small classification track, built through the functions that pages and the API call."""

import json
import zipfile
from io import BytesIO
from types import SimpleNamespace
from uuid import uuid4

from django.urls import reverse

from assessments.qrels.versions import request_qrels_freeze
from campaign.jobs import run_pending_jobs
from campaign.models import Track
from campaign.tracks.updates import save_task, save_track
from poolhouse.track_types.classification.item_import import ItemImportOptions, import_items
from poolhouse.track_types.classification.label_settings import save_labels
from runs.submissions.upload import submit_run
from tests.support import factories

LABELS = ["cat", "dog", "sea lion"]
GOLD = {"i1": "cat", "i2": "cat", "i3": "cat", "i4": "dog", "i5": "dog", "i6": "sea lion"}


def format_label_table(labels):
    """Return a run or gold file. A value is a label or a list of labels."""
    cells = (value if isinstance(value, str) else ";".join(value) for value in labels.values())
    return "id\tlabel\n" + "".join(map("{}\t{}\n".format, labels, cells, strict=True))


def format_item_file(gold):
    records = ({"id": key, "text": f"Text of {key}", "class": value} for key, value in gold.items())
    return "".join(json.dumps(record) + "\n" for record in records)


def make_label_site(campaign=None, *, labels=LABELS, multi_label=False, slug="pets", team=None):
    """Create a track with released, empty splits, and a task on an empty collection."""
    campaign = campaign or factories.make_campaign()
    track = Track(campaign=campaign, slug=slug, title=slug, kind="classification")
    track.topics_release_at = track.training_release_at = factories.get_time_from_now(-1)
    save_track(track, actor=None)
    save_labels(track, labels, multi_label=multi_label, actor=None)
    collection = factories.make_collection(campaign, slug)
    task = track.build_task(slug=slug, title=slug, topic_languages=["en"])
    save_task(task, [collection], actor=None)
    team = team or factories.make_team(campaign)
    return SimpleNamespace(
        campaign=campaign, track=track, collection=collection, task=task, team=team
    )


def import_item_text(site, text, file_name="items.jsonl", **options):
    """Import an item file, and return the finished job."""
    upload = factories.make_uploaded_file(file_name, text)
    job = import_items(
        site.track, site.collection, upload, ItemImportOptions(**options), actor=None
    )
    run_pending_jobs()
    job.refresh_from_db()
    site.track.refresh_from_db()
    return job


def submit_labels(site, name, labels, **options):
    """Upload a run, by default exempt from the team's rules, and return the checked submission."""
    options = {"actor": None, "exempt": True, **options}
    upload = factories.make_uploaded_file(f"{name}.tsv", format_label_table(labels))
    details = {"name": name, "topic_language": "en"}
    submission = submit_run(
        task=site.task, team=site.team, upload=upload, details=details, **options
    )
    run_pending_jobs()
    submission.refresh_from_db()
    return submission


def freeze_labels(site, **options):
    request_qrels_freeze(site.track, actor=None, **options)
    run_pending_jobs()


def send_labels(client, assignment, document, labels, **fields):
    """Save a judgment through the API, and return its result."""
    judgment = {"assignment": assignment.pk, "document": document, "key": uuid4(), "grade": 0}
    url = reverse("api:my-judgment-list", args=[assignment.topic.track.campaign.slug])
    body = {"judgments": [judgment | {"labels": labels} | fields]}
    return client.post(url, body, format="json").json()["results"][0]


def read_archive(response):
    with zipfile.ZipFile(BytesIO(b"".join(response.streaming_content))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
