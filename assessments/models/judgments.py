"""Assessors' judgments. A change is a new row that names the one it replaces."""

from typing import Self

from django.db import models
from django.db.models import Q

from assessments.models.pools import PoolItem, Seat
from campaign.models import User


class JudgmentQuerySet(models.QuerySet["Judgment"]):
    def current(self) -> Self:
        return self.filter(is_current=True)

    def graded(self) -> Self:
        """Return the current judgments with a grade. `Precedence` ranks them."""
        return self.current().filter(grade__isnull=False)


class Judgment(models.Model):
    item = models.ForeignKey(PoolItem, models.CASCADE, related_name="judgments")
    assessor = models.ForeignKey(User, models.PROTECT, related_name="+")
    seat = models.CharField(max_length=12, choices=Seat)
    # None after an undo, or where the assessor only commented, flagged or skipped.
    grade = models.IntegerField(null=True, blank=True)
    comment = models.TextField(blank=True)
    passage = models.TextField(blank=True)
    is_flagged = models.BooleanField(default=False)
    # The numbers of the topic's subtopics that the document covers, as strings.
    subtopics = models.JSONField(blank=True, db_default=[], default=list)
    # Chosen by the client, so that a retry is recognized.
    key = models.UUIDField(unique=True)
    # Both rows cascade from their item. DO_NOTHING lets Django delete them without loading them.
    replaces = models.OneToOneField(
        "self", models.DO_NOTHING, null=True, blank=True, related_name="replaced_by"
    )
    is_current = models.BooleanField(default=True)
    topic_revision = models.PositiveIntegerField()
    # The language of the topic's text that was on screen. Empty means the original.
    topic_language = models.CharField(max_length=20, blank=True, db_default="", default="")
    # How long the document was on screen.
    seconds = models.FloatField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = JudgmentQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["item"], condition=Q(is_flagged=True), name="flagged"),
            # Covers snapshots and the precedence subqueries, which then read no table rows.
            models.Index(
                fields=["item", "seat", "assessor", "grade", "topic_revision", "is_current"],
                condition=Q(is_current=True, grade__isnull=False),
                name="current_grades",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["item", "assessor"],
                condition=Q(is_current=True) & ~Q(seat=Seat.ADJUDICATOR),
                name="one_current_judgment",
            ),
            models.UniqueConstraint(
                fields=["item"],
                condition=Q(is_current=True, seat=Seat.ADJUDICATOR),
                name="one_current_adjudication",
            ),
        ]
