"""Models for a team's entry in a task, its submissions and its runs."""

from datetime import datetime
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from campaign.common.zoned_times import build_zone_field
from campaign.models import Campaign, RequestUser, Task, Team, User
from campaign.models.permissions import get_user_permissions

# The fields of RunDetails that an upload sets.
RUN_DETAIL_FIELDS = [
    "name",
    "topic_language",
    "topic_fields",
    "construction",
    "modality",
    "query_ms",
]
RUN_DETAIL_FIELDS += ["description", "code_url", "answers", "origin"]


class Entry(models.Model):
    """The settings of one team in one task: its deadline extension."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    extended_to = models.DateTimeField(_("extended deadline"), null=True, blank=True)
    extended_to_zone = build_zone_field(_("time zone of the extended deadline"))

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "team"], name="one_entry")]

    def __str__(self) -> str:
        return f"{self.team} in {self.task}"

    @property
    def campaign(self) -> Campaign:
        return self.task.campaign


def build_visibility_filter(user: RequestUser) -> Q:
    return Q(team__in=get_user_permissions(user).get_team_ids()) | Q(
        task__in=Task.objects.overseen_by(user)
    )


class RunDetails(models.Model):
    """The metadata of a run, which is copied from its submission."""

    class Origin(models.TextChoices):
        SUBMITTED = "submitted", _("Submitted")
        BASELINE = "baseline", _("Baseline")
        FUSED = "fused", _("Fused")

    class Fields(models.TextChoices):
        T = "T", _("Title (T)")
        TD = "TD", _("Title and description (TD)")
        TDN = "TDN", _("Title, description and narrative (TDN)")

    class Construction(models.TextChoices):
        AUTOMATIC = "automatic", _("Automatic")
        MANUAL = "manual", _("Manual")

    class Modality(models.TextChoices):
        TEXT = "text", _("Text")
        VISUAL = "visual", _("Visual")
        AUDIO = "audio", _("Audio")
        MIXED = "mixed", _("Mixed")

    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    name = models.CharField(_("name"), max_length=200, blank=True)
    topic_language = models.CharField(_("topic language"), max_length=20)
    topic_fields = models.CharField(_("topic fields"), max_length=3, choices=Fields, blank=True)
    construction = models.CharField(
        _("queries"), max_length=10, choices=Construction, default=Construction.AUTOMATIC
    )
    modality = models.CharField(
        _("modality"), max_length=10, choices=Modality, default=Modality.TEXT
    )
    query_ms = models.FloatField(_("time per query, in ms"), null=True, blank=True)
    description = models.TextField(_("description"), blank=True, max_length=5000)
    code_url = models.URLField(_("link to the code"), blank=True, max_length=500)
    # Maps each of the task's questions to the team's answer.
    answers = models.JSONField(default=dict, blank=True)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.SUBMITTED)
    is_late = models.BooleanField(default=False)
    # An overseer's file, or its report, names topics that the team could not see at the time.
    names_secret_topics = models.BooleanField(default=False)

    class Meta:
        abstract = True

    def get_details(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in RUN_DETAIL_FIELDS}

    def get_labelled_details(self) -> list[tuple[str, str]]:
        """Return (label, display value) for each non-empty detail and answer."""
        details = [
            (_("Topic fields"), self.get_topic_fields_display()),
            (_("Queries"), self.get_construction_display()),
            (_("Modality"), self.get_modality_display()),
            (_("Time per query"), "" if self.query_ms is None else f"{self.query_ms:,g} ms"),
            (_("Description"), self.description),
            *self.answers.items(),
        ]
        return [(str(label), value) for label, value in details if value]


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def visible_to(self, user: RequestUser) -> Self:
        return self.filter(build_visibility_filter(user))

    def pending_validation(self) -> Self:
        """Return the submissions that are being validated, excluding dry runs."""
        return self.filter(state=Submission.State.CHECKING, is_dry_run=False)


class Submission(RunDetails):
    class State(models.TextChoices):
        CHECKING = "checking", _("Being checked")
        ACCEPTED = "accepted", _("Accepted")
        REJECTED = "rejected", _("Rejected")
        FAILED = "failed", _("Could not be checked")

    submitted_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    arrived_at = models.DateTimeField()
    file_name = models.CharField(max_length=255)
    upload = models.FileField(blank=True)
    sha256 = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    is_dry_run = models.BooleanField(default=False)
    # Loaded by a command, outside quotas and deadlines.
    is_exempt = models.BooleanField(default=False)
    # Set by a campaign file. A document id outside the task's collections is then only a warning.
    allow_unknown_documents = models.BooleanField(default=False)
    replaces = models.ForeignKey(
        "Run", models.SET_NULL, null=True, blank=True, related_name="replacements"
    )
    state = models.CharField(max_length=10, choices=State, default=State.CHECKING)
    report = models.JSONField(default=dict, blank=True)
    # Parquet, with every occurrence of the problems of which `report` has only the first few.
    problem_table = models.FileField(blank=True)
    # Chosen by the client, so that a retry of an upload is recognized.
    idempotency_key = models.UUIDField(null=True, blank=True)

    objects = SubmissionQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["task", "idempotency_key"], name="one_upload_per_key")
        ]

    def __str__(self) -> str:
        return self.name or self.file_name

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[*self.task.url_args, self.pk])

    @property
    def is_under_team_rules(self) -> bool:
        """Whether deadlines, quotas and the secrecy of topics apply."""
        return self.origin == Submission.Origin.SUBMITTED and not self.is_exempt

    @property
    def job_key(self) -> str:
        return f"check:{self.pk}"


class RunQuerySet(models.QuerySet["Run"]):
    def visible_to(self, user: RequestUser) -> Self:
        """Return the runs whose files `user` may download. A release exposes only scores."""
        return self.filter(build_visibility_filter(user))

    def active(self) -> Self:
        return self.filter(state=Run.State.STANDING)


class Run(RunDetails):
    class State(models.TextChoices):
        STANDING = "standing", _("Standing")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        REPLACED = "replaced", _("Replaced")

    submission = models.OneToOneField(Submission, models.CASCADE, null=True, related_name="run")
    state = models.CharField(max_length=10, choices=State, default=State.STANDING)
    # The pooling priority within the team; 1 is the highest.
    priority = models.PositiveIntegerField(default=1)
    tag = models.TextField(blank=True)
    # Parquet, sorted by topic and rank: topic, document, score, rank. A run of answers has an
    # answer and a confidence in place of the score.
    ranking = models.FileField()
    lines = models.PositiveIntegerField()
    topics = models.PositiveIntegerField()
    # The ids that referred to a withdrawn topic, and to no current one, when the run was checked.
    withdrawn_topics = models.JSONField(default=list, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["task", "team", "name"], condition=Q(state="standing"), name="run_name"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("run", args=[*self.task.url_args, self.pk])

    def get_unanswerable_topics(self, deletion_times: dict[str, datetime]) -> list[str]:
        """Return the ids in `deletion_times` whose deleted topic this run could not answer."""
        return [
            topic
            for topic, deleted_at in deletion_times.items()
            if deleted_at < self.created_at and topic not in self.withdrawn_topics
        ]
