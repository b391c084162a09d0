"""Models of adaptive judging: a pool's plan, and the rounds that issued its items."""

from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from campaign.models import Split, Track, User


class AdaptivePlanQuerySet(models.QuerySet["AdaptivePlan"]):
    def in_split(self, track: Track, split: str) -> Self:
        return self.filter(track=track, split=split)

    def active(self) -> Self:
        return self.filter(state=AdaptivePlan.State.ACTIVE)


class AdaptivePlan(models.Model):
    """The candidates and budget of an adaptively judged pool. Changes lock the `Pool` row.

    A candidate becomes a `PoolItem` when a round issues it.
    """

    class State(models.TextChoices):
        # Also while the whole budget is issued: adding to it starts the next round.
        ACTIVE = "active", _("Active")
        STOPPED = "stopped", _("Stopped")
        # Every candidate is a pool item.
        COMPLETED = "completed", _("Completed")

    track = models.ForeignKey(Track, models.CASCADE, related_name="+")
    split = models.CharField(max_length=10, choices=Split, default=Split.TEST)
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)
    # Parquet: topic (primary key), document.
    candidates = models.FileField()
    # Both count judgments, so a double-judged item counts twice.
    budget = models.PositiveIntegerField()
    issued_count = models.PositiveIntegerField(default=0)
    # The judgments that later rounds will issue, as of the last round. 0 unless the plan is active.
    expected_count = models.PositiveIntegerField(default=0)
    # What organizers gave. Each round derives `budget` from these at the measured pace.
    budget_judgments = models.PositiveIntegerField(default=0)
    budget_hours = models.FloatField(default=0)
    # The seconds per judgment that convert hours until a pace is measured, or None for the default.
    fallback_seconds = models.FloatField(null=True, blank=True)
    # The number of unjudged items that each assessor is topped up to. None derives it.
    backlog_size = models.PositiveIntegerField(null=True, blank=True)
    # The name of the `JudgmentImport` whose model labels are a feature, or "".
    model_source = models.CharField(max_length=100, blank=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = AdaptivePlanQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["track", "split"], name="one_adaptive_plan"),
            models.CheckConstraint(
                condition=models.Q(issued_count__lte=models.F("budget")), name="within_budget"
            ),
        ]

    @property
    def is_active(self) -> bool:
        return self.state == self.State.ACTIVE

    @property
    def remaining_budget(self) -> int:
        return self.budget - self.issued_count


class AdaptiveRound(models.Model):
    """One fit of the relevance model, and the work that it issued, which may be none."""

    plan = models.ForeignKey(AdaptivePlan, models.CASCADE, related_name="rounds")
    number = models.PositiveIntegerField()
    # The number of documents with a human grade that the model was fitted on.
    judged_count = models.PositiveIntegerField()
    # The number of judgments issued, second opinions included.
    issued_count = models.PositiveIntegerField(default=0)
    # The name of the source whose model labels were a feature, or "".
    model_source = models.CharField(max_length=100, blank=True)
    # The fields of `assessments.adaptive.schedule.Checkpoint`, which decide the next round's start.
    checkpoint = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["plan", "number"], name="round_number")]
