"""Models for campaign membership: teams, roles, invitations and the data-use agreement."""

from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from campaign.models.accounts import RequestUser, User
from campaign.models.permissions import get_user_permissions


class RoleKind(models.TextChoices):
    ORGANIZER = "organizer", _("Organizer")
    COORDINATOR = "coordinator", _("Coordinator")
    ASSESSOR = "assessor", _("Assessor")
    TRANSLATOR = "translator", _("Translator")
    MEMBER = "member", _("Team member")


KINDS_WITH_LANGUAGES = (RoleKind.ASSESSOR, RoleKind.TRANSLATOR)


def build_organizer_or_member_filter(user: RequestUser, team_field: str) -> Q:
    """Return a filter for the rows of campaigns that `user` organizes, or of `user`'s teams.

    `team_field` is the name of the field that holds a row's team id.
    """
    if (permissions := get_user_permissions(user)).is_admin:
        return Q()
    campaign_ids = permissions.get_joined_campaign_ids(RoleKind.ORGANIZER)
    return Q(campaign__in=campaign_ids) | Q(**{f"{team_field}__in": permissions.get_team_ids()})


class TeamQuerySet(models.QuerySet["Team"]):
    def joined_by(self, user: RequestUser) -> Self:
        """Return the teams of which `user` is a member, approved or not."""
        return self.filter(pk__in=get_user_permissions(user).get_team_ids())

    def managed_by(self, user: RequestUser) -> Self:
        """Return `user`'s teams, and all teams of the campaigns that `user` organizes."""
        return self.filter(build_organizer_or_member_filter(user, "pk"))

    def approved(self) -> Self:
        """Return the approved teams, excluding the organizers' team."""
        return self.filter(state=Team.State.APPROVED, is_organizers=False)


class Team(models.Model):
    class State(models.TextChoices):
        PENDING = "pending", _("Awaiting approval")
        APPROVED = "approved", _("Approved")
        DECLINED = "declined", _("Declined")

    campaign = models.ForeignKey("Campaign", models.CASCADE, related_name="teams")
    name = models.CharField(_("name"), max_length=100)
    affiliation = models.CharField(_("affiliation"), max_length=200, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.APPROVED)
    # Marks the team that owns system-generated runs. It can have no members, because a fused run
    # reveals the rankings of its input runs.
    is_organizers = models.BooleanField(default=False, editable=False)

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["campaign", "name"],
                name="team_name",
                violation_error_message=_("This campaign already has a team of that name."),
            )
        ]

    def __str__(self) -> str:
        return self.name


class RoleQuerySet(models.QuerySet["Role"]):
    def held_by(self, user: RequestUser, *kinds: RoleKind) -> Self:
        roles = self.filter(user=user) if isinstance(user, User) else self.none()
        return roles.filter(kind__in=kinds) if kinds else roles

    def visible_to(self, user: RequestUser) -> Self:
        """Return all roles to an organizer, and to other users their own and their teams' roles."""
        if isinstance(user, User) and user.is_admin:
            return self.all()
        return self.filter(
            build_organizer_or_member_filter(user, "team") | Q(pk__in=Role.objects.held_by(user))
        )

    def managed_by(self, user: RequestUser) -> Self:
        return self.filter(build_organizer_or_member_filter(user, "team"))


