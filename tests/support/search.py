"""A small track whose documents can be searched."""

import json
from io import BytesIO
from types import SimpleNamespace

from PIL import Image

from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.storage.files import load_table
from tests.support import factories

ENGLISH = {
    "en1": "Solar panels on every roof",
    "en2": "Solar wind reaches the planets, far from any roof or town",
    "en3": "The river floods the town",
    "en4": "A recipe for bread",
}
GERMAN = {"de1": "Die Sonne scheint auf das Dach", "de2": "Der Fluss steigt", "de3": "Brot backen"}


def add_documents(collection, texts, *other_files, **fields):
    lines = (json.dumps({"id": id, "text": text, **fields}) for id, text in texts.items())
    import_documents(
        collection,
        [factories.make_uploaded_file("d.jsonl", "\n".join(lines)), *other_files],
        actor=None,
    )
    run_pending_jobs()
    collection.refresh_from_db()


def make_image_file(name, colour):
    content = BytesIO()
    Image.new("RGB", (8, 8), colour).save(content, "PNG")
    return factories.make_uploaded_file(name, content.getvalue())


def add_image_documents(collection, pictures):
    """Import one image document per entry of `pictures`, a dict from id to (caption, colour)."""
    records = [{"id": id, "text": text, "image": f"{id}.png"} for id, (text, _) in pictures.items()]
    files = [make_image_file(f"{id}.png", colour) for id, (_, colour) in pictures.items()]
    records_file = factories.make_uploaded_file(
        "pictures.jsonl", "\n".join(map(json.dumps, records))
    )
    import_documents(collection, [records_file, *files], actor=None)
    run_pending_jobs()
    collection.refresh_from_db()


def make_search_fixture():
    campaign = factories.make_campaign()
    track = factories.make_track(campaign, topics=())
    site = SimpleNamespace(campaign=campaign, track=track)
    site.topic = factories.make_topic(track, "1", "solar panels")
    site.topic.texts.create(language="de", title="Sonne")
    factories.make_topic(track, "2", "river").texts.create(language="de", title="Fluss")
    site.en = factories.make_collection(campaign, "en")
    site.de = factories.make_collection(campaign, "de", "de")
    add_documents(site.en, ENGLISH)
    add_documents(site.de, GERMAN)
    site.mono = factories.make_task(track, "mono", [site.en])
    site.mono_de = factories.make_task(track, "mono-de", [site.de], topic_languages=["de"])
    site.bili = factories.make_task(track, "bili", [site.de])
    site.multi = factories.make_task(track, "multi", [site.en, site.de])
    site.organizer = factories.make_user_with_role(campaign, "organizer")
    site.client = factories.create_client(site.organizer)
    return site


def read_ranked_ids(run):
    """Return the document ids of `run` by topic, in rank order."""
    rows = load_table(run.ranking).group_by("topic").agg("document")
    return dict(rows.rows())
