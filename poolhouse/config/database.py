"""Parsing DATABASE_URL into an entry of Django's DATABASES."""

import os
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

POSTGRESQL_ENGINE = "django.db.backends.postgresql"
SQLITE_ENGINE = "django.db.backends.sqlite3"
# The message does not quote the URL, because it may contain a password.
INVALID_URL = (
    "DATABASE_URL must be postgres://user:password@host:port/name or sqlite:////path/to/file. "
    "Percent-encode special characters in the user and the password."
)


def parse_database_url(url: str) -> dict[str, Any]:
    if "://" not in url:
        raise ImproperlyConfigured(INVALID_URL)
    try:
        database = dict(environ.Env.db_url_config(url))
    except ValueError:
        raise ImproperlyConfigured(INVALID_URL) from None
    is_sqlite_file = database.get("ENGINE") == SQLITE_ENGINE and database["NAME"] != ":memory:"
    if database.get("ENGINE") != POSTGRESQL_ENGINE and not is_sqlite_file:
        raise ImproperlyConfigured(INVALID_URL)
    return database


def redirect_unreadable_client_certificate(data_directory: Path) -> None:
    """Make libpq look for a client certificate in `data_directory` if $HOME is unreadable.

    libpq continues without ~/.postgresql/postgresql.crt only if stat() gives ENOENT or ENOTDIR.
    After EACCES, as under systemd's ProtectHome=yes, it abandons TLS, and sslmode=prefer then
    connects unencrypted. An `sslcert` in DATABASE_URL takes precedence over PGSSLCERT.
    """
    try:
        Path("~/.postgresql/postgresql.crt").expanduser().stat()
    except PermissionError:
        os.environ.setdefault("PGSSLCERT", str(data_directory / ".postgresql" / "postgresql.crt"))
    except OSError, RuntimeError:  # RuntimeError: the user has no home directory.
        pass
