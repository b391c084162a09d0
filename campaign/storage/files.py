"""Immutable uploads and Parquet tables, stored through Django's storage API."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any, BinaryIO, cast
from uuid import uuid4

import polars as pl
from django.apps import apps
from django.apps.registry import Apps
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import DEFAULT_DB_ALIAS, models, transaction
from django.db.models.fields.files import FieldFile
from django.utils import timezone

from campaign.storage.ownership import file_owner

# `campaign.apps` imports this module before models can be loaded.
lazy from campaign.models.runtime_state import DeletionHold

FORMAT_KEY = "poolhouse.format"
FORMAT_VERSION = 1
# Written to every Parquet file, by both Polars and pyarrow.
FORMAT_METADATA = {FORMAT_KEY: str(FORMAT_VERSION)}

# The maximum time for which a killed backup suspends file deletion.
MAX_HOLD_DURATION = timedelta(days=1)

StoredFile = FieldFile | str

logger = logging.getLogger(__name__)


class SyncedStorage(FileSystemStorage):
    """Local storage that fsyncs each file and its directories before its row commits."""

    # False only for data that is discarded when the process ends.
    is_durable = True

    def _save(self, name: str, content: File) -> str:
        try:
            name = super()._save(name, content)  # type: ignore[misc]
        except OSError:
            # On a full disk, a partial file would occupy the remaining space.
            self.delete(name)
            raise
        if not self.is_durable:
            return name
        path = Path(self.path(name))
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        for directory in path.parents[: len(Path(name).parts)]:
            sync_directory(directory)
        return name

    def copy_to(self, name: str, target: IO[bytes]) -> None:
        with self.open(name) as file:
            shutil.copyfileobj(file, target, 2**20)


def sync_directory(directory: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class NewerFormatError(RuntimeError):
    """A stored file was written by a later Poolhouse than this one."""


def save_file(directory: str, content: IO[bytes] | File, suffix: str = "") -> str:
    """Store `content` in `directory` under a generated name, and return the FileField value."""
    return default_storage.save(f"{directory}/{file_owner.prefix}{uuid4().hex}{suffix}", content)


def open_file(stored_file: StoredFile) -> BinaryIO:
    # Not FieldFile.open(), which would share one file handle between threads.
    return cast(BinaryIO, default_storage.open(str(stored_file)).file)


def delete_file(stored_file: StoredFile) -> None:
    """Delete `stored_file` after the current transaction commits."""
    transaction.on_commit(partial(delete_unless_held, str(stored_file)))


def delete_unless_held(name: str) -> bool:
    """Delete the unreferenced file `name`. Return False on an active DeletionHold or an error.

    `delete_orphaned_files` later deletes a file that remains.
    """
    try:
        if DeletionHold.objects.filter(until__gt=timezone.now()).exists():
            return False
        default_storage.delete(name)
    except Exception:
        # The caller's transaction has committed, so it must not appear to have failed.
        logger.warning("Could not delete %s", name, exc_info=True)
        return False
    return True


@contextmanager
def suspend_file_deletion() -> Iterator[None]:
    """Keep every file that is referenced at any time during the block until the block exits."""
    hold = DeletionHold.objects.create(until=timezone.now() + MAX_HOLD_DURATION)
    try:
        yield
    finally:
        hold.delete()


def get_referenced_files(using: str = DEFAULT_DB_ALIAS, registry: Apps = apps) -> set[str]:
    """Return the values of all FileFields, in one query so that they form a consistent snapshot."""
    first_queryset, *other_querysets = (
        model._base_manager.using(using).order_by().values_list(field.name, flat=True)
        for model in registry.get_models()
        for field in model._meta.fields
        if isinstance(field, models.FileField)
    )
    return set(filter(None, first_queryset.union(*other_querysets, all=True).order_by()))


def copy_file(stored_file: StoredFile, target: Any) -> None:
    """Copy `stored_file` to `target`, any object with `write`, bypassing the local cache."""
    default_storage.copy_to(str(stored_file), target)  # type: ignore[attr-defined]


def discard_file(stored_file: StoredFile) -> None:
    """Delete the never-referenced `stored_file` immediately, regardless of the transaction."""
    default_storage.delete(str(stored_file))


def compute_sha256(content: IO[bytes] | File) -> str:
    content.seek(0)
    digest = hashlib.sha256()
    while chunk := content.read(2**20):
        digest.update(chunk)
    content.seek(0)
    return digest.hexdigest()


def save_table(directory: str, table: pl.DataFrame, **kwargs: Any) -> str:
    buffer = BytesIO()
    table.write_parquet(buffer, metadata=FORMAT_METADATA, **kwargs)
    return save_file(directory, buffer, ".parquet")


@contextmanager
def open_table(stored_file: StoredFile) -> Iterator[BinaryIO]:
    """Open the Parquet file `stored_file` for Polars or pyarrow.

    Raises NewerFormatError if its format version exceeds FORMAT_VERSION.
    """
    with open_file(stored_file) as file:
        version = int(pl.read_parquet_metadata(file)[FORMAT_KEY])
        if version > FORMAT_VERSION:
            raise NewerFormatError(
                f"{stored_file} has format {version}. Upgrade Poolhouse to read it."
            )
        file.seek(0)
        yield file


def load_table(stored_file: StoredFile, columns: list[str] | None = None) -> pl.DataFrame:
    with open_table(stored_file) as file:
        return pl.read_parquet(file, columns=columns)


def count_table_rows(stored_file: StoredFile) -> int:
    with open_table(stored_file) as file:
        return int(pl.scan_parquet(file).select(pl.len()).collect().item())


def delete_instance_files(instance: models.Model, **_kwargs: Any) -> None:
    """Receive post_delete, and delete the files that `instance` references on commit."""
    for field in instance._meta.fields:
        if isinstance(field, models.FileField) and (stored_file := getattr(instance, field.name)):
            delete_file(stored_file)
