"""Exporting documents and topics. Each function also updates its campaign.toml `section`."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from campaign.documents.catalogs import Catalog, build_catalog
from campaign.documents.downloads import DOCUMENTS_FILE_NAME, iter_collection_files
from campaign.documents.reader import load_superseded_ids
from campaign.models import Collection, DocumentBatch, Topic, TopicImage, TopicText, Track
from campaign.models.collections import DeletedImport
from campaign.storage.files import load_table, open_file
from campaign.topics.downloads import convert_to_file_topic, get_image_archive_path
from cranfield.formats.topics import write_topics
from poolhouse.campaign_file.schema import SPLIT_KEYS
from poolhouse.exports.topic_selection import ExportedTopics
from poolhouse.exports.writers import ExportFile

GZIP_WBITS = 16 + zlib.MAX_WBITS
ID_BATCH_SIZE = 100_000
DELETED_TOPIC_TITLE = "Deleted after the qrels were frozen"


def export_documents(collection: Collection, section: dict[str, Any]) -> Iterator[ExportFile]:
    """Yield the document files. A restricted collection has only ids and languages, for scoring."""
    batches = list(collection.batches.prefetch_related("files"))
    directory = f"documents/{collection.slug}"
    if batches and collection.is_restricted:
        section["files"] = [f"{directory}/ids.jsonl.gz"]
        yield section["files"][0], _compress_ids(_load_listed_ids(batches))
    elif batches:
        section["files"] = [f"{directory}/{DOCUMENTS_FILE_NAME}"]
        for path, blocks in iter_collection_files(batches):
            yield f"{directory}/{path}", blocks
    if (deleted_ids := _load_deleted_ids(collection)).height:
        path = f"{directory}/deleted-ids.jsonl.gz"
        section.setdefault("files", []).append(path)
        yield path, _compress_ids([deleted_ids])


def _load_listed_ids(batches: list[DocumentBatch]) -> Iterator[pl.DataFrame]:
    for batch in batches:
        superseded_ids = list(load_superseded_ids(batch, batches))
        yield load_table(batch.index, ["id", "language"]).filter(
            ~pl.col("id").is_in(superseded_ids)
        )


def _load_deleted_ids(collection: Collection) -> pl.DataFrame:
    """Return the ids that the collection holds only through deleted imports, with languages."""
    deleted_imports = DeletedImport.objects.filter(collection=collection)
    ids = [load_table(deleted_import.index, ["id"])["id"] for deleted_import in deleted_imports]
    if not ids:
        return pl.DataFrame()
    track_collections = Collection.objects.filter(tasks__track__in=collection.tasks.values("track"))
    catalog = build_catalog({collection, *track_collections})
    stored_batches = DocumentBatch.objects.filter(
        collection__in=[entry.id for entry in catalog.collections]
    )
    stored_files = set(stored_batches.values_list("index", flat=True))
    stored_catalog = Catalog([], [index for index in catalog.indexes if index.file in stored_files])
    unlisted_documents = stored_catalog.locate_documents(pl.concat(ids)).filter(
        pl.col("collection").is_null()
    )
    locations = catalog.locate_documents(unlisted_documents["document"]).filter(
        collection=collection.pk
    )
    return locations.select(id="document", language="language").sort("id")


def _compress_ids(tables: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    compressor = zlib.compressobj(1, wbits=GZIP_WBITS)
    for table in tables:
        for chunk in table.iter_slices(ID_BATCH_SIZE):
            yield compressor.compress(chunk.write_ndjson().encode())
    yield compressor.flush()


def export_topics(
    track: Track, exported_topics: ExportedTopics, section: dict[str, Any]
) -> Iterator[ExportFile]:
    """Yield example images, and a topic file per split and language without draft translations."""
    stored_topics, directory = exported_topics.get_stored_topics(track), f"topics/{track.slug}"
    images = defaultdict(list)
    for image in TopicImage.objects.filter(topic__in=stored_topics).select_related("topic"):
        images[image.topic_id].append(image)
        path = f"{directory}/{get_image_archive_path(image)}"
        section.setdefault("example_images", {}).setdefault(image.topic.identifier, []).append(path)
        with open_file(image.file) as file:
            yield path, file.read()
    for split, (key, _qrels) in SPLIT_KEYS.items():
        split_ids = exported_topics.get_split_ids(split)
        texts = TopicText.objects.filter(topic__in=stored_topics, topic__identifier__in=split_ids)
        placeholders = [
            _build_placeholder(track, topic)
            for topic in split_ids
            if topic in exported_topics.deleted
        ]
        topics_by_language, original_counts = defaultdict(list), Counter[str]()
        for text in [*texts.select_related("topic").order_by("topic", "pk"), *placeholders]:
            is_original = text.language == text.topic.original_language
            original_counts[text.language] += is_original
            if is_original or text.state != TopicText.State.DRAFT:
                topics_by_language[text.language].append(
                    convert_to_file_topic(text, track, images[text.topic_id])
                )
        # To `load`, the first language is the original.
        for language in sorted(topics_by_language, key=lambda code: -original_counts[code]):
            path = section.setdefault(key, {})[language] = f"{directory}/{split}-{language}.jsonl"
            yield path, write_topics(topics_by_language[language], "jsonl")


def _build_placeholder(track: Track, identifier: str) -> TopicText:
    topic = Topic(track=track, identifier=identifier, original_language="en")
    return TopicText(topic=topic, language="en", title=DELETED_TOPIC_TITLE)
