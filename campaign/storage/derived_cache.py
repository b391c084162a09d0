"""The backend of `caches["derived"]`: files that a machine's processes share and a restart keeps.

A key must determine its value. Build it from file names, hashes or topic versions, not only from
primary keys, which repeat after a rollback.

Django's FileBasedCache is not used because it lists its directory on every write, bounds the
number of entries and not their size, and raises an error on a full disk or a damaged file.
"""

import hashlib
import hmac
import logging
import pickle
import sys
import time
from compression import zstd
from functools import cache
from pathlib import Path
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache
from django.utils.crypto import salted_hmac

from campaign.storage.local_cache import FileCache
from campaign.storage.ownership import file_owner

MAX_CACHE_BYTES = 2**30
# Bounds how long the entries of deleted data or of an earlier release stay on disk.
MAX_IDLE_SECONDS = 7 * 24 * 3600
SOURCE_PACKAGES = ["poolhouse", "assessments", "runs", "campaign", "cranfield"]
SIGNATURE_BYTES = hashlib.sha256().digest_size
_MISSING = object()

logger = logging.getLogger(__name__)


def compute_code_fingerprint(root_directory: Path) -> str:
    """Return a hash that changes with the sources, Python or any installed library."""
    source_states = [
        (path.name, (stat_result := path.stat()).st_size, stat_result.st_mtime_ns)
        for package in SOURCE_PACKAGES
        for path in sorted((root_directory / package).rglob("*.py"))
    ]
    # Each of these names contains a version. Reading the metadata would take much longer.
    distributions = {path.name for entry in sys.path for path in Path(entry).glob("*.dist-info")}
    state = source_states, sys.version, sorted(distributions)
    return hashlib.sha256(repr(state).encode()).hexdigest()


# Computed on import, so that it describes the running code even if an upgrade replaces the files.
CODE_FINGERPRINT = compute_code_fingerprint(Path(__file__).parents[2])


@cache
def _get_file_cache(directory: str) -> FileCache:
    """Return one instance per process. Django creates a backend for each thread."""
    return FileCache(
        Path(directory), MAX_CACHE_BYTES, max_idle_seconds=MAX_IDLE_SECONDS, is_synced=False
    )


def _compute_signature(name: str, content: bytes) -> bytes:
    """Return an HMAC, so that only what this site stored under `name` is ever unpickled.

    It also detects a file that a power failure has damaged, so writes need no fsync.
    """
    signature = salted_hmac(name, b"", algorithm="sha256")
    signature.update(content)
    return signature.digest()


class DerivedCache(BaseCache):
    def __init__(self, location: str, params: dict[str, Any]) -> None:
        super().__init__(params)
        self.files = _get_file_cache(str(location))

    def get(self, key: Any, default: Any = None, version: int | None = None) -> Any:
        name = self._build_name(key, version)
        try:
            with self.files.open_existing(name) as file:
                signature, content = file.read(SIGNATURE_BYTES), file.read()
        except OSError:
            return default
        if not hmac.compare_digest(signature, _compute_signature(name, content)):
            return default
        expires_at, value = pickle.loads(zstd.decompress(content))
        return value if expires_at is None or time.time() < expires_at else default

    def set(
        self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None
    ) -> None:
        """Store `value`. If the file cannot be written, log the error and continue uncached."""
        entry = pickle.dumps((self.get_backend_timeout(timeout), value), pickle.HIGHEST_PROTOCOL)
        name, content = self._build_name(key, version), zstd.compress(entry, level=1)
        signature = _compute_signature(name, content)
        try:
            self.files.store(name, lambda file: file.writelines([signature, content]))
        except OSError as error:
            logger.warning("Could not write to the cache in %s: %s", self.files.directory, error)

    def add(
        self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None
    ) -> bool:
        if is_missing := self.get(key, _MISSING, version) is _MISSING:
            self.set(key, value, timeout, version)
        return is_missing

    def delete(self, key: Any, version: int | None = None) -> bool:
        existed = self.has_key(key, version)
        self.files.evict_file(self._build_name(key, version))
        return existed

    def clear(self) -> None:
        self.files.clear()

    def _build_name(self, key: Any, version: int | None) -> str:
        return f"{CODE_FINGERPRINT}:{file_owner.prefix}:{self.make_key(key, version)}"
