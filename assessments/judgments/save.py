"""Idempotent saving of judgments, with optimistic concurrency control."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from assessments.judgments.item_access import is_item_in_assignment
from assessments.judgments.topic_languages import get_default_language, select_final_languages
from assessments.models import Assignment, Judgment, PoolItem, Seat
from campaign.audit.log import record_event
from campaign.common.group_commit import run_in_group_commit
from campaign.common.prepared_queries import insert_row, prepare_query
from campaign.models import Campaign, Role, Topic, User
from cranfield.qa.answers import split_item_name

MAX_COMMENT_LENGTH = 2000
MAX_PASSAGE_LENGTH = 5000
# Caps `seconds`, so that a document left on screen overnight does not count as judging time.
MAX_JUDGMENT_SECONDS = 3600
# What saving reads of an assignment. Reading another field would cost a query.
ASSIGNMENT_FIELDS = [
    *("assessor", "language", "seat", "ended_at"),
    *(f"topic__{name}" for name in ("identifier", "state", "revision", "original_language")),
    *(f"topic__track__{name}" for name in ("campaign", "kind", "grades", "type_settings")),
]


@dataclass(frozen=True)
class JudgmentInput:
    """The complete content of a new judgment. No field is inherited from the replaced one."""

    key: UUID
    grade: int | None
    # The key of the judgment that the assessor believes to be their current one.
    replaces: UUID | None = None
    comment: str = ""
    passage: str = ""
    is_flagged: bool = False
    seconds: float = 0
    # The topic revision that was on screen, by default the current one.
    topic_revision: int | None = None
    # The language of the text on screen, by default the one that the assessor is shown first.
    topic_language: str | None = None
    # If not None, the track's type derives `grade` from these.
    labels: Sequence[str] | None = None
    # Not checked against the topic: one that was removed meanwhile must not lose the judgment.
    subtopics: Sequence[str] = ()


@dataclass(frozen=True)
class BatchEntry:
    """One judgment of a batch. `parse_error` is set if it could not be parsed completely."""

    assignment: int
    # The item's `PoolItem.name`.
    name: str
    draft: JudgmentInput
    parse_error: str = ""


class SaveStatus(StrEnum):
    SAVED = "saved"
    DUPLICATE = "duplicate"
    STALE = "stale"
    REFUSED = "refused"


@dataclass
class SaveResult:
    status: SaveStatus
    reason: str = ""
    # The assessor's current judgment of the item after the input was processed.
    current: Judgment | None = None
    assignment: Assignment | None = None


@prepare_query
def _select_judgments(item_ids: list[int], keys: list[UUID]) -> QuerySet[Judgment]:
    """Select the current judgments of `item_ids` by anyone, and the judgments with `keys`."""
    return Judgment.objects.filter(Q(item__in=item_ids, is_current=True) | Q(key__in=keys))


@prepare_query
def _select_assignments(ids: set[int], with_final_languages: bool) -> QuerySet[Assignment]:
    assignments = Assignment.objects.filter(pk__in=ids).select_related("topic__track").order_by()
    assignments = assignments.only(*ASSIGNMENT_FIELDS)
    if with_final_languages:
        return assignments.annotate(final_languages=select_final_languages())
    return assignments


@prepare_query
def _lock_items(topic_ids: set[int], documents: set[str]) -> QuerySet[PoolItem]:
    # Two tabs may send one judgment at once: PostgreSQL locks these rows, SQLite the database.
    items = PoolItem.objects.filter(topic__in=topic_ids, document__in=documents)
    return items.select_for_update(no_key=True).order_by("pk")


class _JudgmentWriter:
    """Saves one assessor's judgments of `items`. Loads the existing ones once and caches them."""

    def __init__(
        self, assessor: User, items: Sequence[PoolItem], keys: list[UUID], is_adjudication: bool
    ) -> None:
        self.assessor = assessor
        judgments = _select_judgments([item.pk for item in items], keys)
        self.by_key = {judgment.key: judgment for judgment in judgments}
        self.current = {
            judgment.item_id: judgment
            for judgment in judgments
            if judgment.is_current
            and (judgment.seat == Seat.ADJUDICATOR) == is_adjudication
            and (is_adjudication or judgment.assessor_id == assessor.pk)
        }
        self.graded_item_ids = {
            pk for pk, judgment in self.current.items() if judgment.grade is not None
        }

    def save_judgment(
        self,
        draft: JudgmentInput,
        item: PoolItem,
        topic: Topic,
        seat: str,
        *,
        has_ended: bool = False,
    ) -> SaveResult:
        """Store `draft` if it is valid. `has_ended` means that its assignment has ended."""
        current = self.current.get(item.pk)
        if draft.labels is not None:
            try:
                grade = topic.track.type.encode_labels(topic.track, draft.labels)
            except ValidationError as error:
                return SaveResult(SaveStatus.REFUSED, " ".join(error.messages), current)
            draft = replace(draft, grade=grade)
        if existing := self.by_key.get(draft.key):
            is_same_target = (existing.assessor_id, existing.item_id) == (self.assessor.pk, item.pk)
            if is_same_target and _get_content(existing) == _get_content(draft):
                return SaveResult(SaveStatus.DUPLICATE, current=current)
            reason = _("Another judgment has this key. Give each judgment a new one.")
            return SaveResult(SaveStatus.REFUSED, reason, current)
        if reason := _get_validation_error(draft, topic):
            return SaveResult(SaveStatus.REFUSED, reason, current)
        if current and current.key != draft.replaces:
            reason = _("This document was judged again in the meantime. Look at it once more.")
            return SaveResult(SaveStatus.STALE, reason, current)
        # The next assignee is not shown graded items, so the item would be left without a grade.
        if has_ended and draft.grade is None and item.pk in self.graded_item_ids:
            reason = _("The topic is no longer assigned to you, so its saved grade stays.")
            return SaveResult(SaveStatus.REFUSED, reason, current)
        if current:
            current.is_current = False
            current.save(update_fields=["is_current"])
        judgment = Judgment(
            item_id=item.pk,
            assessor_id=self.assessor.pk,
            # A revised grade stays in the seat that it counts in, even if its assessor has moved.
            seat=current.seat if current and current.grade is not None else seat,
            grade=draft.grade,
            comment=draft.comment,
            passage=draft.passage,
            is_flagged=draft.is_flagged,
            subtopics=list(draft.subtopics),
            key=draft.key,
            replaces_id=current.pk if current else None,
            topic_revision=min(draft.topic_revision or topic.revision, topic.revision),
            topic_language=draft.topic_language or "",
            seconds=min(draft.seconds, MAX_JUDGMENT_SECONDS),
        )
        self.current[item.pk] = self.by_key[draft.key] = insert_row(judgment)
        if seat == Seat.SECOND and item.was_judged_twice:
            # Return the item to the double-judged sample, so the judgment counts and is editable.
            PoolItem.objects.filter(pk=item.pk).update(is_judged_twice=True)
        return SaveResult(SaveStatus.SAVED, current=judgment)


