"""The key that signs sessions, generated on first start and stored in the data directory."""

import secrets
from pathlib import Path

from django.core.files import locks

KEY_FILE_NAME = "secret-key"


def get_or_create_secret_key(data_directory: Path) -> str:
    path = data_directory / KEY_FILE_NAME
    path.touch(mode=0o600)
    with path.open("r+") as file:
        locks.lock(file, locks.LOCK_EX)
        if not (key := file.read().strip()):
            key = secrets.token_urlsafe(50)
            file.write(key)
        return key


def get_fallback_keys(secret_key: str, data_directory: Path) -> list[str]:
    """Return the generated key, if sessions were signed with it instead of `secret_key`.

    Version 0.1.0 ignored a POOLHOUSE_SECRET_KEY that starts with "$", and generated one.
    """
    if secret_key.startswith("$") and (data_directory / KEY_FILE_NAME).exists():
        return [get_or_create_secret_key(data_directory)]
    return []
