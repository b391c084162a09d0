"""Models of pools, their items, and assignments to assessors."""

from collections.abc import Iterable
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from campaign.models import RequestUser, Role, Split, Topic, Track, User
from campaign.models.permissions import get_user_permissions
from cranfield.limits import MAX_STORED_ID_BYTES
from cranfield.qa.answers import MAX_ANSWER_CHARACTERS, build_item_name, split_item_name


class PoolQuerySet(models.QuerySet["Pool"]):
    def get_for_update(self, track: Track, split: str) -> Pool:
        """Return the pool, created if missing, and lock it until the transaction ends."""
        return self.select_for_update().get_or_create(track=track, split=split)[0]

    def get_twice_percent(self, track: Track, split: str) -> int:
        pool = self.filter(track=track, split=split).first()
        return pool.twice_percent if pool else 0

    def get_rejudge_imported(self, track: Track, split: str) -> bool:
        return self.filter(track=track, split=split, rejudge_imported=True).exists()


class Pool(models.Model):
    """The settings shared by all builds. Changes to items and assignments lock this row."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="+")
    split = models.CharField(max_length=10, choices=Split, default=Split.TEST)
    twice_percent = models.PositiveSmallIntegerField(default=0)
    # Whether assessors are also given the items that have an imported human grade.
    rejudge_imported = models.BooleanField(db_default=False, default=False)

    # Parquet in `assessments.pools.samples.SAMPLE_SCHEMA`, or empty if no build drew a sample.
    sample = models.FileField(blank=True, db_default="", default="")

    objects = PoolQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["track", "split"], name="one_pool")]


class PoolBuild(models.Model):
    """One initial build or top-up of a track's pool."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="+")
    split = models.CharField(max_length=10, choices=Split, default=Split.TEST)
    # The fields of `assessments.pools.strategies.Strategy`.
    strategy = models.JSONField()
    # The ids of the runs that were pooled.
    runs = models.JSONField(default=list)
    added = models.PositiveIntegerField()
    # Set while its items are only candidates of the `AdaptivePlan`, and not all in the pool.
    is_deferred = models.BooleanField(db_default=False, default=False)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]


class PoolItemQuerySet(models.QuerySet["PoolItem"]):
    def in_split(self, track: Track, split: str) -> Self:
        """Return the items of the accepted topics in `split`."""
        return self.filter(topic__in=track.topics.accepted().filter(split=split))

    def matching_documents(self, names: Iterable[str]) -> Self:
        """Return all items whose document occurs in `names`, whatever their answer."""
        return self.filter(document__in={split_item_name(name)[0] for name in names})


class PoolItem(models.Model):
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="+", db_index=False)
    document = models.CharField(max_length=MAX_STORED_ID_BYTES)
    # Empty in a ranking track.
    answer = models.CharField(
        max_length=MAX_ANSWER_CHARACTERS, blank=True, db_default="", default=""
    )
    language = models.CharField(max_length=20)
    # The judging order. The value is never sent to assessors.
    order = models.IntegerField()
    is_judged_twice = models.BooleanField(default=False)
    # Set when a lower share drops the item, as a browser may still hold a second opinion on it.
    was_judged_twice = models.BooleanField(db_default=False, default=False)
    # Drawn once, from 0 to 99. An item is judged twice if this is below the pool's percentage.
    sample_bucket = models.PositiveSmallIntegerField(default=99)
    # An imported human grade that replaces judging, or None. Never sent to assessors.
    imported_grade = models.IntegerField(null=True, blank=True)
    # The topic's revision at which the document was last replaced by another text, or 0.
    document_revision = models.PositiveIntegerField(db_default=0, default=0)

    objects = PoolItemQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["topic", "language", "is_judged_twice"], name="seat_items")]
        constraints = [
            models.UniqueConstraint(fields=["topic", "document", "answer"], name="pooled_once")
        ]

    @property
    def name(self) -> str:
        """The item's key within its topic. Data frames store it in the `document` column."""
        return build_item_name(self.document, self.answer)


class Seat(models.TextChoices):
    """The role in which a user judges an item. Assessors are never told theirs."""

    PRIMARY = "primary", _("Primary")
    SECOND = "second", _("Second opinion")
    ADJUDICATOR = "adjudicator", _("Adjudicator")


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def current(self) -> Self:
        return self.filter(ended_at=None)

    def in_split(self, track: Track, split: str) -> Self:
        """Return the split's assignments, including those of topics that are not accepted."""
        return self.filter(topic__track=track, topic__split=split)

    def reopen(self, seat: str, topic_language_pairs: set[tuple[int, str]]) -> None:
        """Record that the current assignments of `seat` for these pairs have gained items."""
        if not topic_language_pairs:
            return
        rows = self.current().filter(seat=seat).values_list("pk", "topic", "language")
        reopened_ids = [pk for pk, topic, code in rows if (topic, code) in topic_language_pairs]
        Assignment.objects.filter(pk__in=reopened_ids).update(done_at=None, has_new_items=True)

    def held_by(self, user: RequestUser) -> Self:
        """Return the user's current assignments of accepted topics, if still an assessor."""
        assessed = get_user_permissions(user).get_joined_campaign_ids(Role.Kind.ASSESSOR)
        return self.held_in_campaigns(user.pk, assessed)

    def held_in_campaigns(self, user_id: int | None, campaign_ids: set[int]) -> Self:
        """Return `held_by` for a user who is an assessor in `campaign_ids`."""
        return self.current().filter(
            assessor=user_id,
            topic__state=Topic.State.ACCEPTED,
            topic__track__campaign__in=campaign_ids,
        )


class Assignment(models.Model):
    """A topic's pool items in one document language, given to one assessor.

    The primary seat has all of them, and the second seat those that are judged twice.
    Reassigning ends the row and keeps it, so that judgments that are still unsent are accepted.
    """

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="+")
    language = models.CharField(max_length=20)
    assessor = models.ForeignKey(User, models.PROTECT, related_name="+")
    seat = models.CharField(max_length=12, choices=Seat, default=Seat.PRIMARY)
    created_at = models.DateTimeField(auto_now_add=True)
    done_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    # Set when the seat gains items, and cleared when the assessor next reads the list of items.
    has_new_items = models.BooleanField(db_default=False, default=False)

    objects = AssignmentQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["topic", "language", "seat"], condition=Q(ended_at=None), name="one_holder"
            ),
            models.UniqueConstraint(
                fields=["topic", "language", "assessor"],
                condition=Q(ended_at=None),
                name="one_seat",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.topic} ({self.language}) to {self.assessor}"
