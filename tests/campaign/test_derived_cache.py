"""The cache of derived values outlives a process, and a damaged entry is only a cache miss."""

import os
import stat
import time

import polars as pl
import pytest

from campaign.storage import derived_cache
from campaign.storage.derived_cache import DerivedCache, compute_code_fingerprint
from campaign.storage.ownership import file_owner


@pytest.fixture
def cache(tmp_path):
    return DerivedCache(str(tmp_path / "derived"), {"TIMEOUT": None})


def test_another_instance_reads_a_stored_table(cache):
    cache.set("table", pl.DataFrame({"topic": ["1", "2"]}))
    derived_cache._get_file_cache.cache_clear()
    other_cache = DerivedCache(str(cache.files.directory), {})
    assert other_cache.get("table").rows() == [("1",), ("2",)]
    assert other_cache.delete("table")
    assert cache.get("table") is None


def test_truncated_or_modified_file_is_a_miss(cache):
    cache.set("count", 123456789)
    [path] = cache.files.directory.iterdir()
    content = path.read_bytes()
    for index in range(len(content)):
        path.write_bytes(content[:index])
        assert cache.get("count") is None
        path.write_bytes(content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :])
        assert cache.get("count") is None
    path.write_bytes(bytes(len(content)))
    assert cache.get_or_set("count", 7) == cache.get("count") == 7


def test_file_written_without_the_secret_key_is_a_miss(cache, settings):
    secret_key, settings.SECRET_KEY = settings.SECRET_KEY, "another key"
    cache.set("count", 1)
    settings.SECRET_KEY = secret_key
    assert cache.get("count") is None


def test_file_of_another_entry_is_a_miss(cache):
    cache.set("first", 1)
    cache.set("second", 2)
    paths = list(cache.files.directory.iterdir())
    contents = [path.read_bytes() for path in paths]
    for path, content in zip(paths, reversed(contents), strict=True):
        path.write_bytes(content)
    assert cache.get_many(["first", "second"]) == {}


def test_only_the_owner_can_open_the_directory(cache):
    cache.set("count", 1)
    assert stat.S_IMODE(cache.files.directory.stat().st_mode) == 0o700


def test_value_is_returned_if_the_directory_is_not_writable(cache):
    cache.files.directory.write_text("A file blocks the directory.")
    assert cache.get_or_set("count", lambda: 7) == 7


def test_entry_expires_after_its_timeout(cache, monkeypatch):
    cache.set("page", "text", 3)
    assert cache.get("page") == "text"
    later = time.time() + 4
    monkeypatch.setattr(time, "time", lambda: later)
    assert cache.get("page") is None


def test_idle_entries_are_evicted(cache):
    cache.set("idle", 1)
    cache.set("read", 2)
    for path in cache.files.directory.iterdir():
        os.utime(path, (0, time.time() - 8 * 24 * 3600))
    cache.get("read")
    cache.files.evict_excess_files()
    assert cache.get_many(["idle", "read"]) == {"read": 2}


@pytest.mark.parametrize(
    ("owner", "attribute"), [(derived_cache, "CODE_FINGERPRINT"), (file_owner, "prefix")]
)
def test_other_code_or_another_database_reads_no_entry(cache, monkeypatch, owner, attribute):
    cache.set("count", 1)
    monkeypatch.setattr(owner, attribute, "other")
    assert cache.get("count") is None


def test_code_fingerprint_changes_with_a_source_file(tmp_path):
    path = tmp_path / "runs" / "plots" / "charts.py"
    path.parent.mkdir(parents=True)
    path.write_text("WIDTH = 1")
    fingerprint = compute_code_fingerprint(tmp_path)
    assert compute_code_fingerprint(tmp_path) == fingerprint
    path.write_text("WIDTH = 10")
    assert compute_code_fingerprint(tmp_path) != fingerprint


def test_code_fingerprint_changes_with_a_library_version(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (metadata_directory := tmp_path / "scipy-1.0.dist-info").mkdir()
    fingerprint = compute_code_fingerprint(tmp_path)
    metadata_directory.rename(tmp_path / "scipy-1.1.dist-info")
    assert compute_code_fingerprint(tmp_path) != fingerprint
