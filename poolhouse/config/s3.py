"""Parsing POOLHOUSE_S3_URL and related variables into an entry of Django's STORAGES."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from poolhouse.config.environment import Environment

S3_URL_PATTERN = re.compile(r"(https?://[^/?#@\s]+)/([^/?#\s]+)/?([^?#]*?)/*")


def build_s3_settings(env: Environment, data_directory: Path) -> dict[str, Any] | None:
    """Return the storage settings, or None if POOLHOUSE_S3_URL is unset."""
    credentials = env.get_text("POOLHOUSE_S3_ACCESS_KEY"), env.get_text("POOLHOUSE_S3_SECRET_KEY")
    region = env.get_text("POOLHOUSE_S3_REGION", "us-east-1")
    cache_bytes = env.get_integer("POOLHOUSE_CACHE_BYTES", 5 * 2**30, minimum=0)
    if not (url := env.get_text("POOLHOUSE_S3_URL")):
        if any(credentials):
            raise ImproperlyConfigured(
                "POOLHOUSE_S3_ACCESS_KEY and POOLHOUSE_S3_SECRET_KEY have no effect without "
                "POOLHOUSE_S3_URL. Set it, or unset them to keep files in POOLHOUSE_HOME."
            )
        return None
    if not (url_match := S3_URL_PATTERN.fullmatch(url)):
        raise ImproperlyConfigured("POOLHOUSE_S3_URL must be https://host/bucket[/prefix].")
    if not (find_spec("storages") and find_spec("boto3")):
        raise ImproperlyConfigured("POOLHOUSE_S3_URL needs the s3 extra: pip install '.[s3]'.")
    # Without keys, boto3 would search for credentials in local files and then on the network.
    if not all(credentials):
        raise ImproperlyConfigured("Set POOLHOUSE_S3_ACCESS_KEY and POOLHOUSE_S3_SECRET_KEY too.")
    return {
        "BACKEND": "campaign.storage.s3.CachedS3Storage",
        "OPTIONS": {
            "endpoint_url": url_match[1],
            "bucket_name": url_match[2],
            "location": url_match[3],
            "access_key": credentials[0],
            "secret_key": credentials[1],
            # Ignore a session token or profile that the environment sets for another account.
            "security_token": None,
            "session_profile": None,
            "region_name": region,
            "cache_directory": data_directory / "cache",
            "cache_bytes": cache_bytes,
        },
    }
