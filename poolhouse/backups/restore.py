"""Restoring a backup into an empty site, with any supported database and storage backend."""

from pathlib import Path
from zipfile import ZipFile

from django.apps import apps
from django.apps.registry import Apps
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DataError, IntegrityError, connection, transaction

from campaign.models import SignInLink
from campaign.storage.files import copy_file, discard_file, get_referenced_files
from poolhouse.backups import tables
from poolhouse.backups.archive import (
    HashingWriter,
    Manifest,
    get_file_member_name,
    get_rows_member_name,
    open_verified_backup,
)
from poolhouse.backups.schemas import use_historical_schema

# Models that have rows on a new, unused site. A SignInLink for a user implies a User row, which
# makes the site non-empty.
BOOTSTRAP_MODELS = [model._meta.label for model in (SignInLink, Permission, ContentType)]


def restore_backup(path: Path) -> Manifest:
    """Restore the backup at `path`. All files are stored and verified before any row commits.

    Raises ValidationError if the site is not empty, or the backup is corrupt or from a later
    version.
    """
    _require_empty_database(apps)
    with open_verified_backup(path) as (archive, manifest):
        if unknown_migrations := set(manifest.migrations) - set(tables.get_applied_migrations()):
            raise ValidationError(
                f"{path} was made by a later Poolhouse, which has the migration "
                f"{min(unknown_migrations)}. Upgrade this one to restore it."
            )
        added_files: list[str] = []
        try:
            for name in manifest.files:
                _restore_file(archive, manifest, name, added_files)
            with use_historical_schema(manifest.migrations) as registry:
                _require_same_tables(manifest, registry)
                _restore_rows(archive, manifest, registry)
        except ValidationError:
            # After any other exception the rows may have committed. A retry reuses the files.
            for name in set(added_files) - get_referenced_files():
                discard_file(name)
            raise
    return manifest


def _require_empty_database(registry: Apps) -> None:
    for model in tables.get_backup_models(registry).values():
        if model._meta.label not in BOOTSTRAP_MODELS and model._base_manager.exists():
            raise ValidationError(
                f"This site has data already ({model._meta.verbose_name_plural}), and nothing "
                "was changed. Restore into a new POOLHOUSE_HOME or an empty DATABASE_URL."
            )


def _require_same_tables(manifest: Manifest, registry: Apps) -> None:
    models_by_table = tables.get_backup_models(registry)
    expected_columns = {
        table: set(tables.get_fields_by_column(model)) for table, model in models_by_table.items()
    }
    backup_columns = {name: set(table.columns) for name, table in manifest.tables.items()}
    if mismatched_tables := [
        table
        for table in expected_columns | backup_columns
        if expected_columns.get(table) != backup_columns.get(table)
    ]:
        raise ValidationError(
            f"The backup's table {min(mismatched_tables)} is not the one that its migrations "
            "make, and nothing was changed. Restore it with the copy of Poolhouse that made it."
        )


def _restore_file(archive: ZipFile, manifest: Manifest, name: str, added_files: list[str]) -> None:
    if not default_storage.exists(name):
        with archive.open(get_file_member_name(name)) as content:
            added_files.append(default_storage.save(name, File(content)))
    copy_file(name, writer := HashingWriter())
    if writer.sha256.hexdigest() != manifest.sha256[get_file_member_name(name)]:
        raise ValidationError(
            f"The stored file {name} differs from the backup's, and nothing was changed. "
            "Restore into empty storage, or remove that file."
        )


@transaction.atomic
def _restore_rows(archive: ZipFile, manifest: Manifest, registry: Apps) -> None:
    _require_empty_database(registry)
    for label in BOOTSTRAP_MODELS:
        registry.get_model(label)._base_manager.all().delete()
    table_name = ""
    try:
        for table_name, model in tables.get_backup_models(registry).items():
            table = manifest.tables[table_name]
            with archive.open(get_rows_member_name(table_name)) as lines:
                tables.insert_rows(model, table.columns, lines)
            if model._base_manager.count() != table.rows:
                raise IntegrityError(f"expected {table.rows} rows")
            if table.last_id:
                tables.set_last_id(model, table.last_id)
        table_name = "a table"
        connection.check_constraints()
    except (DataError, IntegrityError) as error:
        raise ValidationError(
            f"The database rejected the rows of {table_name}, and nothing was changed: {error}"
        ) from error
    if absent_files := get_referenced_files(registry=registry) - {
        *manifest.files,
        *manifest.missing_files,
    }:
        raise ValidationError(
            f"The backup lacks the file {min(absent_files)}. Nothing was changed."
        )
    # Until it has statistics, PostgreSQL plans queries as if the tables were still empty.
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {', '.join(map(connection.ops.quote_name, manifest.tables))}")
