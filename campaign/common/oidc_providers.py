"""The settings of an OpenID Connect provider. Django's settings import this module."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit


@dataclass(frozen=True)
class OidcProvider:
    """`issuer` has no trailing slash. It identifies the provider: `slug` and `name` may change."""

    slug: str
    name: str
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)


def is_secure_url(url: object) -> bool:
    """Return whether `url` is a valid URL that uses TLS or has a loopback host."""
    if not isinstance(url, str):
        return False
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        return False
    if parts.scheme == "http":
        return parts.hostname in ("localhost", "127.0.0.1", "::1")
    return parts.scheme == "https" and bool(parts.hostname)
