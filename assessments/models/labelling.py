"""Models of labelling by a language model: requests, cached replies and permissions."""

from django.db import models
from django.db.models import Q
from django.urls import reverse

from assessments.models.judgment_imports import JudgmentImport
from campaign.models import Collection, Job, Split, Track, User


class Labelling(models.Model):
    """One request to grade a pool, or a trial on a few of its items. Its state is that of `job`."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="+")
    split = models.CharField(max_length=10, choices=Split, default=Split.TEST)
    job = models.OneToOneField(Job, models.CASCADE, related_name="+")
    # The name of the source to create.
    name = models.CharField(max_length=100)
    # The item count of a trial, which creates no source. None for the whole pool.
    trial_size = models.PositiveSmallIntegerField(null=True)
    # The fields of `cranfield.labelling.settings.LabellingSettings`.
    settings = models.JSONField()
    # The track's values when the labelling was requested, and the resulting system message.
    grades = models.JSONField()
    guidelines = models.TextField(blank=True)
    instructions = models.TextField()
    # The fields of `cranfield.labelling.labeller.CostEstimate`.
    estimate = models.JSONField()
    # Totals of the replies that this labelling paid for, committed with each of them.
    requests = models.PositiveBigIntegerField(default=0)
    prompt_tokens = models.PositiveBigIntegerField(default=0)
    reply_tokens = models.PositiveBigIntegerField(default=0)
    # Item counts by `cranfield.labelling.grades.Outcome`.
    outcomes = models.JSONField(default=dict)
    shortened_items = models.PositiveIntegerField(default=0)
    served_models = models.JSONField(default=list)
    # `ItemLabel` fields: every item of a trial, and otherwise a few of each outcome but `graded`.
    examples = models.JSONField(default=list)
    source = models.ForeignKey(
        JudgmentImport, models.SET_NULL, null=True, related_name="labellings"
    )
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("labelling", args=[*self.track.url_args, self.pk])

    @property
    def processed_count(self) -> int:
        return sum(self.outcomes.values())

    @property
    def ungraded_count(self) -> int:
        return self.processed_count - self.outcomes.get("graded", 0)


class ModelReply(models.Model):
    """A cached reply. Of several rows with one digest, the latest counts."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)
    # The fields of `cranfield.labelling.messages.ChatReply`.
    reply = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["track", "digest"], name="reply_digest")]


class LabellingPermission(models.Model):
    """An organizer's permission to send one kind of a track's confidential data to `host`."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="+")
    # A restricted collection, or None for the track's unreleased topics.
    collection = models.ForeignKey(Collection, models.CASCADE, null=True, related_name="+")
    host = models.CharField(max_length=255)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["track", "collection"], name="one_collection_permission"
            ),
            models.UniqueConstraint(
                fields=["track"], condition=Q(collection=None), name="one_topic_permission"
            ),
        ]
