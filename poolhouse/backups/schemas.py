"""Migrating an empty database back to the schema of an earlier version's backup."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps.registry import Apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from assessments.models.topic_versions import drop_version_triggers


@contextmanager
def use_historical_schema(applied_migrations: list[str]) -> Iterator[Apps]:
    """Unapply all migrations except `applied_migrations`, and yield the historical models.

    On exit they are applied again, which migrates the rows that the block stored.
    """
    executor = MigrationExecutor(connection)
    leaf_nodes = executor.loader.graph.leaf_nodes()
    all_migrations = [
        migration for migration, _ in executor.migration_plan(leaf_nodes, clean_start=True)
    ]
    later_migrations = [
        migration for migration in all_migrations if str(migration) not in applied_migrations
    ]
    if later_migrations:
        # The executor, unlike the command, does not send `pre_migrate`.
        drop_version_triggers()
    try:
        yield executor.migrate(
            [], [(migration, True) for migration in reversed(later_migrations)]
        ).apps
    finally:
        if later_migrations:
            call_command("migrate", verbosity=0)
