"""Invitations. E-mail addresses are not verified, so any holder of the link gets the role."""

from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from campaign.accounts.sign_in_links import generate_token
from campaign.accounts.users import create_account
from campaign.audit.log import record_event
from campaign.common.localization import match_interface_languages
from campaign.common.locks import lock_row
from campaign.common.tokens import hash_token
from campaign.mail.outbox import OutgoingMessage, build_absolute_url, enqueue_messages
from campaign.models import Invitation, MailDelivery, Role, Team, User
from campaign.teams.conflicts_of_interest import require_authorized_invitation
from campaign.teams.membership import grant_role, validate_role_fields

INVITATION_LIFETIME = timedelta(days=30)
# Team registration may be open to anyone, so this limit keeps members from sending bulk mail.
MAX_INVITATIONS_PER_DAY = 50


@transaction.atomic
def create_invitation(invitation: Invitation, *, actor: User | None) -> str:
    """Validate, save and mail `invitation`. Return its link's URL path, which is not stored."""
    lock_row(invitation.campaign)
    invitation.email = invitation.email.lower()
    validate_role_fields(invitation)
    duplicate_lookup = {
        field: getattr(invitation, field) for field in ("email", "kind", "team", "track")
    }
    if invitation.campaign.invitations.pending().filter(**duplicate_lookup).exists():
        reason = _("This person is invited already. Renew that invitation for a new link.")
        raise ValidationError({"email": reason})
    return _send_invitation(invitation, actor)


@transaction.atomic
def renew_invitation(invitation: Invitation, *, actor: User | None) -> str:
    """Replace the link of a pending `invitation`, mail it, and return its URL path."""
    _require_pending(invitation)
    return _send_invitation(invitation, actor)


@transaction.atomic
def revoke_invitation(invitation: Invitation, *, actor: User | None) -> None:
    _require_pending(invitation)
    record_event(invitation.campaign, actor, "invitation.revoked", invitation)
    invitation.delete()


def _require_pending(invitation: Invitation) -> None:
    lock_row(invitation.campaign)
    if not Invitation.objects.pending().contains(invitation):
        raise ValidationError(_("This invitation has just been accepted or revoked."))


def _send_invitation(invitation: Invitation, actor: User | None) -> str:
    campaign = invitation.campaign
    if actor and not campaign.is_organized_by(actor):
        if invitation.team and invitation.team.state == Team.State.DECLINED:
            raise ValidationError(_("A team that was declined cannot invite anyone."))
        recent_link_events = campaign.events.filter(
            action__in=["invitation.made", "invitation.renewed"],
            actor=actor,
            at__gt=timezone.now() - timedelta(days=1),
        )
        if recent_link_events.count() >= MAX_INVITATIONS_PER_DAY:
            raise ValidationError(
                _("A team member can make %(limit)d links a day. Ask an organizer for more.")
                % {"limit": MAX_INVITATIONS_PER_DAY}
            )
    path = issue_invitation_link(invitation, actor)
    enqueue_messages(campaign, [build_invitation_message(invitation, path)])
    return path


def issue_invitation_link(invitation: Invitation, actor: User | None) -> str:
    """Save an already validated `invitation` with a new token, and return the link's URL path."""
    action = "invitation.renewed" if invitation.pk else "invitation.made"
    token = generate_token()
    invitation.digest = hash_token(token)
    invitation.expires_at = timezone.now() + INVITATION_LIFETIME
    invitation.invited_by = actor
    invitation.save()
    # A message with the previous link must not be sent, nor its failure shown.
    MailDelivery.objects.filter(invitation=invitation).delete()
    record_event(invitation.campaign, actor, action, invitation)
    return reverse("invitation", args=[token])


def build_invitation_message(invitation: Invitation, path: str) -> OutgoingMessage:
    """Return the mail in each of the invitee's languages that has a catalogue, and in English."""
    versions = []
    for language in match_interface_languages([*invitation.languages, settings.LANGUAGE_CODE]):
        with translation.override(language):
            versions.append(_format_invitation(invitation, path))
    subjects, bodies = zip(*versions, strict=True)
    return OutgoingMessage(invitation.email, subjects[0], "\n\n* * *\n\n".join(bodies), invitation)


def _format_invitation(invitation: Invitation, path: str) -> tuple[str, str]:
    """Return the mail's subject and body in the active language."""
    message_params = {
        "campaign": invitation.campaign,
        "role": invitation.title,
        "link": build_absolute_url(path),
        "days": INVITATION_LIFETIME.days,
    }
    body = _(
        "You are invited to %(campaign)s as %(role)s. Open this link to accept:\n\n%(link)s\n\n"
        "It works once, within %(days)d days, for whoever opens it."
    )
    return _("Invitation to %(campaign)s") % message_params, body % message_params


def find_valid_invitation(token: str) -> Invitation | None:
    return Invitation.objects.unexpired().filter(digest=hash_token(token)).first()


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> Role:
    """Grant the invitation's role to `user`, saving `user` first if it is new.

    Raise ValidationError if the link is no longer valid, or the role is a conflict of interest.
    """
    lock_row(invitation.campaign)
    valid_invitations = Invitation.objects.unexpired().filter(digest=invitation.digest)
    if not valid_invitations.exists():
        raise ValidationError(_("This link has just been used or revoked. Ask for a new one."))
    if user.pk is None:
        create_account(user)
    require_authorized_invitation(invitation, user)
    record_event(invitation.campaign, user, "invitation.accepted", invitation)
    role = grant_role(
        invitation.campaign,
        user,
        invitation.kind,
        team=invitation.team,
        track=invitation.track,
        languages=invitation.languages,
        actor=user,
    )
    valid_invitations.update(accepted_at=timezone.now(), role=role)
    MailDelivery.objects.filter(invitation=invitation).delete()
    return role
