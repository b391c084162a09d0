"""A directory of cached files, shared by a machine's processes and bounded in size."""

import hashlib
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

# Eviction runs each time a process has added this fraction of `max_bytes`.
EVICTION_CHECK_FRACTION = 0.05
PARTIAL_SUFFIX = ".partial"
PARTIAL_MAX_AGE_SECONDS = 3600


class FileCache:
    def __init__(
        self,
        directory: Path,
        max_bytes: int,
        *,
        max_idle_seconds: float = math.inf,
        is_synced: bool = True,
    ) -> None:
        """With `is_synced=False`, the reader must detect a file that a power failure truncated."""
        self.directory, self.max_bytes = directory, max_bytes
        self.max_idle_seconds, self.is_synced = max_idle_seconds, is_synced
        self.bytes_since_eviction = max_bytes

    def open(self, name: str, write_content: Callable[[BinaryIO], object]) -> BinaryIO:
        """Open the cached copy of `name`, calling `write_content` to create it on a cache miss.

        The returned file stays readable after eviction.
        """
        while True:
            # Another process may evict the copy between storing and opening it.
            try:
                cached_file = self.open_existing(name)
            except FileNotFoundError:
                self._store_copy(self._get_cache_path(name), write_content)
                continue
            self._evict_if_due()
            return cached_file

    def open_existing(self, name: str) -> BinaryIO:
        """Open the cached copy of `name` and mark it as used, or raise FileNotFoundError."""
        path = self._get_cache_path(name)
        os.utime(path)
        return path.open("rb")

    def store(self, name: str, write_content: Callable[[BinaryIO], object]) -> None:
        """Create or atomically replace the cached copy of `name`."""
        self._store_copy(self._get_cache_path(name), write_content)
        self._evict_if_due()

    def clear(self) -> None:
        for path in self.directory.glob("*"):
            path.unlink(missing_ok=True)

    def _evict_if_due(self) -> None:
        if self.bytes_since_eviction > EVICTION_CHECK_FRACTION * self.max_bytes:
            self.evict_excess_files()

    def _store_copy(self, path: Path, write_content: Callable[[BinaryIO], object]) -> None:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial_path = self.directory / f"{uuid4().hex}{PARTIAL_SUFFIX}"
        try:
            with partial_path.open("wb") as target:
                write_content(target)
                target.flush()
                if self.is_synced:
                    # A power failure must not leave a truncated file at `path`.
                    os.fsync(target.fileno())
                self.bytes_since_eviction += target.tell()
            # Windows neither renames, replaces nor deletes an open file. If another process
            # has the same content open at `path`, that copy is used.
            try:
                partial_path.replace(path)
            except PermissionError:
                if not path.exists():
                    raise
        finally:
            partial_path.unlink(missing_ok=True)

    def evict_file(self, name: str) -> None:
        with suppress(FileNotFoundError, PermissionError):
            self._get_cache_path(name).unlink()

    def _get_cache_path(self, name: str) -> Path:
        return self.directory / hashlib.sha256(name.encode()).hexdigest()

    def evict_excess_files(self) -> None:
        """Keep the most recently used files within `max_bytes`, and delete all stale files."""
        self.bytes_since_eviction, entries = 0, []
        for path in self.directory.glob("*"):
            with suppress(FileNotFoundError):
                stat_result = path.stat()
                if path.suffix != PARTIAL_SUFFIX:
                    entries.append((stat_result.st_mtime_ns, stat_result.st_size, path))
                elif stat_result.st_mtime < time.time() - PARTIAL_MAX_AGE_SECONDS:
                    path.unlink()
        remaining_bytes = self.max_bytes
        min_used_ns = (time.time() - self.max_idle_seconds) * 1e9
        for last_used_ns, size, path in sorted(entries, reverse=True):
            if size <= remaining_bytes and last_used_ns >= min_used_ns:
                remaining_bytes -= size
            else:
                with suppress(FileNotFoundError, PermissionError):
                    path.unlink()
