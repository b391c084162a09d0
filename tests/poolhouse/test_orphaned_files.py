"""Deletion of stored files that no row references."""

import os
import time

import pytest
from django.core.files.storage import default_storage

from campaign.models import Job, TopicImage
from campaign.storage.files import save_file, suspend_file_deletion
from campaign.storage.orphans import delete_orphaned_files
from campaign.storage.ownership import file_owner
from tests.support import factories

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("isolated_storage")]


def create_old_file(days=2):
    name = save_file("test", factories.make_uploaded_file("f", b"x"))
    os.utime(default_storage.path(name), (0, time.time() - days * 86400))
    return name


def test_only_old_unreferenced_files_with_own_prefix_are_deleted(task, settings):
    orphaned, referenced, recent = create_old_file(), create_old_file(), create_old_file(days=0.9)
    TopicImage.objects.create(topic=task.track.topics.first(), file=referenced)
    file_owner.prefix = "foreign-"
    foreign = create_old_file()
    file_owner.prefix = "local-"
    with suspend_file_deletion():
        assert delete_orphaned_files() == []
    job = Job.objects.create(title="a long import", state="running")
    Job.objects.update(created_at=factories.get_time_from_now(-60))
    assert delete_orphaned_files() == []
    job.delete()
    assert delete_orphaned_files() == [orphaned]
    assert all(map(default_storage.exists, [referenced, recent, foreign]))
