"""Deletion of orphaned files: those that a killed process stored and no row references."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import PurePosixPath

from django.core.files.storage import default_storage
from django.db.models import Min
from django.utils import timezone

from campaign.models import Job
from campaign.storage.files import delete_unless_held, get_referenced_files
from campaign.storage.ownership import file_owner

# Far exceeds both the longest request and the clock skew between machines.
ORPHAN_GRACE_PERIOD = timedelta(days=1)


def delete_orphaned_files() -> list[str]:
    """Delete unreferenced files that start with `file_owner.prefix`, and return their names.

    A file must have been modified more than ORPHAN_GRACE_PERIOD before the oldest unfinished job
    was created (or before now), because that job may still commit a reference to it.
    """
    if not file_owner.prefix:
        return []
    # Query jobs first: a job that ends between the queries has committed its file references.
    oldest_job_time = Job.objects.unfinished().aggregate(oldest=Min("created_at"))["oldest"]
    cutoff = (oldest_job_time or timezone.now()) - ORPHAN_GRACE_PERIOD
    referenced_names, deleted_names = get_referenced_files(), []
    for name in _iter_stored_files(""):
        if name not in referenced_names and PurePosixPath(name).name.startswith(file_owner.prefix):
            with suppress(FileNotFoundError):
                if default_storage.get_modified_time(name) < cutoff and delete_unless_held(name):
                    deleted_names.append(name)
    return deleted_names


def _iter_stored_files(directory: str) -> Iterator[str]:
    subdirectories, files = default_storage.listdir(directory)
    yield from (f"{directory}{name}" for name in files)
    for subdirectory in subdirectories:
        yield from _iter_stored_files(f"{directory}{subdirectory}/")
