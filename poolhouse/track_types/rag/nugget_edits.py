"""Adding, editing, accepting and deleting a topic's nuggets, and keeping the pool in step."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count

from assessments.models import Judgment, JudgmentImport, Pool, PoolItem
from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.models import Topic, Track, User
from campaign.storage.files import load_table
from cranfield.rag.items import ANSWER_PREFIX, decode_assignments
from cranfield.rag.keys import compute_key, normalize_text
from cranfield.rag.nuggets import MAX_NUGGET_CHARACTERS, Nugget
from poolhouse.track_types.rag import judging_text
from poolhouse.track_types.rag.models import PooledTexts, StoredNugget
from poolhouse.track_types.rag.pool_items import sync_nugget_items

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

MAX_TOPIC_NUGGETS = 500


class JudgmentLossError(ValidationError):
    """Nothing was changed. Repeat the call with `confirm` equal to `judgment_count`."""

    def __init__(self, message: StrOrPromise, judgment_count: int) -> None:
        super().__init__(message % {"count": judgment_count})
        self.judgment_count = judgment_count


def count_nugget_judgments(track: Track, nuggets: Sequence[StoredNugget]) -> int:
    """Return the number of assessors' and imported grades of `nuggets`, with `topic` loaded."""
    if not nuggets:
        return 0
    pairs = {(nugget.topic.identifier, nugget.key) for nugget in nuggets}
    keys = [nugget.key for nugget in nuggets]
    judgments = Judgment.objects.graded().filter(
        item__topic__in={nugget.topic_id for nugget in nuggets},
        item__answer__in=keys,
        item__document__startswith=ANSWER_PREFIX,
    )
    rows = list(
        judgments.values_list("item__topic__identifier", "item__answer").annotate(Count("pk"))
    )
    is_in_topics = pl.col("topic").is_in([topic for topic, _key in pairs])
    for source in JudgmentImport.objects.filter(track=track, is_current=True):
        assignments = decode_assignments(load_table(source.file).filter(is_in_topics))
        rows += assignments.group_by("topic", "nugget_key").len().rows()
    return sum(count for topic, key, count in rows if (topic, key) in pairs)


def sync_pool(track: Track, topic_ids: Iterable[int]) -> None:
    """Update the pool items of the topics' nuggets. `track` must be locked."""
    texts = PooledTexts.objects.filter(topic__in=list(topic_ids))
    ids_by_split = defaultdict(set)
    for topic_id, split in texts.values_list("topic", "topic__split"):
        ids_by_split[split].add(topic_id)
    for split, pooled_topic_ids in sorted(ids_by_split.items()):
        sync_nugget_items(Pool.objects.get_for_update(track, split), pooled_topic_ids)


def generate_key(text: str, used_keys: Collection[str]) -> str:
    """Return the key of `text`, or a derived one if a nugget that was reworded has it."""
    key = compute_key(text)
    while key in used_keys:
        key = compute_key(key)
    return key


def build_nuggets(
    topic: Topic, new_nuggets: Iterable[Nugget], siblings: Sequence[StoredNugget], drafted_by: str
) -> list[StoredNugget]:
    """Return unsaved rows that follow `siblings`. They are drafts if `drafted_by` names a model."""
    keys = {sibling.key for sibling in siblings}
    first_position = max((sibling.position + 1 for sibling in siblings), default=0)
    rows = []
    for position, nugget in enumerate(new_nuggets, first_position):
        keys.add(key := generate_key(nugget.text, keys))
        rows.append(
            StoredNugget(
                topic=topic,
                key=key,
                text=nugget.text,
                importance=nugget.importance,
                position=position,
                is_draft=bool(drafted_by),
                drafted_by=drafted_by,
            )
        )
    if len(keys) > MAX_TOPIC_NUGGETS:
        details = {"topic": topic, "maximum": MAX_TOPIC_NUGGETS}
        raise ValidationError(judging_text.NUGGET_LIMIT_ERROR % details)
    return rows


def _validate_nugget(text: str, importance: str, siblings: Sequence[StoredNugget]) -> Nugget:
    text = normalize_text(text)
    if not text:
        raise ValidationError({"text": judging_text.EMPTY_NUGGET_ERROR})
    if len(text) > MAX_NUGGET_CHARACTERS:
        details = {"maximum": MAX_NUGGET_CHARACTERS, "count": len(text)}
        raise ValidationError({"text": judging_text.LONG_NUGGET_ERROR % details})
    if importance not in judging_text.IMPORTANCE_LABELS:
        raise ValidationError({"importance": judging_text.IMPORTANCE_ERROR % {"value": importance}})
    if any(sibling.text == text for sibling in siblings):
        raise ValidationError({"text": judging_text.REPEATED_NUGGET_ERROR})
    return Nugget(text, importance)


