"""User accounts, one-time sign-in links and API tokens."""

from typing import Any, ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import AnonymousUser
from django.db import models
from django.utils.translation import gettext_lazy as _

from campaign.common.prepared_queries import prepare_query


@prepare_query
def _select_users(pk: int) -> models.QuerySet[User]:
    return User.objects.filter(pk=pk)


class UserManager(BaseUserManager["User"]):
    def get(self, *args: Any, **kwargs: Any) -> User:
        """Use a prepared query for `User.objects.get(pk=...)`, which every session request runs."""
        is_plain_lookup = self is User.objects and not args and kwargs.keys() == {"pk"}
        if is_plain_lookup and type(kwargs["pk"]) is int and (users := _select_users(kwargs["pk"])):
            return users[0]
        return super().get(*args, **kwargs)

    def create_user(self, email: str, password: str | None = None, **fields: Any) -> User:
        user = self.model(email=email.lower(), **fields)
        user.set_password(password)
        user.save()
        return user

    def create_superuser(self, email: str, password: str | None = None, **fields: Any) -> User:
        return self.create_user(email, password, is_admin=True, **fields)


class User(AbstractBaseUser):
    email = models.EmailField(_("e-mail address"), unique=True)
    name = models.CharField(_("name"), max_length=200)
    is_admin = models.BooleanField(
        _("site administrator"),
        default=False,
        help_text=_("Creates campaigns, and is an organizer of every campaign on the site."),
    )
    is_active = models.BooleanField(default=True)
    joined_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"
    REQUIRED_FIELDS = ["name"]

    def __str__(self) -> str:
        return self.name or self.email


# The type of `request.user`, authenticated or anonymous.
type RequestUser = User | AnonymousUser


class SignInLink(models.Model):
    """A one-time link. `digest` is the hash of its token, which is not stored."""

    class Purpose(models.TextChoices):
        FIRST_ORGANIZER = "first-organizer"
        SIGN_IN = "sign-in"
        RESET_PASSWORD = "reset-password"

    purpose = models.CharField(max_length=20, choices=Purpose)
    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="links")
    # The organizer or administrator who created the link for another user.
    created_by = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True, blank=True)


class ApiTokenQuerySet(models.QuerySet["ApiToken"]):
    def held_by(self, user: User) -> Self:
        return self.filter(secret__user=user).select_related("secret")


class ApiToken(models.Model):
    """The name and public id of an API token. django-rest-knox stores its hash in `secret`."""

    secret = models.OneToOneField("knox.AuthToken", models.CASCADE, related_name="+")
    name = models.CharField(_("name"), max_length=100)

    objects = ApiTokenQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name
