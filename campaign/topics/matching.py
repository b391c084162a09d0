"""Finding the topics that two tracks have in common."""

from collections import defaultdict

import polars as pl
from django.core.cache import caches

from campaign.models import QrelsVersion, Split, TopicText, Track
from campaign.storage.files import load_table


def match_topics(version: QrelsVersion, other_track: Track) -> set[tuple[str, str]]:
    """Return the pairs (id in the track of `version`, id in `other_track`) of equal topics.

    Topics are equal if they have the same text in some language, or if they have the same id
    and a relevant document in common. An equal id is not enough: tracks number topics from 1.
    """
    own_ids, other_ids = _group_ids_by_text(version.track), _group_ids_by_text(other_track)
    pairs = {
        (own_id, other_id)
        for normalized_text in own_ids.keys() & other_ids.keys()
        for own_id in own_ids[normalized_text]
        for other_id in other_ids[normalized_text]
    }
    if other_version := QrelsVersion.objects.get_latest_frozen(other_track, Split.TEST):
        topics = caches["derived"].get_or_set(
            f"shared-relevant:{version.file.name}:{other_version.file.name}",
            lambda: _find_topics_with_shared_relevant(version, other_version),
        )
        pairs |= {(topic, topic) for topic in topics or ()}
    return pairs


def _find_topics_with_shared_relevant(first: QrelsVersion, second: QrelsVersion) -> list[str]:
    shared_rows = _load_relevant(first).join(_load_relevant(second), ["topic", "document"])
    return shared_rows["topic"].unique().to_list()


def _group_ids_by_text(track: Track) -> dict[str, set[str]]:
    texts = TopicText.objects.filter(topic__track=track)
    ids_by_text = defaultdict(set)
    for topic_id, title, description in texts.values_list(
        "topic__identifier", "title", "description"
    ):
        if normalized_text := " ".join((title or description).casefold().split()):
            ids_by_text[normalized_text].add(topic_id)
    return ids_by_text


def _load_relevant(version: QrelsVersion) -> pl.DataFrame:
    qrels = load_table(version.file, ["topic", "document", "grade"])
    return qrels.filter(pl.col("grade") > 0).select("topic", "document").cast(pl.String)
