"""Checking that a process has the same files and secret key as the others on its database."""

import hashlib
import logging

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.utils.crypto import salted_hmac

from campaign.models import Installation
from campaign.storage.ownership import file_owner

# Installation.key_digest is stored with this salt, so it must not follow the module's name.
KEY_DIGEST_SALT = "poolhouse.installation"

logger = logging.getLogger(__name__)


def verify_installation() -> None:
    """Check the storage and the secret key against the Installation row, creating it if absent.

    The caller must hold the migration lock. Raises ImproperlyConfigured if the storage lacks the
    marker file, or if a generated secret key differs from the recorded one.
    """
    key_digest = salted_hmac(KEY_DIGEST_SALT, "", algorithm="sha256").hexdigest()
    if (installation := Installation.objects.first()) is None:
        installation = Installation(key_digest=key_digest)
        default_storage.save(
            _get_marker_path(installation), ContentFile(b"Poolhouse needs this file.\n")
        )
        installation.save()
    if not default_storage.exists(_get_marker_path(installation)):
        raise ImproperlyConfigured(
            f"This database's files are not in {settings.STORAGE_LOCATION}, which lacks "
            f"{_get_marker_path(installation)}. Other processes could not read what this one "
            "stored. Give all the same POOLHOUSE_S3_URL or POOLHOUSE_HOME. To move the files, "
            "copy all of them."
        )
    if installation.key_digest != key_digest:
        if settings.SECRET_KEY_IS_GENERATED:
            raise ImproperlyConfigured(
                f"The secret key generated in {settings.HOME} is not the one that this database's "
                "other processes use, so each would sign out the other's visitors. "
                "Give all the same POOLHOUSE_SECRET_KEY."
            )
        logger.warning("POOLHOUSE_SECRET_KEY has changed. Restart every process with the new one.")
        Installation.objects.update(key_digest=key_digest)
    file_owner.prefix = _compute_file_prefix(installation)


def _get_marker_path(installation: Installation) -> str:
    return f"sites/{installation.identity}"


def _compute_file_prefix(installation: Installation) -> str:
    """Return a file name prefix unique to this database, even among copies that share storage."""
    database_identity = [connection.settings_dict[key] for key in ("HOST", "PORT", "NAME")]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT system_identifier FROM pg_control_system()")
            database_identity += cursor.fetchone()
    # The list's repr is hashed into stored file names, so its type and order must not change.
    return (
        hashlib.sha256(f"{installation.identity} {database_identity}".encode()).hexdigest()[:12]
        + "-"
    )
