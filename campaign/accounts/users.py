"""Account creation, and changes to names, e-mail addresses, passwords and API tokens."""

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from knox.models import AuthToken

from campaign.accounts.sign_in_links import consume_link
from campaign.audit.log import record_event
from campaign.common.rate_limits import enforce_rate_limit
from campaign.mail.outbox import enqueue_mail
from campaign.models import ApiToken, SignInLink, User

EMAIL_TAKEN_MESSAGE = gettext_lazy(
    "An account has this address already. Sign in, or reset its password."
)
MAX_TOKENS_PER_MINUTE = 20


def _validate_and_set_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise ValidationError({"password": error.messages}) from error
    user.set_password(password)


def build_account(email: str, name: str, password: str) -> User:
    """Return an unsaved user. Call it outside a transaction, because password hashing is slow.

    Raise ValidationError if `name` is empty or `password` fails validation.
    """
    if not name:
        raise ValidationError({"name": _("A new account needs your name.")})
    user = User(email=email.lower(), name=name)
    _validate_and_set_password(user, password)
    return user


@transaction.atomic
def create_account(user: User) -> User:
    user.clean_fields()
    try:
        user.save()
    except IntegrityError as error:
        raise ValidationError({"email": EMAIL_TAKEN_MESSAGE}) from error
    record_event(None, user, "account.created", user, email=user.email)
    return user


@transaction.atomic
def promote_to_administrator(user: User, *, actor: User | None) -> None:
    if User.objects.filter(pk=user.pk, is_admin=False).update(is_admin=True):
        record_event(None, actor, "account.made_administrator", user, email=user.email)
    user.is_admin = True


@transaction.atomic
def create_first_administrator(link: SignInLink, user: User) -> User:
    """Consume `link` and make `user` the first site administrator, saving `user` if it is new.

    Raise ValidationError if the site already has an administrator.
    """
    # Each server start creates a link. Locking them all serializes concurrent registrations.
    list(SignInLink.objects.filter(purpose=link.purpose).order_by("pk").select_for_update())
    if User.objects.filter(is_admin=True).exists():
        raise ValidationError(_("This site has an administrator already."))
    consume_link(link)
    if user.pk is None:
        create_account(user)
    promote_to_administrator(user, actor=user)
    return user


@transaction.atomic
def rename_user(user: User, name: str) -> None:
    if name != user.name:
        record_event(None, user, "account.changed", user.email, name=[user.name, name])
        user.name = name
        user.save(update_fields=["name"])


@transaction.atomic
def change_email(user: User, email: str) -> None:
    """Set the user's e-mail address, delete their unused links, and notify the old address.

    Raise ValidationError if another account has `email`.
    """
    old_email, new_email = user.email, email.lower()
    if new_email == old_email:
        return
    try:
        User.objects.filter(pk=user.pk).update(email=new_email)
    except IntegrityError as error:
        raise ValidationError({"email": _("Another account has this address.")}) from error
    # django-allauth's EmailAddress row would keep the old address reserved and valid for sign-in.
    EmailAddress.objects.filter(user=user).delete()
    user.links.filter(used_at=None).delete()
    record_event(None, user, "account.changed", user, email=[old_email, new_email])
    body = _("Your account's address is now %(new)s. If you did not do this, tell an organizer.")
    enqueue_mail(None, [user], _("Your address has changed"), body % {"new": new_email})
    user.email = new_email


def change_password(user: User, password: str) -> None:
    _validate_and_set_password(user, password)
    _store_password(user, "account.password_changed")


def reset_password(link: SignInLink, password: str) -> User:
    """Consume `link` and set its user's password, which invalidates sessions and API tokens.

    It also disconnects sign-in providers: whoever first registered the address may not own it.
    """
    user = User.objects.get(links=link)
    _validate_and_set_password(user, password)
    with transaction.atomic():
        consume_link(link)
        AuthToken.objects.filter(user=user).delete()
        SocialAccount.objects.filter(user=user).delete()
        _store_password(user, "account.password_reset")
    return user


@transaction.atomic
def _store_password(user: User, action: str) -> None:
    user.save(update_fields=["password"])
    user.links.filter(used_at=None).delete()
    record_event(None, user, action, user.email)


@transaction.atomic
def issue_token(user: User, name: str) -> tuple[ApiToken, str]:
    """Create an API token and return it with its secret, which cannot be retrieved later.

    Raise RateLimitExceeded above MAX_TOKENS_PER_MINUTE.
    """
    message = _("One person gets at most %d new tokens a minute. Keep one and use it again.")
    enforce_rate_limit(
        AuthToken.objects.filter(user=user), "created", MAX_TOKENS_PER_MINUTE, message
    )
    auth_token, secret = AuthToken.objects.create(user)
    token = ApiToken.objects.create(secret=auth_token, name=name)
    record_event(None, user, "token.issued", token)
    return token, secret


@transaction.atomic
def revoke_token(token: ApiToken, *, actor: User) -> None:
    record_event(None, actor, "token.revoked", token)
    token.secret.delete()
