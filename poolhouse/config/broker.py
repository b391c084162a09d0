"""Translating REDIS_URL into Celery's broker settings."""

import ssl
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

TLS_FILE_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
OPTIONS_BY_SCHEME = {
    "redis": (),
    "rediss": (*TLS_FILE_OPTIONS, "ssl_cert_reqs"),
    "unix": ("db",),
}
URL_FORMS = "redis://host:6379/0, rediss://host:6379/0 or unix:///path/redis.sock?db=0"


def build_broker_settings(redis_url: str) -> dict[str, Any]:
    """Return `broker_url` and, for rediss://, a `broker_use_ssl` that verifies the server.

    Raises ImproperlyConfigured for a URL that cannot work. No message quotes the password.
    """
    try:
        url = urlsplit(redis_url)
        port = url.port or 6379
    except ValueError:
        raise ImproperlyConfigured(
            f"REDIS_URL has an invalid host or port. Use {URL_FORMS}, and percent-encode any "
            "special character in the password."
        ) from None
    if url.scheme not in OPTIONS_BY_SCHEME:
        scheme_text = f"{url.scheme}://" if "://" in redis_url else "a value without a scheme"
        raise ImproperlyConfigured(f"REDIS_URL does not support {scheme_text}. Use {URL_FORMS}.")
    options = dict(parse_qsl(url.query, keep_blank_values=True))
    if unknown_options := options.keys() - OPTIONS_BY_SCHEME[url.scheme]:
        allowed_options = ", ".join(OPTIONS_BY_SCHEME[url.scheme]) or "no options"
        raise ImproperlyConfigured(
            f"REDIS_URL has the unknown option {min(unknown_options)!r}. "
            f"{url.scheme}:// takes {allowed_options}."
        )
    credentials = _format_credentials(url)
    if url.scheme == "unix":
        if url.hostname or not url.path.startswith("/"):
            raise ImproperlyConfigured("REDIS_URL needs an absolute path: unix:///path/redis.sock.")
        database = _parse_database(options.get("db", ""))
        path = quote(unquote(url.path))
        return {"broker_url": f"redis+socket://{credentials}{path}?virtual_host={database}"}
    if not (host := url.hostname):
        raise ImproperlyConfigured(f"REDIS_URL names no host. Use {URL_FORMS}.")
    server = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    database = _parse_database(url.path.removeprefix("/"))
    return {
        "broker_url": f"{url.scheme}://{credentials}{server}/{database}",
        "broker_use_ssl": _build_tls_options(options) if url.scheme == "rediss" else False,
    }


def _format_credentials(url: SplitResult) -> str:
    # Celery would split the URL into several brokers at an unquoted semicolon.
    user, password = (
        quote(unquote(component or ""), safe="") for component in (url.username, url.password)
    )
    return f"{user}:{password}@" if user or password else ""


def _parse_database(text: str) -> int:
    if text and not text.isdecimal():
        raise ImproperlyConfigured(f"REDIS_URL's database must be a number. Use {URL_FORMS}.")
    return int(text or 0)


def _build_tls_options(options: dict[str, str]) -> dict[str, Any]:
    if options.get("ssl_cert_reqs", "required") not in ("required", "CERT_REQUIRED"):
        raise ImproperlyConfigured(
            "REDIS_URL cannot turn certificate verification off with ssl_cert_reqs. "
            "Trust a private CA with ?ssl_ca_certs=/path/ca.pem."
        )
    files = {name: options[name] for name in TLS_FILE_OPTIONS if name in options}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if "ssl_ca_certs" in files:
            context.load_verify_locations(files["ssl_ca_certs"])
        if files.keys() - {"ssl_ca_certs"}:
            context.load_cert_chain(files.get("ssl_certfile", ""), files.get("ssl_keyfile"))
    except OSError as error:
        file_options_text = ", ".join(f"{name}={path}" for name, path in files.items())
        raise ImproperlyConfigured(
            f"REDIS_URL names a file that cannot be loaded as PEM ({file_options_text}): "
            f"{error.strerror}"
        ) from error
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True, **files}
