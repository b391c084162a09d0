"""The API's authentication classes: those of its libraries, at a lower cost per request."""

from typing import Any

from django.contrib.auth.middleware import get_user
from django.db.models import QuerySet
from django.utils.functional import SimpleLazyObject
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from knox import auth
from knox.crypto import hash_token
from knox.models import AuthToken
from rest_framework import authentication
from rest_framework.request import Request

from campaign.common.prepared_queries import prepare_query


@prepare_query
def _select_permanent_tokens(digest: str) -> QuerySet[AuthToken]:
    return AuthToken.objects.filter(digest=digest, expiry=None).select_related("user")


class TokenAuthentication(auth.TokenAuthentication):
    """Accepts a token that has no expiry by its digest. django-rest-knox decides on all others."""

    def authenticate_credentials(self, token: bytes) -> Any:
        if not token.isascii() or b"\0" in token:
            # django-rest-knox would raise on decoding it, or on sending it to PostgreSQL.
            token = b"invalid"
        if tokens := _select_permanent_tokens(hash_token(token.decode())):
            return self.validate_user(tokens[0])
        return super().authenticate_credentials(token)


class SessionAuthentication(authentication.SessionAuthentication):
    def authenticate(self, request: Request) -> Any:
        # Replace the lazy proxy, which makes each access to an attribute of the user slow.
        if type(vars(request._request).get("user")) is SimpleLazyObject:
            request._request.user = get_user(request._request)
        return super().authenticate(request)


# Defining these classes registers them. They describe the classes above in the API's schema.
class CookieScheme(SessionScheme):
    target_class = SessionAuthentication  # type: ignore[assignment]


class TokenScheme(KnoxTokenScheme):
    target_class = TokenAuthentication  # type: ignore[assignment]
