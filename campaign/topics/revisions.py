"""Applying edits from forms and imports to topic texts: versions, revisions and staleness."""

from collections.abc import Iterable
from typing import Any

from campaign.models import Topic, TopicText
from campaign.models.topics import TranslationChange
from cranfield.formats.topics.topic import TEXT_FIELDS

TEXT_CONTENT_FIELDS = (*TEXT_FIELDS, "extra")
# The fields that `revise_text` sets on a translation that becomes stale.
STALE_UPDATE_FIELDS = ["state", "previous_original"]
TEXT_UPDATE_FIELDS = [
    *TEXT_CONTENT_FIELDS,
    *STALE_UPDATE_FIELDS,
    "version",
    "original_version",
    "was_final",
]


def normalize_text(text: str) -> str:
    """Strip `text` and convert line endings to LF, so that a form's CRLF is not an edit."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def diff_text_fields(text: TopicText, field_values: dict[str, Any]) -> dict[str, list]:
    """Return {field: [old, new]} for each entry of `field_values` that differs from `text`."""
    new_values = {
        name: normalize_text(value) if name in TEXT_FIELDS else value
        for name, value in field_values.items()
    }
    return {
        name: [getattr(text, name), value]
        for name, value in new_values.items()
        if value != getattr(text, name)
    }


def apply_text_changes(text: TopicText, changes: dict[str, list]) -> None:
    for name, (_old, new) in changes.items():
        setattr(text, name, new)


def advance_revision(topic: Topic, text: TopicText) -> None:
    """Increment `topic.revision` in memory, because `text` is being edited or deleted.

    A text that has only ever been a draft is skipped: assessors judge against the original.
    """
    if text.state == TopicText.State.DRAFT and not text.was_final:
        return
    topic.revision += 1
    if text.language != topic.original_language:
        change = TranslationChange(topic=topic, revision=topic.revision, language=text.language)
        topic.unsaved_translation_changes.append(change)


def save_revisions(topics: Iterable[Topic]) -> None:
    """Save the changes of `advance_revision` to `topics`. The caller must hold the track lock."""
    topics = list(topics)
    # An upsert, because bulk_update is far slower and the lock blocks other writers.
    Topic.objects.bulk_create(
        topics, update_conflicts=True, update_fields=["revision"], unique_fields=["id"]
    )
    TranslationChange.objects.bulk_create(
        change for topic in topics for change in topic.unsaved_translation_changes
    )
    for topic in topics:
        topic.unsaved_translation_changes.clear()


def revise_text(
    topic: Topic, text: TopicText, changes: dict[str, list], texts: Iterable[TopicText]
) -> list[TopicText]:
    """Apply `changes` to `text`, and return the translations in `texts` that become stale.

    Nothing is saved, so that a file's many changes can be written together. The caller saves the
    texts, and passes `topic` to `save_revisions`.
    """
    previous_wording = {name: getattr(text, name) for name in TEXT_FIELDS}
    apply_text_changes(text, changes)
    advance_revision(topic, text)
    text.version += 1
    if text.language != topic.original_language:
        return []
    # Drafts keep their state, because STALE texts are published to teams.
    stale_translations = [
        other_text
        for other_text in texts
        if other_text is not text and other_text.state == TopicText.State.FINAL
    ]
    for translation in stale_translations:
        translation.state, translation.previous_original = TopicText.State.STALE, previous_wording
    return stale_translations
