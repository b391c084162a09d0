"""The campaign model, its permission querysets, and former roles."""

from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from campaign.common.time_zones import validate_time_zone
from campaign.models.accounts import RequestUser, User
from campaign.models.permissions import get_user_permissions
from campaign.models.teams import RoleKind


class CampaignQuerySet(models.QuerySet["Campaign"]):
    def visible_to(self, user: RequestUser) -> Self:
        if (permissions := get_user_permissions(user)).is_admin:
            return self.all()
        return self.filter(Q(is_public=True) | Q(pk__in=permissions.get_campaign_ids()))

    def joined_by(self, user: RequestUser, *kinds: RoleKind) -> Self:
        """Return the campaigns of `UserPermissions.get_joined_campaign_ids(*kinds)`."""
        permissions = get_user_permissions(user)
        if permissions.is_admin and (not kinds or RoleKind.ORGANIZER in kinds):
            return self.all()
        return self.filter(pk__in=permissions.get_joined_campaign_ids(*kinds))

    def organized_by(self, user: RequestUser) -> Self:
        return self.joined_by(user, RoleKind.ORGANIZER)

    def translated_by(self, user: RequestUser) -> Self:
        """Return the campaigns in which `user` is a translator, a coordinator or an organizer."""
        return self.joined_by(user, RoleKind.TRANSLATOR, RoleKind.COORDINATOR, RoleKind.ORGANIZER)


class Campaign(models.Model):
    class Registration(models.TextChoices):
        CLOSED = "closed", _("By invitation only")
        APPROVAL = "approval", _("Teams register, and an organizer approves them")
        OPEN = "open", _("Any team can register")

    title = models.CharField(_("title"), max_length=200)
    slug = models.SlugField(
        _("short name"), unique=True, help_text=_("Used in addresses and commands: clef-2027.")
    )
    summary = models.CharField(_("summary"), max_length=300, blank=True)
    guidelines = models.TextField(
        _("guidelines"), blank=True, help_text=_("Shown on the campaign's page. Markdown works.")
    )
    is_public = models.BooleanField(
        _("public"),
        default=False,
        help_text=_("Anyone can see the campaign's page. Topics, runs and scores stay hidden."),
    )
    registration = models.CharField(
        _("registration"), max_length=10, choices=Registration, default=Registration.CLOSED
    )
    time_zone = models.CharField(
        _("time zone"),
        max_length=60,
        default="UTC",
        validators=[validate_time_zone],
        help_text=_("Times are shown in it, and daily quotas follow its days."),
    )
    members_may_assess = models.BooleanField(
        _("team members may be assessors"),
        default=False,
        help_text=_(
            "For a course, or judging by participants. They may then be translators too. Writing "
            "topics and judging documents of their own runs can favour their team."
        ),
    )
    authors = models.JSONField(
        _("authors"),
        default=list,
        blank=True,
        help_text=_(
            "For citations. One on each line, as “Peters, Carol”. A name without a comma, or in "
            "{braces}, is kept whole, as an organization's is."
        ),
    )
    year = models.PositiveSmallIntegerField(
        _("year"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1900), MaxValueValidator(2999)],
        help_text=_("Left empty, citations have the year in which the campaign was created."),
    )
    license = models.CharField(
        _("licence"),
        max_length=200,
        blank=True,
        db_default="",
        default="",
        help_text=_("Of the topics and qrels: an SPDX id such as CC-BY-4.0, a URL, or a name."),
    )
    doi = models.CharField(
        _("DOI"),
        max_length=200,
        blank=True,
        db_default="",
        default="",
        help_text=_("Of the test collection, such as 10.5281/zenodo.1234567."),
    )
    # The campaign that this one was copied from.
    previous_edition = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, editable=False, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects = CampaignQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("campaign", args=[self.slug])

    def is_organized_by(self, user: RequestUser) -> bool:
        return get_user_permissions(user).is_organizer(self.pk)


class FormerRole(models.Model):
    """A role that has ended, stored to detect a conflict of interest if `user` joins a team."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="former_roles")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=12, choices=RoleKind)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "user", "kind"], name="former_role")
        ]

    def __str__(self) -> str:
        return f"{self.user} as {self.kind}"
