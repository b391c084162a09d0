"""The local cache of stored files."""

import time

import pytest

from campaign.storage.local_cache import FileCache


def test_file_cache_evicts_least_recently_used_files_past_limit(tmp_path):
    cache, fetched_names = FileCache(tmp_path / "cache", max_bytes=20), []

    def read_cached(name):
        time.sleep(0.01)  # File timestamps have the resolution of the kernel tick.
        with cache.open(
            name, lambda target: (fetched_names.append(name), target.write(name.encode() * 10))
        ) as cached_file:
            return cached_file.read()

    assert [read_cached(name) for name in "abacab"] == [name.encode() * 10 for name in "abacab"]
    assert fetched_names == list("abcb")
    assert read_cached("large") == b"large" * 10
    with pytest.raises(ZeroDivisionError):
        cache.open("broken", lambda target: target.write(b"half") / 0)
    assert sum(path.stat().st_size for path in cache.directory.iterdir()) == 20
