"""Reading OpenID Connect providers from the POOLHOUSE_OIDC_<ID>_<KEY> variables."""

import re
from importlib.util import find_spec

from django.core.exceptions import ImproperlyConfigured

from campaign.common.oidc_providers import OidcProvider, is_secure_url
from poolhouse.config.environment import Environment

PROVIDER_VARIABLE = re.compile(
    r"POOLHOUSE_OIDC_([A-Z0-9]+)_(?:ISSUER|CLIENT_ID|CLIENT_SECRET|NAME)"
)
# The length of the column in which django-allauth stores it.
MAX_ISSUER_LENGTH = 200
DISCOVERY_PATH = "/.well-known/openid-configuration"


def read_oidc_providers(env: Environment) -> dict[str, OidcProvider]:
    """Return the providers by slug. Raise ImproperlyConfigured if one is incomplete or invalid."""
    provider_ids = set()
    for name in env.variables:
        if not (name.startswith("POOLHOUSE_OIDC_") and env.get_text(name)):
            continue
        if not (match := PROVIDER_VARIABLE.fullmatch(name)):
            raise ImproperlyConfigured(
                f"{name} is not a setting. Write POOLHOUSE_OIDC_, an id of capital letters and "
                "digits, and _ISSUER, _CLIENT_ID, _CLIENT_SECRET or _NAME."
            )
        provider_ids.add(match[1])
    if provider_ids and not all(map(find_spec, ("jwt", "oauthlib", "requests"))):
        raise ImproperlyConfigured(
            "A sign-in provider needs the oidc extra: pip install '.[oidc]'."
        )
    providers = [_read_provider(env, provider_id) for provider_id in sorted(provider_ids)]
    issuers = [provider.issuer for provider in providers]
    for issuer in issuers:
        if issuers.count(issuer) > 1:
            raise ImproperlyConfigured(
                f"Two POOLHOUSE_OIDC_ providers have the issuer {issuer}. Remove one of them."
            )
    return {provider.slug: provider for provider in providers}


def _read_provider(env: Environment, provider_id: str) -> OidcProvider:
    prefix = f"POOLHOUSE_OIDC_{provider_id}_"

    def read_required(key: str) -> str:
        if value := env.get_text(prefix + key).strip():
            return value
        raise ImproperlyConfigured(f"Set {prefix}{key} too, or unset every {prefix} variable.")

    issuer = read_required("ISSUER").rstrip("/").removesuffix(DISCOVERY_PATH)
    if (
        not is_secure_url(issuer)
        or re.search(r"[?#@\s]", issuer)
        or len(issuer) > MAX_ISSUER_LENGTH
    ):
        raise ImproperlyConfigured(
            f"{prefix}ISSUER must be an https:// URL of at most {MAX_ISSUER_LENGTH} characters, "
            "with no query or credentials. http:// is accepted only for a loopback host."
        )
    return OidcProvider(
        slug=provider_id.lower(),
        name=env.get_text(prefix + "NAME", provider_id),
        issuer=issuer,
        client_id=read_required("CLIENT_ID"),
        client_secret=read_required("CLIENT_SECRET"),
    )