def _get_content(judgment: Judgment | JudgmentInput) -> tuple[Any, ...]:
    subtopics = set(judgment.subtopics)
    return judgment.grade, judgment.comment, judgment.passage, judgment.is_flagged, subtopics


def _get_validation_error(draft: JudgmentInput, topic: Topic) -> str:
    if topic.state != Topic.State.ACCEPTED:
        return _("Topic %s is no longer accepted, so it takes no judgments.") % topic
    track = topic.track
    grades = track.type.get_grade_labels(track, [] if draft.grade is None else [draft.grade])
    if draft.grade is not None and draft.grade not in grades:
        if track.type.grading.has_opaque_grades:
            return f"grade {draft.grade} stands for no labels of this track. Send labels instead."
        return _("%(grade)s is not a grade of this track. Give one of %(grades)s.") % {
            "grade": draft.grade,
            "grades": ", ".join(map(str, grades)),
        }
    if len(draft.comment) > MAX_COMMENT_LENGTH:
        return _("A comment has at most %d characters. Shorten it.") % MAX_COMMENT_LENGTH
    if len(draft.passage) > MAX_PASSAGE_LENGTH:
        return _("A passage has at most %d characters. Mark a shorter one.") % MAX_PASSAGE_LENGTH
    return ""


def _apply_default_topic_language(
    draft: JudgmentInput, assignment: Assignment, assessor_languages: Sequence[str]
) -> JudgmentInput:
    if draft.topic_language is not None:
        return draft
    return replace(draft, topic_language=get_default_language(assignment, assessor_languages))


def _get_not_assigned_message() -> str:
    return _("This document is not among those assigned to you.")


