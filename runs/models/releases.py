"""Release models. A release pins its scoring and its runs, so its scores never change."""

import secrets
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from campaign.common.time_zones import format_datetime
from campaign.models import RequestUser, Role, Split, Task, User
from campaign.models.permissions import get_user_permissions
from runs.models.scores import Scoring
from runs.models.submissions import Run


def generate_release_secret() -> str:
    return secrets.token_hex(16)


class ReleaseQuerySet(models.QuerySet["Release"]):
    def active(self) -> Self:
        """Return the releases that are not retracted."""
        return self.filter(retracted_at=None)

    def visible_to(self, user: RequestUser) -> Self:
        """Return the releases that `user` may open, including retracted and embargoed ones."""
        campaign_ids = get_user_permissions(user).get_joined_campaign_ids(
            Role.Kind.MEMBER, Role.Kind.COORDINATOR
        )
        return self.filter(
            Q(task__in=Task.objects.overseen_by(user))
            | Q(task__campaign__in=campaign_ids)
            | Q(audience=Release.Audience.PUBLIC, task__in=Task.objects.visible_to(user))
        )


class Release(models.Model):
    class Audience(models.TextChoices):
        TEAM = "team", _("Each team sees its own runs")
        PARTICIPANTS = "participants", _("All participants")
        PUBLIC = "public", _("The public")

    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    number = models.PositiveIntegerField()
    split = models.CharField(max_length=10, choices=Split, default=Split.TEST)
    scoring = models.ForeignKey(Scoring, models.RESTRICT, related_name="releases")
    runs = models.ManyToManyField(Run, through="ReleasedRun", related_name="releases")
    audience = models.CharField(_("audience"), max_length=15, choices=Audience)
    with_qrels = models.BooleanField(_("release the qrels too"), default=False)
    # Whether the table shows the estimates that an adaptively judged version pins.
    with_estimates = models.BooleanField(db_default=False, default=False)
    is_anonymous = models.BooleanField(_("anonymous"), default=False)
    # The HMAC key from which an anonymous release's row keys are derived.
    secret = models.CharField(max_length=32, default=generate_release_secret, editable=False)
    # The fields of `runs.leaderboards.reference_run.MonolingualReference`, or null.
    reference = models.JSONField(null=True, blank=True, editable=False)
    note = models.CharField(_("note"), max_length=300, blank=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    retracted_at = models.DateTimeField(null=True, blank=True, editable=False)
    retraction_reason = models.CharField(_("reason"), max_length=300, blank=True)

    objects = ReleaseQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="release_number")]

    def __str__(self) -> str:
        return f"{self.task}, release {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("release", args=[*self.task.url_args, self.number])

    @classmethod
    def get_audiences_including(cls, audience: str) -> list[str]:
        """Return the audiences of the releases whose whole table all of `audience` can see."""
        if audience == cls.Audience.PUBLIC:
            return [cls.Audience.PUBLIC]
        return [cls.Audience.PUBLIC, cls.Audience.PARTICIPANTS]

    def get_successors(self) -> ReleaseQuerySet:
        """Return the active releases that supersede this one, newest first."""
        releases = Release.objects.active()
        return releases.filter(task=self.task_id, split=self.split, number__gt=self.number)

    def get_reference_sources(self) -> ReleaseQuerySet:
        """Return the active releases from which the monolingual reference may be taken."""
        return Release.objects.active().filter(
            scoring__version=self.scoring.version_id,
            audience__in=self.get_audiences_including(self.audience),
        )

    @property
    def retraction_notice(self) -> str:
        if self.retracted_at is None:
            return ""
        notice = _("The organizers retracted release %(number)d on %(when)s.") % {
            "number": self.number,
            "when": format_datetime(self.retracted_at, self.task.campaign.time_zone),
        }
        if not self.retraction_reason:
            return notice
        return f"{notice} {_('Reason: %s') % self.retraction_reason}"


class ReleasedRun(models.Model):
    """A run's display names in a release. Protects the run and its team from deletion."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="+")
    run = models.ForeignKey(Run, models.RESTRICT, related_name="+")
    name = models.CharField(max_length=200)
    team_name = models.CharField(max_length=200)