class AbstractRole(models.Model):
    """The fields shared by a role and by the invitation that grants one."""

    Kind = RoleKind

    kind = models.CharField(_("role"), max_length=12, choices=RoleKind)
    team = models.ForeignKey(Team, models.CASCADE, null=True, blank=True)
    track = models.ForeignKey("Track", models.CASCADE, null=True, blank=True)
    # An assessor's languages, in descending order of proficiency, or those a translator writes.
    languages = models.JSONField(_("languages"), default=list, blank=True)

    class Meta:
        abstract = True
        constraints = [
            models.CheckConstraint(
                name="%(class)s_team_and_track",
                condition=Q(kind=RoleKind.MEMBER, team__isnull=False, track=None)
                | Q(kind=RoleKind.COORDINATOR, team=None, track__isnull=False)
                | Q(kind__in=[RoleKind.ORGANIZER, *KINDS_WITH_LANGUAGES], team=None, track=None),
                violation_error_message=_(
                    "A member needs a team and a coordinator a track. Other roles take neither."
                ),
            )
        ]

    @property
    def title(self) -> str:
        """The role as a noun phrase that can follow "as", such as "an organizer"."""
        titles = {
            RoleKind.ORGANIZER: _("an organizer"),
            RoleKind.COORDINATOR: _("a coordinator of the track “%(scope)s”"),
            RoleKind.ASSESSOR: _("an assessor"),
            RoleKind.TRANSLATOR: _("a translator"),
            RoleKind.MEMBER: _("a member of the team “%(scope)s”"),
        }
        return titles[RoleKind(self.kind)] % {"scope": self.team or self.track}


class Role(AbstractRole):
    campaign = models.ForeignKey("Campaign", models.CASCADE)
    user = models.ForeignKey(User, models.CASCADE)
    is_model = models.BooleanField(
        _("a model judges through this account"),
        default=False,
        help_text=_("Qrels that are frozen with its judgments say so, as does every export."),
    )

    objects = RoleQuerySet.as_manager()

    class Meta(AbstractRole.Meta):
        default_related_name = "roles"
        ordering = ["pk"]
        constraints = [
            *AbstractRole.Meta.constraints,
            models.UniqueConstraint(fields=["user", "team"], name="role_member"),
            models.UniqueConstraint(fields=["user", "track"], name="role_coordinator"),
            models.UniqueConstraint(
                fields=["user", "campaign", "kind"],
                condition=Q(team=None, track=None),
                name="role_in_campaign",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.user} as {self.title}"


class FormerModel(models.Model):
    """An account whose `is_model` role has ended. Its judgments remain model-labelled."""

    campaign = models.ForeignKey("Campaign", models.CASCADE, related_name="former_models")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def managed_by(self, user: RequestUser) -> Self:
        return self.filter(build_organizer_or_member_filter(user, "team"))

    def pending(self) -> Self:
        """Return the unaccepted invitations, including expired ones, which can be renewed."""
        return self.filter(accepted_at=None)

    def unexpired(self) -> Self:
        return self.pending().filter(expires_at__gt=timezone.now())

    def filter_undelivered(self) -> Self:
        """Return the invitations whose last delivery attempt failed, even if a retry is queued."""
        return self.filter(delivery__error__gt="")


class Invitation(AbstractRole):
    """A one-time link that grants a role to the user who accepts it.

    `digest` is the hash of its token, which is not stored.
    """

    campaign = models.ForeignKey("Campaign", models.CASCADE)
    email = models.EmailField(_("e-mail address"))
    name = models.CharField(_("name"), max_length=200, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    accepted_at = models.DateTimeField(null=True, blank=True)
    # The granted role. Null before acceptance and after the role ends.
    role = models.ForeignKey(Role, models.SET_NULL, null=True, blank=True, related_name="+")
    # The user to whom the current link was displayed.
    invited_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")

    objects = InvitationQuerySet.as_manager()

    class Meta(AbstractRole.Meta):
        default_related_name = "invitations"
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.email} as {self.title}"

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()


class Agreement(models.Model):
    """An immutable version of a campaign's data-use agreement. The latest version applies."""

    campaign = models.ForeignKey("Campaign", models.CASCADE, related_name="agreements")
    # Numbered from 1 within the campaign.
    version = models.PositiveIntegerField(default=1)
    text = models.TextField(_("text"), blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"version {self.version}"


class Acceptance(models.Model):
    agreement = models.ForeignKey(Agreement, models.CASCADE, related_name="acceptances")
    user = models.ForeignKey(User, models.PROTECT, related_name="acceptances")
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["agreement", "user"], name="accepted_once")]
