"""Fixtures that several test modules in this directory share."""

import pytest

from campaign.storage.ownership import file_owner
from tests.support import factories


@pytest.fixture
def isolated_storage(settings, tmp_path, monkeypatch):
    """Use an empty MEDIA_ROOT and a fixed file prefix, and restore both after the test."""
    settings.MEDIA_ROOT = tmp_path / "files"
    monkeypatch.setattr(file_owner, "prefix", "local-")


@pytest.fixture
def task():
    return factories.make_task(factories.make_track(factories.make_campaign()))


@pytest.fixture
def member_client(task):
    return factories.create_client(factories.make_member(factories.make_team(task.campaign)))