def _lock_nugget(nugget: StoredNugget) -> tuple[StoredNugget, list[StoredNugget]]:
    """Lock the track. Return the current row of `nugget`, and the topic's other nuggets."""
    lock_row(nugget.topic.track)
    rows = {row.pk: row for row in StoredNugget.objects.filter(topic=nugget.topic)}
    current = rows.pop(nugget.pk, None)
    if current is None or current.text != nugget.text:
        raise ValidationError(judging_text.CHANGED_NUGGET_ERROR)
    current.topic = nugget.topic
    return current, list(rows.values())


def _confirm_loss(nugget: StoredNugget, confirm: int | None, warning: StrOrPromise) -> int:
    """Return the nugget's judgment count, or raise JudgmentLossError if it needs confirming."""
    if nugget.is_draft:
        return 0
    judgment_count = count_nugget_judgments(nugget.topic.track, [nugget])
    # An assessor who is offline may hold judgments of any pooled nugget.
    items = PoolItem.objects.filter(topic=nugget.topic, answer=nugget.key)
    is_pooled = items.filter(document__startswith=ANSWER_PREFIX).exists()
    if (judgment_count or is_pooled) and confirm != judgment_count:
        raise JudgmentLossError(warning, judgment_count)
    return judgment_count


def _record_topic_event(topic: Topic, actor: User | None, action: str, **details: object) -> None:
    record_event(topic.track.campaign, actor, action, f"{topic.track}: {topic}", **details)


@transaction.atomic
def add_nugget(topic: Topic, *, text: str, importance: str, actor: User | None) -> StoredNugget:
    """Add a nugget. Each pooled answer gains one item, which reopens the topic's assignments."""
    lock_row(topic.track)
    siblings = list(StoredNugget.objects.filter(topic=topic))
    [nugget] = build_nuggets(topic, [_validate_nugget(text, importance, siblings)], siblings, "")
    nugget.save()
    sync_pool(topic.track, [topic.pk])
    _record_topic_event(topic, actor, "nugget.added", text=nugget.text, importance=importance)
    return nugget


@transaction.atomic
def edit_nugget(
    nugget: StoredNugget,
    *,
    text: str | None = None,
    importance: str | None = None,
    keep_judgments: bool = False,
    confirm: int | None = None,
    actor: User | None,
) -> StoredNugget:
    """Change a nugget, which accepts it if it is a draft. A new `importance` loses nothing.

    A new `text` for a pooled or judged nugget needs either `keep_judgments`, or `confirm` equal to
    the number of its judgments, which are then discarded. Otherwise raises JudgmentLossError.
    """
    nugget, siblings = _lock_nugget(nugget)
    topic = nugget.topic
    new = _validate_nugget(
        nugget.text if text is None else text, importance or nugget.importance, siblings
    )
    changes: dict[str, object] = {
        name: [getattr(nugget, name), value]
        for name, value in (vars(new) | {"is_draft": False}).items()
        if getattr(nugget, name) != value
    }
    if not changes:
        return nugget
    if "text" in changes and (nugget.is_draft or not keep_judgments):
        changes["discarded_judgments"] = _confirm_loss(
            nugget, confirm, judging_text.REWORDING_WARNING
        )
        nugget.key = generate_key(new.text, {row.key for row in [nugget, *siblings]})
    nugget.text, nugget.importance, nugget.is_draft = new.text, new.importance, False
    nugget.save()
    sync_pool(topic.track, [topic.pk])
    _record_topic_event(topic, actor, "nugget.changed", nugget=new.text, **changes)
    return nugget


@transaction.atomic
def delete_nugget(nugget: StoredNugget, *, confirm: int | None = None, actor: User | None) -> None:
    """Delete a nugget, with its pool items and their judgments. Frozen versions keep it.

    Raises JudgmentLossError if it is pooled or judged, unless `confirm` is its judgment count.
    """
    nugget, _siblings = _lock_nugget(nugget)
    topic = nugget.topic
    judgment_count = _confirm_loss(nugget, confirm, judging_text.DELETION_WARNING)
    nugget.delete()
    sync_pool(topic.track, [topic.pk])
    _record_topic_event(
        topic, actor, "nugget.deleted", text=nugget.text, discarded_judgments=judgment_count
    )


@transaction.atomic
def accept_drafts(topic: Topic, nugget_ids: Iterable[int], *, actor: User | None) -> int:
    """Accept the topic's drafts among `nugget_ids`, and return their number."""
    lock_row(topic.track)
    drafts = StoredNugget.objects.filter(topic=topic, is_draft=True, pk__in=list(nugget_ids))
    if accepted_count := drafts.update(is_draft=False):
        sync_pool(topic.track, [topic.pk])
        _record_topic_event(topic, actor, "nuggets.accepted", count=accepted_count)
    return accepted_count
