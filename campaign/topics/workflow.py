"""Proposing, reviewing, editing, translating and moving topics."""

import re
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from campaign import hooks
from campaign.audit.log import record_event, save_and_record
from campaign.common.locks import lock_row
from campaign.common.validators import parse_language_code
from campaign.models import Split, Topic, TopicComment, TopicText, Track, User
from campaign.topics.revisions import (
    STALE_UPDATE_FIELDS,
    apply_text_changes,
    diff_text_fields,
    revise_text,
    save_revisions,
)
from campaign.topics.splits import require_move_confirmation
from campaign.topics.withdrawals import record_topic_withdrawals
from cranfield.diagnostics import Report
from cranfield.formats.ids import validate_id
from cranfield.formats.topics.topic import TEXT_FIELDS

NUMBERED_ID_PATTERN = re.compile(r"(.*?)([0-9]{1,18})")
RELEASE_FIELDS = {"test": "topics_release_at", "training": "training_release_at"}


class EditConflict(ValidationError):
    """The text, or the original that it translates, changed while someone was editing it."""


@transaction.atomic
def propose_topic(
    track: Track,
    field_values: dict[str, Any],
    *,
    language: str,
    identifier: str = "",
    split: str = Split.TEST,
    actor: User | None,
) -> Topic:
    """Create a topic in state PROPOSED. An empty `identifier` gets the track's next number."""
    language = parse_language_code(language)
    lock_row(track)
    topic = Topic(track=track, split=split, state=Topic.State.PROPOSED, author=actor)
    topic.identifier = (
        _validate_new_id(track, identifier) if identifier else _generate_next_id(track)
    )
    topic.original_language = language
    save_and_record(topic, track.campaign, actor)
    text = TopicText(topic=topic, language=language)
    apply_text_changes(text, diff_text_fields(text, field_values))
    _require_nonempty_text(text)
    text.save()
    return topic


def _validate_new_id(track: Track, identifier: str) -> str:
    report = Report("")
    if (valid_id := validate_id(identifier, "topic", 1, report, settings.LIMITS)) is None:
        raise ValidationError({"identifier": _("Give a short id without blanks.")})
    if track.topics.filter(identifier=valid_id).exists():
        reason = _("Another topic has this id: %s. Choose a different id.")
        raise ValidationError({"identifier": reason % valid_id})
    return valid_id


def _generate_next_id(track: Track) -> str:
    """Return the highest numbered id plus 1, with its prefix and padding: C142 after C141."""
    matches = map(NUMBERED_ID_PATTERN.fullmatch, track.topics.values_list("identifier", flat=True))
    highest = max(filter(None, matches), key=lambda match: int(match[2]), default=None)
    return f"{highest[1]}{int(highest[2]) + 1:0{len(highest[2])}}" if highest else "1"


def _require_nonempty_text(text: TopicText) -> None:
    if not (text.extra or any(getattr(text, name) for name in TEXT_FIELDS)):
        raise ValidationError({"title": _("Give at least a title.")})


def lock_and_reload_topic(topic: Topic) -> Topic:
    """Lock the track until the transaction ends, and return a reloaded copy of `topic`.

    Raises ValidationError if `topic` was deleted.
    """
    lock_row(topic.track)
    if reloaded_topic := topic.track.topics.filter(pk=topic.pk).prefetch_related("texts").first():
        return reloaded_topic
    raise ValidationError(_("This topic has just been deleted."))


@transaction.atomic
def save_topic_text(
    topic: Topic,
    language: str,
    field_values: dict[str, Any],
    *,
    version: int,
    original_version: int | None = None,
    is_final: bool = True,
    actor: User | None,
) -> TopicText:
    """Create or update the text of `topic` in `language`, with optimistic locking.

    `version` is the version of the text that the user edited, or 0 for a new text.
    `original_version` is the version of the original that they translated. Raises EditConflict if
    either differs from the stored version.
    """
    language, topic = parse_language_code(language), lock_and_reload_topic(topic)
    text = topic.get_text(language) or TopicText(topic=topic, language=language, version=0)
    original = topic.original or text
    if text.version != version:
        raise EditConflict(_("Someone has just saved this text. Compare theirs with yours."))
    if text is not original and original_version != original.version:
        raise EditConflict(_("The original has changed. Check your translation against it."))
    changes = diff_text_fields(text, field_values)
    if text.pk is None:
        apply_text_changes(text, changes)
    elif changes:
        for translation in revise_text(topic, text, changes, topic.texts.all()):
            translation.save(update_fields=STALE_UPDATE_FIELDS)
    _require_nonempty_text(text)
    if text is not original:
        changes |= _set_translation_state(text, is_final, original.version)
    if changes:
        text.version = version + 1
        text.save()
        save_revisions([topic])
        action = "topictext.changed" if version else "topictext.created"
        record_event(topic.track.campaign, actor, action, text, **changes)
    return text


def _set_translation_state(
    text: TopicText, is_final: bool, original_version: int
) -> dict[str, list]:
    text.was_final |= text.pk is not None and text.state != TopicText.State.DRAFT
    state = TopicText.State.FINAL if is_final else TopicText.State.DRAFT
    changes = diff_text_fields(text, {"state": state, "original_version": original_version})
    apply_text_changes(text, changes)
    return changes


@transaction.atomic
def review_topic(
    topic: Topic, *, comment: str = "", decision: str = "", actor: User | None
) -> TopicComment:
    """Comment on a topic; with a `decision`, also accept, reject or reopen it."""
    topic = lock_and_reload_topic(topic)
    if decision and actor and not topic.track.is_managed_by(actor):
        raise ValidationError(_("Only the track's organizers and coordinators decide on a topic."))
    if decision:
        if decision != topic.state:
            record_topic_withdrawals(Topic.objects.filter(pk=topic.pk))
        topic.state = decision
        save_and_record(topic, topic.track.campaign, actor)
    elif comment.strip():
        record_event(topic.track.campaign, actor, "topic.commented", topic)
    else:
        raise ValidationError({"comment": _("Write a comment.")})
    return topic.comments.create(author=actor, text=comment.strip(), decision=decision)


@transaction.atomic
def move_topic(topic: Topic, split: str, *, confirm: int = 0, actor: User | None) -> Topic:
    """Set `topic.split`. If `actor` moves a judged topic, `confirm` must be its judgment count."""
    topic = lock_and_reload_topic(topic)
    if actor:
        require_move_confirmation(topic, split, confirm)
    if is_moved := split != topic.split:
        record_topic_withdrawals(Topic.objects.filter(pk=topic.pk))
    topic.split = split
    save_and_record(topic, topic.track.campaign, actor)
    if is_moved:
        hooks.handle_topic_move.call(topic)
    return topic
