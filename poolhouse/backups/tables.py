"""Serializing any model's rows as JSON Lines that are portable between SQLite and PostgreSQL."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import batched
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.contrib.sessions.models import Session
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import AutoField, Field, JSONField, Model
from django.utils.duration import duration_iso_string

from campaign.models import DeletionHold, Heartbeat, Installation, MailBody

# Sessions and mailed links would let a reader of the backup sign in. The other models hold the
# state of running processes.
EXCLUDED_MODELS = {
    model._meta.label for model in (Session, MailBody, DeletionHold, Heartbeat, Installation)
}
ROW_BATCH_SIZE = 2000


def get_backup_models(registry: Apps = apps) -> dict[str, type[Model]]:
    """Return the models to back up by table name, including many-to-many through tables."""
    return {
        model._meta.db_table: model
        for model in registry.get_models(include_auto_created=True)
        if model._meta.managed
        and not model._meta.proxy
        and model._meta.label not in EXCLUDED_MODELS
    }


def get_fields_by_column(model: type[Model]) -> dict[str, Field]:
    fields = model._meta.local_concrete_fields
    return {str(field.column): field for field in fields if not field.generated}


def get_applied_migrations(using: str = DEFAULT_DB_ALIAS) -> list[str]:
    return sorted(map(".".join, MigrationRecorder(connections[using]).applied_migrations()))


def serialize_rows(model: type[Model], using: str) -> Iterator[Sequence[str]]:
    """Return the rows of `model` as JSON lines, in batches of `ROW_BATCH_SIZE`."""
    attribute_names = [field.attname for field in get_fields_by_column(model).values()]
    rows = model._base_manager.using(using).order_by("pk").values_list(*attribute_names)
    encode = json.JSONEncoder(default=_serialize_value, separators=(",", ":")).encode
    return batched(
        (f"{encode(row)}\n" for row in rows.iterator(ROW_BATCH_SIZE)), ROW_BATCH_SIZE, strict=False
    )


def _serialize_value(value: Any) -> str:
    """Return text that `Field.to_python` parses. DjangoJSONEncoder drops microseconds."""
    if isinstance(value, bytes | memoryview):
        return b64encode(value).decode()
    return duration_iso_string(value) if isinstance(value, timedelta) else str(value)


def insert_rows(model: type[Model], columns: list[str], lines: Iterable[bytes]) -> None:
    """Insert `lines` with raw SQL, because saving instances would overwrite their timestamps."""
    connection = connections[DEFAULT_DB_ALIAS]
    quote, fields = connection.ops.quote_name, get_fields_by_column(model)
    converters = [partial(_prepare_value, fields[column], connection) for column in columns]
    rows = (_convert_row(converters, json.loads(line)) for line in lines)
    target_sql = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with (
                connection.wrap_database_errors,
                cursor.copy(f"COPY {target_sql} FROM STDIN") as copy,
            ):
                for row in rows:
                    copy.write_row(row)
        else:
            placeholders = ", ".join(["%s"] * len(columns))
            for batch in batched(rows, ROW_BATCH_SIZE, strict=False):
                cursor.executemany(f"INSERT INTO {target_sql} VALUES ({placeholders})", batch)


def _convert_row(converters: Sequence[Callable[[Any], Any]], values: list[Any]) -> list[Any]:
    return [convert(value) for convert, value in zip(converters, values, strict=True)]


def _prepare_value(field: Field, connection: Any, value: Any) -> Any:
    if isinstance(field, JSONField):
        is_null = value is None and field.null
        return None if is_null else connection.ops.adapt_json_value(value, field.encoder)
    if not isinstance(value, str):
        return value
    return field.get_db_prep_save(field.to_python(value), connection)


def get_last_id(model: type[Model], using: str) -> int | None:
    connection = connections[using]
    if not isinstance(model._meta.pk, AutoField):
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"SELECT last_value FROM {_get_sequence_name(model, cursor)}")
        else:
            cursor.execute(
                "SELECT seq FROM sqlite_sequence WHERE name = %s", [model._meta.db_table]
            )
        return (cursor.fetchone() or [None])[0]


def set_last_id(model: type[Model], last_id: int) -> None:
    """Set the primary key sequence of `model` to `last_id`, so that no id is reused.

    Links, jobs and the audit log may still reference the id of a deleted row.
    """
    connection, table = connections[DEFAULT_DB_ALIAS], model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT setval(%s, %s)", [_get_sequence_name(model, cursor), last_id])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last_id])


def _get_sequence_name(model: type[Model], cursor: Any) -> str:
    table = cursor.db.ops.quote_name(model._meta.db_table)
    cursor.execute("SELECT pg_get_serial_sequence(%s, %s)", [table, model._meta.pk.column])
    return cursor.fetchone()[0]
