"""Creating a backup while the site is running."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.db import connection, connections, transaction
from django.utils import timezone

from campaign.storage.files import (
    copy_file,
    get_referenced_files,
    suspend_file_deletion,
    sync_directory,
)
from poolhouse.backups import tables
from poolhouse.backups.archive import (
    MANIFEST_NAME,
    HashingWriter,
    Manifest,
    TableManifest,
    get_file_member_name,
    get_rows_member_name,
)

SNAPSHOT_ALIAS = "snapshot"


def create_backup(path: Path) -> Manifest:
    """Write a consistent snapshot of the site to `path`, which is created atomically.

    Raises ValidationError if `path` exists.
    """
    if path.exists():
        raise ValidationError(f"{path} exists already. Give the backup a new name.")
    with TemporaryDirectory(prefix=f"{path.name}.partial-", dir=path.parent) as temporary_directory:
        partial_path = Path(temporary_directory) / "backup.zip"
        partial_path.touch(mode=0o600)
        with partial_path.open("wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                manifest = _write_archive(archive, Path(temporary_directory))
            file.flush()
            os.fsync(file.fileno())
        partial_path.rename(path)
    sync_directory(path.parent)
    return manifest


def _write_archive(archive: ZipFile, temporary_directory: Path) -> Manifest:
    with suspend_file_deletion():
        with _open_snapshot(temporary_directory):
            manifest = Manifest(
                timezone.now().isoformat(), tables.get_applied_migrations(SNAPSHOT_ALIAS)
            )
            referenced_files = get_referenced_files(SNAPSHOT_ALIAS)
            _write_rows(archive, manifest)
        for name in sorted(referenced_files):
            if not default_storage.exists(name):
                manifest.missing_files.append(name)
                continue
            with _open_member(archive, manifest, get_file_member_name(name)) as target:
                copy_file(name, target)
            manifest.files.append(name)
    archive.writestr(MANIFEST_NAME, manifest.to_json())
    return manifest


def _write_rows(archive: ZipFile, manifest: Manifest) -> None:
    for table, model in tables.get_backup_models().items():
        row_count = 0
        with _open_member(archive, manifest, get_rows_member_name(table)) as target:
            for lines in tables.serialize_rows(model, SNAPSHOT_ALIAS):
                target.write("".join(lines).encode())
                row_count += len(lines)
        last_id = tables.get_last_id(model, SNAPSHOT_ALIAS)
        manifest.tables[table] = TableManifest(
            list(tables.get_fields_by_column(model)), row_count, last_id
        )


@contextmanager
def _open_member(archive: ZipFile, manifest: Manifest, member: str) -> Iterator[HashingWriter]:
    with archive.open(member, "w", force_zip64=True) as target:
        yield (writer := HashingWriter(target))
    manifest.sha256[member] = writer.sha256.hexdigest()


@contextmanager
def _open_snapshot(temporary_directory: Path) -> Iterator[None]:
    """Register a point-in-time view of the database as the connection `SNAPSHOT_ALIAS`."""
    snapshot_connection = connections[SNAPSHOT_ALIAS] = connection.copy(SNAPSHOT_ALIAS)
    with ExitStack() as stack:
        stack.callback(connections.__delitem__, SNAPSHOT_ALIAS)
        stack.callback(snapshot_connection.close)
        if connection.vendor == "postgresql":
            stack.enter_context(transaction.atomic(SNAPSHOT_ALIAS))
            with snapshot_connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        else:
            # A reader blocks writers, so copy the database and read the rows from the copy.
            snapshot_connection.settings_dict["NAME"] = temporary_directory / "snapshot.sqlite3"
            connection.ensure_connection()
            with closing(
                sqlite3.connect(snapshot_connection.settings_dict["NAME"])
            ) as copy_connection:
                copy_connection.execute("PRAGMA synchronous=OFF")
                with connection.wrap_database_errors:
                    connection.connection.backup(copy_connection)
        yield
