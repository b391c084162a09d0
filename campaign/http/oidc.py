"""The OpenID Connect authorization code flow, as django-allauth performs it.

Import this module lazily: it loads `requests`, which a site without a provider does not need.
"""

import logging
from functools import cached_property
from typing import Any, NoReturn

from allauth.socialaccount import app_settings
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin, SocialToken
from allauth.socialaccount.providers.base import AuthError, AuthProcess
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from requests import RequestException

from campaign.accounts.identities import Identity
from campaign.common.oidc_providers import OidcProvider, is_secure_url
from campaign.http.links import build_display_url

logger = logging.getLogger(__name__)

OPTIONAL_SCOPES = ["profile", "email"]
REQUIRED_ENDPOINTS = ["authorization_endpoint", "token_endpoint", "jwks_uri"]
MAX_CLAIM_LENGTH = 254
MAX_LOGGED_REASON_LENGTH = 400


class AuthorizationError(Exception):
    """The flow ended without an identity. `state` is empty if the stored state was not found."""

    def __init__(self, message: str, state: dict[str, Any]) -> None:
        super().__init__(message)
        self.state = state


class IdentityNeedsAccount(Exception):
    """Ends django-allauth's flow where `identity` is to be connected or to get a new account."""

    def __init__(self, identity: Identity, state: dict[str, Any]) -> None:
        self.identity, self.state = identity, state


class ProtocolAdapter(OpenIDConnectOAuth2Adapter):
    """Adds the checks of OpenID Connect Core and Discovery that django-allauth omits."""

    def __init__(self, request: HttpRequest, provider: AllauthProvider) -> None:
        super().__init__(request, provider.config.issuer)
        self.provider = provider

    def get_provider(self) -> AllauthProvider:
        return self.provider

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        path = reverse("provider-callback", args=[self.provider.config.slug])
        return build_display_url(path, request)

    @cached_property
    def openid_config(self) -> dict[str, Any]:
        with SocialAccountAdapter().get_requests_session() as session:
            response = session.get(self.provider.server_url)
        response.raise_for_status()
        metadata = response.json()
        issuer = metadata.get("issuer") if isinstance(metadata, dict) else None
        if not isinstance(issuer, str) or issuer.rstrip("/") != self.provider.config.issuer:
            raise OAuth2Error(f"the discovery document names another issuer, {issuer!r}")
        # TLS, not a signature, authenticates an ID token that comes from the token endpoint.
        for name in {*REQUIRED_ENDPOINTS, *metadata.keys() & {"userinfo_endpoint"}}:
            if not is_secure_url(metadata.get(name)):
                raise OAuth2Error(f"{name} must be an https:// URL, got {metadata.get(name)!r}")
        # The specification's default. Without the key, django-allauth would use the other method.
        return {"token_endpoint_auth_methods_supported": ["client_secret_basic"], **metadata}

    def complete_login(
        self, request: HttpRequest, app: SocialApp, token: SocialToken, **kwargs: Any
    ) -> SocialLogin:
        if not (id_token := kwargs["response"].get("id_token")):
            raise OAuth2Error("the token response has no id_token")
        claims = self._decode_id_token(app, id_token)
        subject = claims.get("sub")
        if not (
            isinstance(subject, str)
            and subject.isprintable()
            and len(subject) <= app_settings.UID_MAX_LENGTH
        ):
            raise OAuth2Error("the ID token has no valid sub")
        if "userinfo_endpoint" in self.openid_config:
            user_info = self._fetch_user_info(token.token)
            if not isinstance(user_info, dict) or user_info.get("sub") != subject:
                raise OAuth2Error("the userinfo response and the ID token differ in sub")
            claims |= user_info
        # ORCID sends `name` only for a person who has entered a published name.
        name_parts = (_get_text_claim(claims, key) for key in ("given_name", "family_name"))
        name = _get_text_claim(claims, "name") or " ".join(name_parts).strip()
        profile = {"sub": subject, "name": name, "email": _get_text_claim(claims, "email")}
        return self.provider.sociallogin_from_response(request, profile)


