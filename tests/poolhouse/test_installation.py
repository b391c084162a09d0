"""Startup verification that the database, file storage and secret key belong together."""

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from campaign.models import Installation
from campaign.storage.ownership import file_owner
from poolhouse.server.installation import verify_installation

# HMAC-SHA256 of "" under the key SHA256("poolhouse.installation" + "example-key").
RELEASED_KEY_DIGEST = "97a73a36be370f135f4fe368a44cac26a58487c7b0ceb1306ac274e366c96872"


def test_key_digest_matches_the_one_that_released_sites_store(db, settings, monkeypatch):
    settings.SECRET_KEY = "example-key"
    monkeypatch.setattr(file_owner, "prefix", "")
    verify_installation()
    assert Installation.objects.get().key_digest == RELEASED_KEY_DIGEST


@pytest.mark.usefixtures("db", "isolated_storage")
def test_database_copy_gets_different_file_prefix(settings, monkeypatch):
    verify_installation()
    first_prefix = file_owner.prefix
    verify_installation()
    assert first_prefix == file_owner.prefix
    monkeypatch.setitem(connection.settings_dict, "NAME", "staging")
    verify_installation()
    assert first_prefix != file_owner.prefix


@pytest.mark.usefixtures("db", "isolated_storage")
def test_different_storage_or_generated_key_fails_verification(settings, tmp_path):
    verify_installation()
    settings.SECRET_KEY, settings.SECRET_KEY_IS_GENERATED = "another", True
    with pytest.raises(ImproperlyConfigured, match="POOLHOUSE_SECRET_KEY"):
        verify_installation()
    settings.SECRET_KEY_IS_GENERATED = False
    verify_installation()
    settings.MEDIA_ROOT = tmp_path / "elsewhere"
    with pytest.raises(ImproperlyConfigured, match="POOLHOUSE_S3_URL"):
        verify_installation()
