"""Parsing POOLHOUSE_EMAIL_URL into an entry of MAILERS, and validating POOLHOUSE_EMAIL_FROM."""

from email.policy import SMTP
from typing import Any
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

TIMEOUT_SECONDS = 20
IMPLICIT_TLS_SCHEMES = ("smtps", "smtp+ssl")
SMTP_SCHEMES = ("smtp", "smtp+tls", *IMPLICIT_TLS_SCHEMES)
IMPLICIT_TLS_PORT = 465
STARTTLS_PORTS = (25, 587)
# No message quotes the URL, because it may contain a password.
INVALID_URL = (
    "POOLHOUSE_EMAIL_URL must be SCHEME://[user:password@]host[:port], with the scheme smtp+tls "
    "(STARTTLS), smtps (implicit TLS) or smtp (unencrypted), and no path or query. "
    "Percent-encode special characters in the user and the password."
)


def build_mailer_settings(url: str) -> dict[str, Any]:
    if url == "consolemail://":
        return {"BACKEND": "django.core.mail.backends.console.EmailBackend"}
    try:
        parsed_url = urlsplit(url)
        port = parsed_url.port
        host = (parsed_url.hostname or "").encode("idna").decode()
    except ValueError:
        raise ImproperlyConfigured(INVALID_URL) from None
    has_suffix = parsed_url.path.strip("/") or parsed_url.query or parsed_url.fragment
    if parsed_url.scheme not in SMTP_SCHEMES or not host or has_suffix:
        raise ImproperlyConfigured(INVALID_URL)
    username, password = unquote(parsed_url.username or ""), unquote(parsed_url.password or "")
    # Django skips authentication unless it has both, and smtplib encodes them as ASCII.
    if bool(username) != bool(password) or not (username + password).isascii():
        raise ImproperlyConfigured(
            "POOLHOUSE_EMAIL_URL must have both a user and a password, in ASCII, or neither."
        )
    is_implicit_tls = parsed_url.scheme in IMPLICIT_TLS_SCHEMES
    if is_implicit_tls and port in STARTTLS_PORTS:
        raise ImproperlyConfigured(
            f"POOLHOUSE_EMAIL_URL has {parsed_url.scheme}://, which is implicit TLS, but "
            f"port {port} uses STARTTLS. Use smtp+tls://."
        )
    if not is_implicit_tls and port == IMPLICIT_TLS_PORT:
        raise ImproperlyConfigured(
            f"POOLHOUSE_EMAIL_URL has {parsed_url.scheme}://, but port {port} uses implicit TLS. "
            "Use smtps://."
        )
    return {
        "BACKEND": "django.core.mail.backends.smtp.EmailBackend",
        "OPTIONS": {
            "host": host,
            "port": port,
            "username": username,
            "password": password,
            "use_tls": parsed_url.scheme == "smtp+tls",
            "use_ssl": is_implicit_tls,
            "timeout": TIMEOUT_SECONDS,
        },
    }


def validate_sender(sender: str) -> str:
    try:
        header = SMTP.header_factory("From", sender)
        [address] = header.addresses
        is_valid = address.domain and address.username.isascii() and not header.defects
    except ValueError, IndexError:
        is_valid = False
    if not is_valid:
        raise ImproperlyConfigured(
            "POOLHOUSE_EMAIL_FROM must be one address, as lab@example.org or "
            f"Lab <lab@example.org>, got {sender!r}."
        )
    return sender
