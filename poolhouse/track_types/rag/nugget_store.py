"""Reading, replacing and importing the nugget lists of a track's topics."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

import polars as pl
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.models import Topic, Track, User
from campaign.topics.changes import compute_digest
from cranfield.diagnostics import Report
from cranfield.formats.files import Source
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.rag.nuggets import NUGGET_SCHEMA, Nugget, group_nuggets, read_nuggets, write_nuggets
from poolhouse.track_types.rag.models import StoredNugget
from poolhouse.track_types.rag.nugget_edits import build_nuggets, count_nugget_judgments, sync_pool

type NuggetLists = Mapping[str, Sequence[Nugget]]


@dataclass(frozen=True)
class NuggetChange:
    """A stored nugget that is overwritten, or deleted if `new` is None."""

    topic: str
    old: Nugget
    new: Nugget | None


@dataclass
class NuggetChangeSet:
    added_count: int = 0
    changes: list[NuggetChange] = field(default_factory=list)
    # The judgments of the deleted nuggets.
    discarded_judgments: int = 0

    @property
    def token(self) -> str:
        return compute_digest(asdict(self))


class UnconfirmedChangesError(ValidationError):
    """Nothing was stored. Repeating the call with `confirm=change_set.token` stores it."""

    def __init__(self, change_set: NuggetChangeSet) -> None:
        message = _(
            "Nothing was stored yet. Stored nuggets that would be changed or deleted: %(changes)d. "
            "Judgments that would be discarded: %(judgments)d."
        )
        counts = {"changes": len(change_set.changes), "judgments": change_set.discarded_judgments}
        super().__init__(message % counts)
        self.change_set = change_set


def load_nugget_table(track: Track, split: str | None = None) -> pl.DataFrame:
    """Return the accepted nuggets with NUGGET_SCHEMA: all, or those of the topics of `split`."""
    topics = track.topics.accepted().filter(split=split) if split else track.topics.all()
    rows = StoredNugget.objects.accepted().filter(topic__in=topics)
    return pl.DataFrame(
        list(rows.values_list("topic__identifier", "key", "text", "importance")),
        NUGGET_SCHEMA,
        orient="row",
    )


def get_stored_nuggets(track: Track) -> dict[str, list[Nugget]]:
    """Return the accepted nuggets by topic id."""
    return group_nuggets(load_nugget_table(track))


def export_nuggets(track: Track) -> tuple[bytes, str, str]:
    """Return the content, file name and content type of the accepted nuggets."""
    content = write_nuggets(get_stored_nuggets(track))
    return content, f"{track.slug}-nuggets.jsonl", "application/jsonl; charset=utf-8"


def _load_rows_by_topic(track: Track, identifiers: list[str]) -> dict[str, list[StoredNugget]]:
    rows = StoredNugget.objects.filter(topic__track=track, topic__identifier__in=identifiers)
    rows_by_topic = defaultdict(list)
    for row in rows.select_related("topic"):
        rows_by_topic[row.topic.identifier].append(row)
    return rows_by_topic


def _match_nuggets(rows: list[StoredNugget], nuggets: Sequence[Nugget]) -> dict[int, Nugget]:
    """Return the nugget that each row's id stands for: by its text, or by its first wording."""
    remaining = {nugget.text: nugget for nugget in nuggets}
    matches = {row.pk: remaining.pop(row.text) for row in rows if row.text in remaining}
    nuggets_by_key = {nugget.key: nugget for nugget in remaining.values()}
    return {row.pk: nuggets_by_key[row.key] for row in rows if row.key in nuggets_by_key} | matches