def _get_text_claim(claims: dict[str, Any], key: str) -> str:
    value = claims.get(key)
    if not isinstance(value, str):
        return ""
    # PostgreSQL cannot store null characters or lone surrogates.
    return value.replace("\0", "").encode(errors="ignore").decode().strip()[:MAX_CLAIM_LENGTH]


class AllauthProvider(OpenIDConnectProvider):
    def __init__(self, request: HttpRequest, config: OidcProvider) -> None:
        app = SocialApp(
            provider=self.id,
            provider_id=config.issuer,
            name=config.name,
            client_id=config.client_id,
            secret=config.client_secret,
            settings={"server_url": config.issuer, "oauth_pkce_enabled": True},
        )
        super().__init__(request, app=app)
        self.config = config
        self.protocol_adapter = ProtocolAdapter(request, self)

    def get_oauth2_adapter(self, request: HttpRequest) -> ProtocolAdapter:
        return self.protocol_adapter

    def get_scope(self) -> list[str]:
        """Return the scopes that the provider supports. ORCID supports only `openid`."""
        supported = self.protocol_adapter.openid_config.get("scopes_supported") or OPTIONAL_SCOPES
        return ["openid", *(scope for scope in OPTIONAL_SCOPES if scope in supported)]

    def extract_extra_data(self, data: dict[str, str]) -> dict[str, str]:
        return {"name": data["name"], "email": data["email"]}


class SocialAccountAdapter(DefaultSocialAccountAdapter):
    """Leaves django-allauth only the sign-in of a connected identity, and none of its pages."""

    def authenticate_by_email(self, sociallogin: SocialLogin) -> None:
        return None

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.state["process"] == AuthProcess.CONNECT or not sociallogin.is_existing:
            account = sociallogin.account
            identity = Identity(account.provider, account.uid, **account.extra_data)
            raise IdentityNeedsAccount(identity, sociallogin.state)

    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: AllauthProvider,
        error: str | None = None,
        exception: Exception | None = None,
        extra_context: dict[str, Any] | None = None,
    ) -> NoReturn:
        state = (extra_context or {}).get("state") or {}
        if error == AuthError.CANCELLED:
            message = _("The request was declined at %(provider)s, so nothing has changed.")
        elif not state and not exception:
            message = _(
                "That sign-in with %(provider)s has expired, or began in another browser. "
                "Start it again."
            )
        else:
            reason = str(exception or f"error={request.GET.get('error')!r}")
            logger.warning(
                "Sign-in through %s failed: %s",
                provider.config.issuer,
                reason[:MAX_LOGGED_REASON_LENGTH],
            )
            if isinstance(exception, RequestException):
                message = _("%(provider)s is not answering properly. Try again later.")
            else:
                message = _(
                    "%(provider)s did not confirm who you are. Try again. If it fails again, "
                    "tell the site's administrator."
                )
        raise AuthorizationError(message % {"provider": provider.name}, state)


def begin_authorization(
    request: HttpRequest, config: OidcProvider, *, next_url: str | None, data: dict[str, Any]
) -> str:
    """Store the flow's state in the session, and return the provider's authorization URL.

    If `data` has `user_id`, the flow connects the identity to that user. Raise AuthorizationError
    if the provider is unreachable or its discovery document is invalid.
    """
    provider = AllauthProvider(request, config)
    try:
        scope = provider.get_scope()
    except (OAuth2Error, RequestException) as error:
        SocialAccountAdapter().on_authentication_error(request, provider, exception=error)
    process = AuthProcess.CONNECT if "user_id" in data else AuthProcess.LOGIN
    location = provider.redirect(request, process, next_url, data, scope=scope)["Location"]
    # django-allauth appends "?" even to an endpoint that has a query.
    endpoint, _separator, query = location.rpartition("?")
    return f"{endpoint}{'&' if '?' in endpoint else '?'}{query}"


def complete_authorization(request: HttpRequest, config: OidcProvider) -> HttpResponse:
    """Handle the provider's callback, and sign in the user whom the identity is connected to.

    Raise IdentityNeedsAccount if there is no such user or the flow connects an identity, and
    AuthorizationError if it failed.
    """
    protocol_adapter = AllauthProvider(request, config).protocol_adapter
    return OAuth2CallbackView.adapter_view(protocol_adapter)(request)
