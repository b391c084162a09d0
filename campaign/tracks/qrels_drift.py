"""Differences between a track's current topics and documents and those of a qrels version."""

from typing import cast

import polars as pl
from django.core.cache import caches
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from campaign.documents.catalogs import Catalog, build_catalog
from campaign.models import QrelsVersion
from campaign.storage.files import load_table
from campaign.topics.deletions import get_deletion_times

LISTED_TOPIC_COUNT = 5


def find_removed_topics(version: QrelsVersion) -> list[str]:
    """Return the version's judged topics that were deleted, rejected or moved since freezing."""
    topics = version.track.topics.accepted().filter(split=version.split)
    current_ids = (
        set(topics.values_list("identifier", flat=True)) - get_deletion_times(version).keys()
    )
    removed_ids = [topic for topic in version.topic_identifiers if topic not in current_ids]
    judged_ids = (
        set(load_table(version.file, ["topic"])["topic"].unique()) if removed_ids else set()
    )
    return [topic for topic in removed_ids if topic in judged_ids]


def count_relocated_documents(version: QrelsVersion, other: QrelsVersion | None = None) -> int:
    """Count the judged documents of `version` with another collection or language in `other`.

    Without `other`, compare with what a new version would pin.
    """
    if not version.catalogs or (other and not other.catalogs):
        return 0
    pinned_catalog = Catalog.from_dict(version.catalogs[-1])
    if other:
        current_catalog = Catalog.from_dict(other.catalogs[-1])
    else:
        current_catalog = build_catalog(version.track.get_collections())
    if pinned_catalog == current_catalog:
        return 0

    def count_documents() -> int:
        document_ids = load_table(version.file, ["document"])["document"]
        locations = pinned_catalog.locate_items(document_ids).join(
            current_catalog.locate_items(document_ids), on="document", suffix="_now"
        )
        has_moved = pl.col("collection").ne_missing(pl.col("collection_now"))
        has_moved |= pl.col("language").ne_missing(pl.col("language_now"))
        # A document whose collection has left the track is scored by no task either way.
        is_in_track = pl.col("collection").is_in(
            [entry.id for entry in current_catalog.collections]
        )
        is_in_track |= pl.col("collection_now").is_not_null()
        return locations.filter(has_moved, is_in_track).height

    cache_key = f"relocated:{version.file.name}:{pinned_catalog!r}:{current_catalog!r}"
    return cast(int, caches["derived"].get_or_set(cache_key, count_documents))


def describe_drift(version: QrelsVersion) -> list[str]:
    """Return a sentence for each kind of change that only a new version would apply to scores."""
    sentences = []
    if removed_ids := find_removed_topics(version):
        example_ids = removed_ids[:LISTED_TOPIC_COUNT] + ["…"] * (
            len(removed_ids) > LISTED_TOPIC_COUNT
        )
        sentence = ngettext(
            "Version %(number)d still scores %(count)d topic that has since been deleted, "
            "rejected or moved: %(topics)s.",
            "Version %(number)d still scores %(count)d topics that have since been deleted, "
            "rejected or moved: %(topics)s.",
            len(removed_ids),
        )
        message_params = {
            "number": version.number,
            "count": len(removed_ids),
            "topics": ", ".join(example_ids),
        }
        sentences.append(sentence % message_params)
    if document_count := count_relocated_documents(version):
        sentence = ngettext(
            "Since version %(number)d, %(count)d judged document has joined or left a collection, "
            "or changed its language.",
            "Since version %(number)d, %(count)d judged documents have joined or left a "
            "collection, or changed their language.",
            document_count,
        )
        sentences.append(sentence % {"number": version.number, "count": document_count})
    if version.id_mapping_key != version.track.id_mapping_key:
        sentence = _("The track's id mapping has changed since version %(number)d.")
        sentences.append(sentence % {"number": version.number})
    return sentences
