"""Helpers that run Poolhouse processes against the test database."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection

from campaign.documents.batches import enqueue_document_import
from campaign.documents.imports import run_file_import
from campaign.models import DocumentBatch, Job
from tests.support.servers import SiteRunner, wait_until


def make_live_site(**variables):
    """Return a `SiteRunner` on the test database. Requires the `transactional_db` fixture."""
    name = connection.settings_dict["NAME"]
    database_url = f"sqlite:///{name}"
    if connection.vendor == "postgresql":
        database_url = urlsplit(os.environ["TEST_DATABASE_URL"])._replace(path=f"/{name}").geturl()
    return SiteRunner(settings.HOME, DATABASE_URL=database_url, **variables)


def queue_file_import(collection, path):
    batch = DocumentBatch(collection=collection, name=path.name, sha256=path.name)
    return enqueue_document_import(
        run_file_import, batch, actor=None, path=str(path), encoding=None
    )


def queue_blocked_import(collection, path):
    """Enqueue an import that blocks in open() on a named pipe and never reports progress."""
    os.mkfifo(path)
    return queue_file_import(collection, path)


def queue_small_import(collection, path):
    path.write_text(f"{path.stem}\tan otter\n")
    return queue_file_import(collection, path)


def wait_for_job(job, **fields):
    return wait_until(lambda: Job.objects.filter(pk=job.pk, **fields).first(), 60)


def get_child_pids(process):
    """Return the pids of multiprocessing's children of `process`, except the resource tracker."""
    pids = []
    for directory in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_child = f"\nPPid:\t{process.popen.pid}\n" in (directory / "status").read_text()
            if is_child and b"spawn_main" in (directory / "cmdline").read_bytes():
                pids.append(int(directory.name))
    return pids


def is_process_running(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def find_job_pid(process):
    """Wait for the child that runs a job, identified by its lease thread, and return its pid."""

    def find_pid():
        for pid in get_child_pids(process):
            for name_file in Path(f"/proc/{pid}/task").glob("*/comm"):
                with suppress(OSError):
                    if name_file.read_text().startswith("lease-"):
                        return pid
        return None

    return wait_until(find_pid, 60)
