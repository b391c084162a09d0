"""Connections between accounts and identities at OpenID Connect providers.

An identity is an issuer and a subject, stored as `SocialAccount.provider` and `SocialAccount.uid`.
It is never matched to an account by e-mail address, because this site does not verify addresses.
"""

from dataclasses import dataclass
from datetime import datetime

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from campaign.accounts.users import create_account
from campaign.audit.log import record_event
from campaign.common.errors import NotFoundError
from campaign.common.oidc_providers import OidcProvider
from campaign.mail.outbox import enqueue_mail
from campaign.models import User


@dataclass(frozen=True)
class Identity:
    """A person whom `issuer` has authenticated. `name` and `email` may be empty."""

    issuer: str
    subject: str
    name: str
    email: str


@dataclass(frozen=True)
class Connection:
    """A stored identity. If its provider is not enabled, `provider_name` is the issuer."""

    id: int
    provider_name: str
    issuer: str
    subject: str
    email: str
    is_enabled: bool
    connected_at: datetime


def find_provider_by_issuer(issuer: str) -> OidcProvider | None:
    providers = settings.OIDC_PROVIDERS.values()
    return next((provider for provider in providers if provider.issuer == issuer), None)


def list_connections(user: User) -> list[Connection]:
    return [
        _build_connection(row) for row in SocialAccount.objects.filter(user=user).order_by("pk")
    ]


def _build_connection(row: SocialAccount) -> Connection:
    provider = find_provider_by_issuer(row.provider)
    return Connection(
        id=row.pk,
        provider_name=provider.name if provider else row.provider,
        issuer=row.provider,
        subject=row.uid,
        email=row.extra_data.get("email", ""),
        is_enabled=provider is not None,
        connected_at=row.date_joined,
    )


def list_unconnected_providers(connections: list[Connection]) -> list[OidcProvider]:
    issuers = {connection.issuer for connection in connections}
    providers = settings.OIDC_PROVIDERS.values()
    return [provider for provider in providers if provider.issuer not in issuers]


@transaction.atomic
def connect_identity(user: User, identity: Identity) -> None:
    """Let `identity` sign in as `user`, and notify `user`. Connecting it again changes nothing.

    Raise ValidationError if `identity` is connected to another user.
    """
    if SocialAccount.objects.filter(
        user=user, provider=identity.issuer, uid=identity.subject
    ).exists():
        return
    connection = _store_identity(user, identity)
    body = _(
        "Your account can now be signed in to with %(provider)s. If you did not do this, "
        "reset your password, which disconnects it."
    )
    message_params = {"provider": connection.provider_name}
    enqueue_mail(None, [user], _("A sign-in provider was connected"), body % message_params)


@transaction.atomic
def create_account_with_identity(identity: Identity, *, email: str, name: str) -> User:
    """Create a user who has no password and signs in with `identity`.

    Raise ValidationError if another account has `email` or `identity`.
    """
    user = User(email=email.lower(), name=name)
    user.set_unusable_password()
    _store_identity(create_account(user), identity)
    return user


def _store_identity(user: User, identity: Identity) -> Connection:
    try:
        row = SocialAccount.objects.create(
            user=user,
            provider=identity.issuer,
            uid=identity.subject,
            extra_data={"name": identity.name, "email": identity.email},
        )
    except IntegrityError as error:
        message = _(
            "That identity is connected to another account here. Sign in with it, and "
            "disconnect it on that account's page first."
        )
        raise ValidationError(message) from error
    record_event(None, user, "account.provider_connected", user.email, issuer=identity.issuer)
    return _build_connection(row)


@transaction.atomic
def disconnect_identity(user: User, connection_id: int) -> None:
    """Delete a connection of `user`. Raise NotFoundError if `user` has none with this id.

    Raise ValidationError if it is the only way in which `user` can sign in.
    """
    # The lock keeps two concurrent requests from each deleting one of the last two connections.
    user = User.objects.select_for_update().get(pk=user.pk)
    connections = {connection.id: connection for connection in list_connections(user)}
    if not (connection := connections.pop(connection_id, None)):
        raise NotFoundError
    if not (user.has_usable_password() or any(other.is_enabled for other in connections.values())):
        raise ValidationError(_("Set a password first. Without one you could not sign in again."))
    SocialAccount.objects.filter(pk=connection.id).delete()
    record_event(None, user, "account.provider_disconnected", user.email, issuer=connection.issuer)