@transaction.atomic
def store_nuggets(
    track: Track, topics: NuggetLists, *, confirm: str = "", actor: User | None
) -> NuggetChangeSet:
    """Replace the accepted nuggets of each topic id in `topics`. Unknown ids are ignored.

    A nugget that stays keeps its judgments. Unless `confirm` is the change set's token, raises
    UnconfirmedChangesError if judgments would be discarded, or if `actor` is a user and a stored
    nugget would change.
    """
    lock_row(track)
    rows_by_topic = _load_rows_by_topic(track, list(topics))
    change_set = NuggetChangeSet()
    new_rows, changed_rows = [], []
    deleted_rows: list[StoredNugget] = []
    for topic in track.topics.filter(identifier__in=list(topics)):
        rows, nuggets = rows_by_topic[topic.identifier], topics[topic.identifier]
        matches = _match_nuggets(rows, nuggets)
        kept_rows: list[StoredNugget] = []
        for row in rows:
            old, new = Nugget(row.text, row.importance), matches.get(row.pk)
            if not row.is_draft and old != new:
                change_set.changes.append(NuggetChange(topic.identifier, old, new))
            (kept_rows if new or row.is_draft else deleted_rows).append(row)
            if new and (row.is_draft or old != new):
                change_set.added_count += row.is_draft
                row.text, row.importance, row.is_draft = new.text, new.importance, False
                changed_rows.append(row)
        matched_nuggets = set(matches.values())
        new_nuggets = [nugget for nugget in nuggets if nugget not in matched_nuggets]
        new_rows += build_nuggets(topic, new_nuggets, kept_rows, "")
    change_set.added_count += len(new_rows)
    change_set.discarded_judgments = count_nugget_judgments(track, deleted_rows)
    needs_confirmation = change_set.discarded_judgments or (actor and change_set.changes)
    if needs_confirmation and confirm != change_set.token:
        raise UnconfirmedChangesError(change_set)
    changed_topic_ids = {row.topic_id for row in [*new_rows, *changed_rows, *deleted_rows]}
    if changed_topic_ids:
        StoredNugget.objects.filter(pk__in=[row.pk for row in deleted_rows]).delete()
        StoredNugget.objects.bulk_update(changed_rows, ["text", "importance", "is_draft"], 200)
        StoredNugget.objects.bulk_create(new_rows)
        sync_pool(track, changed_topic_ids)
        record_event(
            track.campaign,
            actor,
            "nuggets.imported",
            track,
            added=change_set.added_count,
            changed=len(change_set.changes) - len(deleted_rows),
            deleted=len(deleted_rows),
            discarded_judgments=change_set.discarded_judgments,
        )
    return change_set


@transaction.atomic
def store_drafts(
    track: Track, topics: NuggetLists, model_name: str, *, actor: User | None
) -> NuggetChangeSet:
    """Add the nuggets that their topics lack as drafts of `model_name`. Nothing else changes."""
    lock_row(track)
    rows_by_topic, drafts = _load_rows_by_topic(track, list(topics)), []
    for topic in track.topics.filter(identifier__in=list(topics)):
        rows, nuggets = rows_by_topic[topic.identifier], topics[topic.identifier]
        matched_nuggets = set(_match_nuggets(rows, nuggets).values())
        new_nuggets = [nugget for nugget in nuggets if nugget not in matched_nuggets]
        drafts += build_nuggets(topic, new_nuggets, rows, model_name)
    if StoredNugget.objects.bulk_create(drafts):
        record_event(
            track.campaign, actor, "nuggets.drafted", track, model=model_name, added=len(drafts)
        )
    return NuggetChangeSet(len(drafts))


def import_nuggets(
    track: Track,
    source: Source,
    *,
    topics: QuerySet[Topic],
    drafted_by: str = "",
    confirm: str = "",
    actor: User | None,
) -> tuple[NuggetChangeSet, Report]:
    """Store a nugget file with `store_nuggets`, or with `store_drafts` if `drafted_by` is set.

    A topic that is not among `topics` gets a warning. Raises InputError.
    """
    nugget_file = read_nuggets(source, limits=settings.LIMITS)
    report = nugget_file.report
    identifiers = set(topics.values_list("identifier", flat=True))
    lists = {qid: nuggets for qid, nuggets in nugget_file.topics.items() if qid in identifiers}
    for qid, line in nugget_file.lines.items():
        if qid not in lists:
            reason = f"topic {format_excerpt(qid)} is not among your topics in this track"
            add_problem = report.warn if lists else report.error
            add_problem("unknown topic", reason, "Its nuggets are left out. Check the id.", line)
    report.raise_errors()
    if drafted_by := drafted_by.strip():
        return store_drafts(track, lists, drafted_by, actor=actor), report
    return store_nuggets(track, lists, confirm=confirm, actor=actor), report
