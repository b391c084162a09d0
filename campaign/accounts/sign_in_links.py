"""One-time links for first-administrator setup, sign-in and password reset."""

import secrets
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.tokens import hash_token
from campaign.models import Campaign, Role, SignInLink, User

Purpose = SignInLink.Purpose

LINK_LIFETIME = timedelta(days=3)


def generate_token() -> str:
    # Hexadecimal, because terminals and mail clients drop a URL's trailing hyphen or underscore.
    return secrets.token_hex(20)


def create_sign_in_link(
    purpose: Purpose, user: User | None = None, *, actor: User | None = None
) -> str:
    """Create a one-time link and return its URL path. Only the token's digest is stored.

    `user` is None only for `Purpose.FIRST_ORGANIZER`.
    """
    token = generate_token()
    SignInLink.objects.create(
        purpose=purpose,
        user=user,
        created_by=actor,
        digest=hash_token(token),
        expires_at=timezone.now() + LINK_LIFETIME,
    )
    return reverse(f"link-{purpose}", args=[token])


def get_resettable_users(organizer: User) -> QuerySet[User]:
    """Return the users whose passwords `organizer` may reset without escalating privileges.

    These are the non-administrators whose roles are all in campaigns that `organizer` organizes, or
    all users if `organizer` is a site administrator.
    """
    if organizer.is_admin:
        return User.objects.all()
    organized_campaigns = Campaign.objects.organized_by(organizer)
    own_campaign_users = Role.objects.filter(campaign__in=organized_campaigns).values("user")
    other_campaign_users = Role.objects.exclude(campaign__in=organized_campaigns).values("user")
    return User.objects.filter(pk__in=own_campaign_users, is_admin=False).exclude(
        pk__in=other_campaign_users
    )


@transaction.atomic
def create_reset_link(email: str, *, actor: User) -> str:
    """Create a password reset link for `email`, delete earlier ones, and return its URL path.

    Raise ValidationError if the account is not in `get_resettable_users(actor)`.
    """
    user = get_resettable_users(actor).filter(email=email.lower()).first()
    if user is None and actor.is_admin:
        raise ValidationError({"email": _("No account has the e-mail address %s.") % email})
    if user is None:
        message = _(
            "You can do this only for people whose roles are all in your own campaigns. "
            "For anyone else, ask a site administrator."
        )
        raise ValidationError({"email": message})
    user.links.filter(purpose=Purpose.RESET_PASSWORD).delete()
    for campaign in Campaign.objects.filter(roles__user=user).distinct() or [None]:
        record_event(campaign, actor, "account.reset_link_made", user, email=user.email)
    return create_sign_in_link(Purpose.RESET_PASSWORD, user, actor=actor)


def find_valid_link(purpose: Purpose, token: str) -> SignInLink | None:
    """Return the unused, unexpired and still authorized link with `token`, or None."""
    link = SignInLink.objects.filter(
        purpose=purpose, digest=hash_token(token), used_at=None, expires_at__gt=timezone.now()
    ).first()
    if link is None:
        return None
    if link.user is None:
        return None if User.objects.filter(is_admin=True).exists() else link
    # Since the link was created, its user may have gained a role, or its creator lost one.
    if link.created_by and not get_resettable_users(link.created_by).contains(link.user):
        return None
    return link if link.user.is_active else None


def consume_link(link: SignInLink) -> None:
    """Mark `link` as used. Raise ValidationError if it was already used."""
    if not SignInLink.objects.filter(pk=link.pk, used_at=None).update(used_at=timezone.now()):
        raise ValidationError(_("This link has been used already."))
