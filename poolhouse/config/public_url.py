"""Parsing and validating POOLHOUSE_URL."""

import re

from django.core.exceptions import ImproperlyConfigured

LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")
# Internal: `serve` passes its --host to the settings of its own and its child processes.
LISTEN_HOST_VARIABLE = "_POOLHOUSE_LISTEN_HOST"

# The host is one that Django accepts in a Host header.
ORIGIN = re.compile(r"https?://([a-z0-9.-]+|\[[a-f0-9:.]+\])(:(?P<port>[0-9]{1,5}))?")
MAX_PORT = 65535


def get_allowed_host(public_url: str) -> str:
    """Return the URL's host as ALLOWED_HOSTS needs it: an IPv6 address keeps its brackets."""
    return re.sub(r"^https?://|:[0-9]+$", "", public_url).removesuffix(".")


def parse_public_url(text: str) -> str:
    """Return the URL in lower case, as browsers send it, and without a trailing slash."""
    url = text.lower().rstrip("/")
    origin = ORIGIN.fullmatch(url)
    if text and not (origin and int(origin["port"] or 0) <= MAX_PORT):
        raise ImproperlyConfigured(
            "POOLHOUSE_URL must be https://host or https://host:port, with no path. "
            "Write an internationalized host name in its xn-- form."
        )
    return url
