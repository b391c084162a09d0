"""Merging the nugget file that a campaign file names."""

from django.conf import settings
from django.db import transaction

from campaign.common.locks import lock_row
lazy from campaign.topics.changes import compute_digest
lazy from cranfield.formats.row_diagnostics import format_excerpt
lazy from cranfield.rag.nuggets import Nugget, read_nuggets
lazy from poolhouse.campaign_file.merge import format_values
lazy from poolhouse.campaign_file.topics import TopicLoader
lazy from poolhouse.track_types.rag import nugget_store
lazy from poolhouse.track_types.rag.models import StoredNugget
lazy from poolhouse.track_types.rag.nugget_edits import count_nugget_judgments


def load_nuggets(loader: TopicLoader) -> None:
    """Merge each topic's list of nuggets, as one value, into the track of `loader`."""
    merge, track = loader.merge, loader.track
    file_topics = _read_file_topics(loader) if "nuggets" in loader.section else {}
    with transaction.atomic(), merge.locate_errors(loader.location.join("nuggets")):
        lock_row(track)
        stored_topics = nugget_store.get_stored_nuggets(track) if file_topics else {}
        new_topics, added_ids = {}, []
        for topic, nuggets in file_topics.items():
            record_key, stored_nuggets = f"topics.{topic}.nuggets", stored_topics.get(topic, [])
            if (
                nuggets
                and not stored_nuggets
                and (record_key not in loader.record.digests or topic in loader.added_ids)
            ):
                added_ids.append(topic)
                new_topics[topic] = nuggets
            elif _should_replace(loader, topic, nuggets, stored_nuggets):
                new_topics[topic] = nuggets
            loader.record.digests[record_key] = compute_digest(_describe_nuggets(nuggets))
        merge.list_additions(loader.location.extend("nuggets"), added_ids)
        merge.has_changed_qrels_inputs |= bool(new_topics)
        if merge.is_applying and new_topics:
            try:
                nugget_store.store_nuggets(track, new_topics, actor=None)
            except nugget_store.UnconfirmedChangesError as error:
                # Only --use-file selects a list that discards judgments.
                token = error.change_set.token
                nugget_store.store_nuggets(track, new_topics, confirm=token, actor=None)
        merge.save_record(loader.record)


def _read_file_topics(loader: TopicLoader) -> dict[str, list[Nugget]]:
    nugget_file = read_nuggets(loader.section["nuggets"], limits=settings.LIMITS)
    known_ids = {*loader.texts, *loader.track.topics.values_list("identifier", flat=True)}
    for topic, line in nugget_file.lines.items():
        if topic not in known_ids:
            reason = f"topic {format_excerpt(topic)} is not one of the track's topics"
            nugget_file.report.warn("unknown topic", reason, "Its nuggets are left out.", line)
    loader.merge.print_warnings(nugget_file.report)
    loaded_ids = known_ids - loader.deleted_ids
    return {topic: nuggets for topic, nuggets in nugget_file.topics.items() if topic in loaded_ids}


def _should_replace(
    loader: TopicLoader, topic: str, nuggets: list[Nugget], stored_nuggets: list[Nugget]
) -> bool:
    """Return whether the file wins. A judgment of a nugget that it drops is a site's change."""
    file_value, site_value = _describe_nuggets(nuggets), _describe_nuggets(stored_nuggets)
    if file_value == site_value:
        return False
    dropped_rows = (
        StoredNugget.objects.accepted()
        .filter(topic__track=loader.track, topic__identifier=topic)
        .exclude(text__in=[nugget.text for nugget in nuggets])
        .exclude(key__in=[nugget.key for nugget in nuggets])
    )
    file_text, site_text = format_values(file_value, site_value)
    if judgment_count := count_nugget_judgments(loader.track, list(dropped_rows)):
        site_text += f" (judgments that the file would discard: {judgment_count:,})"
    base_digest = loader.record.digests.get(f"topics.{topic}.nuggets")
    return loader.merge.resolve(
        loader.location.join("nuggets").extend(topic),
        file_text,
        site_text,
        file_changed=base_digest != compute_digest(file_value),
        site_changed=base_digest != compute_digest(site_value) or judgment_count > 0,
    )


def _describe_nuggets(nuggets: list[Nugget]) -> list[str]:
    return sorted(f"{nugget.text} ({nugget.importance})" for nugget in nuggets)
