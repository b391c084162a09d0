"""Who may write a topic's nuggets, and the documents that they are written from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from assessments.models import Assignment, PoolItem, Seat
from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.documents.ids import locate_track_documents
from campaign.models import Campaign, QrelsVersion, Role, Topic, Track, User
from campaign.models.topics import TopicQuerySet
from campaign.storage.files import load_table
from campaign.teams.membership import get_assessor_roles, get_model_accounts
from cranfield.formats.files import Source
from cranfield.formats.qrels import read_qrels
from cranfield.rag.items import ANSWER_PREFIX
from poolhouse.track_types.rag.models import NuggetBrief

MAX_SOURCE_DOCUMENTS = 200


@dataclass(frozen=True)
class SourceDocuments:
    ids: list[str]
    # False if the topic has no relevant documents, so that `ids` are those that answers cite.
    are_relevant: bool


def get_eligible_writers(campaign: Campaign) -> QuerySet[User]:
    """Return the assessors who are people and on no team, since nuggets decide teams' scores."""
    team_members = campaign.roles.filter(kind=Role.Kind.MEMBER, user__isnull=False).values("user")
    return (
        User.objects.filter(pk__in=get_assessor_roles(campaign).values("user"))
        .exclude(pk__in=team_members)
        .exclude(pk__in=get_model_accounts(campaign))
        .order_by("name", "pk")
    )


def get_editable_topics(user: User, track: Track) -> TopicQuerySet:
    """Return all topics for an overseer, and for an eligible writer those given to them.

    A topic is given to its writer, and to the holders of its primary seats.
    """
    if track.is_overseen_by(user):
        return track.topics.all()
    if not get_eligible_writers(track.campaign).filter(pk=user.pk).exists():
        return track.topics.none()
    briefs = NuggetBrief.objects.filter(writer=user)
    assignments = Assignment.objects.held_by(user).filter(seat=Seat.PRIMARY)
    return track.topics.accepted().filter(
        Q(pk__in=briefs.values("topic")) | Q(pk__in=assignments.values("topic"))
    )


def list_writer_tracks(user: User, campaign: Campaign) -> list[Track]:
    """Return the tracks in which `user` is the eligible writer of an accepted topic."""
    briefs = NuggetBrief.objects.filter(writer=user, topic__state=Topic.State.ACCEPTED)
    tracks = list(campaign.tracks.filter(pk__in=briefs.values("topic__track")))
    return tracks if tracks and get_eligible_writers(campaign).contains(user) else []


@transaction.atomic
def assign_writers(
    track: Track,
    split: str,
    writers: Sequence[User],
    identifiers: Sequence[str] = (),
    *,
    actor: User | None,
) -> int:
    """Spread topics evenly over `writers`, and return their number. Nuggets stay as they are.

    The topics are `identifiers`, or else those of `split` with no eligible writer. With no
    `writers`, the topics in `identifiers` lose theirs.
    """
    lock_row(track)
    eligible_ids = set(get_eligible_writers(track.campaign).values_list("pk", flat=True))
    if ineligible_writers := [writer for writer in writers if writer.pk not in eligible_ids]:
        message = _("%s cannot write nuggets. Choose assessors who are people and on no team.")
        raise ValidationError({"writers": message % ineligible_writers[0]})
    if not (writers or identifiers):
        raise ValidationError({"writers": _("Choose assessors, or name topics to take back.")})
    topic_ids = dict(track.topics.accepted().filter(split=split).values_list("identifier", "pk"))
    if unknown_ids := [identifier for identifier in identifiers if identifier not in topic_ids]:
        message = _("There is no accepted topic “%s” in this split.") % unknown_ids[0]
        raise ValidationError({"topics": message})
    briefs = NuggetBrief.objects.filter(topic__track=track, writer__in=eligible_ids)
    writer_ids = dict(briefs.values_list("topic", "writer"))
    selected_ids = [topic_ids[identifier] for identifier in dict.fromkeys(identifiers)] or [
        pk for pk in topic_ids.values() if pk not in writer_ids
    ]
    topic_counts = Counter(writer_ids[pk] for pk in writer_ids.keys() - set(selected_ids))
    new_briefs = []
    for topic_id in selected_ids:
        writer = min(writers, key=lambda user: topic_counts[user.pk], default=None)
        topic_counts.update([writer.pk] if writer else [])
        new_briefs.append(NuggetBrief(topic_id=topic_id, writer=writer))
    if _save_briefs(new_briefs, "writer"):
        details = {"writers": [writer.email for writer in writers], "topics": len(new_briefs)}
        record_event(track.campaign, actor, "nuggets.writers_assigned", track, **details)
    return len(new_briefs)


def _save_briefs(briefs: list[NuggetBrief], field_name: str) -> list[NuggetBrief]:
    return NuggetBrief.objects.bulk_create(
        briefs, update_conflicts=True, unique_fields=["topic"], update_fields=[field_name]
    )


def get_relevance_versions(user: User, track: Track) -> QuerySet[QrelsVersion]:
    """Return the campaign's versions of document judgments that `user` may read."""
    tracks = [other for other in track.campaign.tracks.all() if other.type.judges_documents]
    versions = QrelsVersion.objects.visible_to(user).filter(track__in=tracks)
    return versions.select_related("track").order_by("track", "-number")


def set_relevant_documents(
    track: Track,
    *,
    file: Source | None = None,
    version: QrelsVersion | None = None,
    actor: User | None,
) -> int:
    """Take topics' relevant documents from either a qrels `file` or a `version`.

    Topics are matched by id, and the others keep their lists. Returns the number of matched topics.
    """
    if (file is None) == (version is None):
        raise ValidationError(_("Give either a qrels file or a qrels version."))
    if version:
        qrels = load_table(version.file)
    else:
        assert file is not None
        qrels = read_qrels(file, limits=settings.LIMITS).judgments
    qrels = qrels.select(pl.col("topic", "document").cast(pl.String), "grade")
    qrels = qrels.filter(pl.col("grade") > 0)
    locations = locate_track_documents(track, qrels["document"]).drop_nulls("collection")
    documents_by_topic = dict(
        qrels.join(locations, "document", "semi")
        .sort("grade", "document", descending=[True, False])
        .group_by("topic")
        .agg(pl.col("document").head(MAX_SOURCE_DOCUMENTS))
        .iter_rows()
    )
    with transaction.atomic():
        lock_row(track)
        briefs = [
            NuggetBrief(topic_id=pk, documents=documents_by_topic[identifier])
            for pk, identifier in track.topics.values_list("pk", "identifier")
            if identifier in documents_by_topic
        ]
        if not _save_briefs(briefs, "documents"):
            raise ValidationError(
                _("These qrels have no relevant document for this track's topics and collections.")
            )
        record_event(track.campaign, actor, "nuggets.documents_set", track, topics=len(briefs))
    return len(briefs)


def list_source_documents(topic: Topic) -> SourceDocuments:
    """Return the topic's relevant documents, or else the pooled ones, most often cited first."""
    if ids := NuggetBrief.objects.filter(topic=topic).values_list("documents", flat=True).first():
        return SourceDocuments(ids, are_relevant=True)
    citations = PoolItem.objects.filter(topic=topic).exclude(document__startswith=ANSWER_PREFIX)
    rows = citations.values_list("document").annotate(count=Count("pk"))
    rows = rows.order_by("-count", "document")[:MAX_SOURCE_DOCUMENTS]
    return SourceDocuments([document for document, _count in rows], are_relevant=False)