@transaction.atomic
def save_judgment(
    *,
    assessor: User,
    item: PoolItem,
    grade: int | None,
    key: UUID,
    replaces: Judgment | UUID | None = None,
    seat: Seat | None = None,
    **details: Any,
) -> Judgment:
    """Save one judgment, or return the existing one with `key`.

    `details` are fields of `JudgmentInput`. `seat` defaults to that of the assessor's assignment,
    which may have ended. A caller that passes `seat` must authorize `assessor` itself.
    Raises ValidationError with the code "stale" or "refused" if the judgment is not saved.
    """
    topic = Topic.objects.select_related("track__campaign").get(pk=item.topic_id)
    replaced = replaces.key if isinstance(replaces, Judgment) else replaces
    draft, has_ended = JudgmentInput(key, grade, replaced, **details), False
    if seat is None:
        assignments = Assignment.objects.filter(assessor=assessor, topic=topic).reverse()
        assignments = assignments.select_related("topic").annotate(
            final_languages=select_final_languages()
        )
        assignment = next(
            (candidate for candidate in assignments if is_item_in_assignment(candidate, item)),
            None,
        )
        if assignment is None:
            raise ValidationError(_get_not_assigned_message(), code=SaveStatus.REFUSED)
        role = topic.track.campaign.roles.filter(user=assessor, kind=Role.Kind.ASSESSOR).first()
        draft = _apply_default_topic_language(draft, assignment, role.languages if role else [])
        seat, has_ended = Seat(assignment.seat), assignment.ended_at is not None
    items = _lock_items({item.topic_id}, {item.document})
    writer = _JudgmentWriter(assessor, items, [key], is_adjudication=seat == Seat.ADJUDICATOR)
    result = writer.save_judgment(draft, item, topic, seat, has_ended=has_ended)
    if result.reason:
        raise ValidationError(result.reason, code=result.status)
    _record_audit_event(
        topic.track.campaign, assessor, [topic] if result.status == SaveStatus.SAVED else []
    )
    return writer.by_key[key]


def save_judgment_batch(
    campaign: Campaign,
    batch: Sequence[BatchEntry],
    *,
    assessor_languages: Sequence[str] = (),
    actor: User,
) -> list[SaveResult]:
    """Save the entries of `batch` in order and independently. Return one result per entry.

    `assessor_languages` are those of the assessor's role, for the default `topic_language`.
    """
    assignment_ids = {entry.assignment for entry in batch}
    needs_default_language = any(entry.draft.topic_language is None for entry in batch)
    assignments = {
        assignment.pk: assignment
        for assignment in _select_assignments(assignment_ids, needs_default_language)
        if (assignment.assessor_id, assignment.topic.track.campaign_id) == (actor.pk, campaign.pk)
    }
    return run_in_group_commit(
        lambda: _save_batch_entries(campaign, batch, assignments, assessor_languages, actor)
    )


def _save_batch_entries(
    campaign: Campaign,
    batch: Sequence[BatchEntry],
    assignments: dict[int, Assignment],
    assessor_languages: Sequence[str],
    actor: User,
) -> list[SaveResult]:
    topic_ids = {assignment.topic_id for assignment in assignments.values()}
    items = _lock_items(topic_ids, {split_item_name(entry.name)[0] for entry in batch})
    items_by_key = {(item.topic_id, item.name): item for item in items}
    writer = _JudgmentWriter(
        actor, items, [entry.draft.key for entry in batch], is_adjudication=False
    )
    # An entry that replaces an unsaved entry inherits that entry's `replaces` key.
    replaced_by_unsaved_key: dict[UUID | None, UUID | None] = {}
    results, saved_topics = [], []
    for entry in batch:
        assignment = assignments.get(entry.assignment)
        item = items_by_key.get((assignment.topic_id, entry.name)) if assignment else None
        replaced_key = entry.draft.replaces
        draft = replace(
            entry.draft, replaces=replaced_by_unsaved_key.get(replaced_key, replaced_key)
        )
        if not (assignment and item and is_item_in_assignment(assignment, item)):
            result = SaveResult(
                SaveStatus.REFUSED, entry.parse_error or _get_not_assigned_message()
            )
        elif entry.parse_error:
            result = SaveResult(SaveStatus.REFUSED, entry.parse_error, writer.current.get(item.pk))
        else:
            draft = _apply_default_topic_language(draft, assignment, assessor_languages)
            has_ended = assignment.ended_at is not None
            result = writer.save_judgment(
                draft, item, assignment.topic, assignment.seat, has_ended=has_ended
            )
            if result.status == SaveStatus.SAVED:
                saved_topics.append(assignment.topic)
        if draft.key not in writer.by_key:
            replaced_by_unsaved_key[draft.key] = draft.replaces
        else:
            replaced_by_unsaved_key.pop(draft.key, None)
        result.assignment = assignment
        results.append(result)
    _record_audit_event(campaign, actor, saved_topics)
    return results


def _record_audit_event(campaign: Campaign, actor: User, topics: list[Topic]) -> None:
    """Record one event for the saved judgments. `topics` has one element per judgment."""
    if topics:
        subject = ", ".join(dict.fromkeys(map(str, topics)))
        record_event(campaign, actor, "judgment.saved", subject, judgments=len(topics))
