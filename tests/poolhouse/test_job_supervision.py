"""Job supervision, wakeups and locking, tested without a server process."""

import select
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core.files import locks

from campaign.jobs import Queue, enqueue_job, register_job_handler
from campaign.jobs.leases import claim_job
from campaign.jobs.runner import JobAttempt
from campaign.jobs.watchdog import Watchdog
from campaign.models import Job
from campaign.storage.local_cache import FileCache
from poolhouse.cli import site as site_module
from poolhouse.db.sqlite3.write_lock import WriteLock
from poolhouse.server.wakeups import Wakeups
from tests.support.servers import wait_until


def test_crash_consumes_attempt_of_innermost_job_only(db):
    watchdog = Watchdog()
    outer, inner = (Job.objects.create(queue="bulk", attempts_allowed=1) for _ in range(2))
    for job in (outer, inner):
        watchdog.record_attempt(
            JobAttempt(job.pk, claim_job(job.pk).attempts, "bulk"), is_running=True
        )
    watchdog.settle_attempts("It crashed.")
    outer.refresh_from_db()
    inner.refresh_from_db()
    assert (outer.state, outer.attempts_allowed) == ("queued", 2)
    assert (inner.state, inner.error) == ("failed", "It crashed.")


def test_enqueueing_wakes_only_the_queue_of_the_job(transactional_db):
    wakeups = Wakeups(Queue.values)
    wakeups.connect()
    enqueue_job(
        register_job_handler("test", Queue.SCORING)(lambda context: None), {}, scope=None, title="t"
    )
    readers = {reader: queue for queue, (reader, _writer) in wakeups.sockets.items()}
    assert [readers[reader] for reader in select.select(readers, [], [], 0)[0]] == ["scoring"]
    for pair in wakeups.sockets.values():
        for endpoint in pair:
            endpoint.close()


def test_write_lock_is_granted_to_waiting_writer_first(settings, tmp_path):
    settings.HOME = tmp_path
    # File locks belong to an open file, so two instances contend as two processes do.
    first, second = WriteLock(), WriteLock()
    assert first.acquire(timeout=1)
    assert not second.acquire(timeout=0.01)
    with ThreadPoolExecutor() as executor, (tmp_path / "write-turnstile.lock").open() as turnstile:
        future = executor.submit(second.acquire, timeout=60)

        def is_turnstile_taken():
            is_free = locks.lock(turnstile, locks.LOCK_EX | locks.LOCK_NB)
            locks.unlock(turnstile)
            return not is_free

        wait_until(is_turnstile_taken)
        first.release()
        assert not first.acquire(timeout=0.05)
        assert future.result()
    second.release()
    assert first.acquire(timeout=1)


def test_file_cache_renames_no_open_file(tmp_path, monkeypatch):
    def replace_like_windows(source, target):
        if source in {
            descriptor.resolve()
            for descriptor in Path("/proc/self/fd").iterdir()
            if descriptor.exists()
        }:
            raise PermissionError(source)
        source.rename(target)

    monkeypatch.setattr(Path, "replace", replace_like_windows)
    with FileCache(tmp_path, max_bytes=100).open(
        "a", lambda target: target.write(b"text")
    ) as cached_file:
        assert cached_file.read() == b"text"


@pytest.mark.parametrize(("platform", "is_warned"), [("linux", False), ("win32", True)])
def test_site_command_warns_on_unsupported_platform(monkeypatch, capsys, platform, is_warned):
    monkeypatch.setattr(site_module, "open_site", lambda: None)
    monkeypatch.setattr(site_module, "sys", SimpleNamespace(platform=platform))
    with site_module.enter_site():
        assert (f"untested on {platform}" in capsys.readouterr().err) == is_warned
