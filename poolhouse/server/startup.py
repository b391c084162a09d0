"""Initializing a site in this process: Django's settings, then the database."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files import locks
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from poolhouse.db.initial_schema import create_initial_schema
lazy from assessments.models.topic_versions import install_version_triggers
lazy from poolhouse.server.installation import verify_installation

# The key of a PostgreSQL advisory lock. Keys are integers, scoped to one database.
MIGRATION_LOCK = int.from_bytes(b"poolhous")
# Requests create many short-lived cycles. The default of 2,000, and 100,000, both take longer.
GC_ALLOCATION_THRESHOLD = 20_000

logger = logging.getLogger(__name__)


def select_settings_module() -> None:
    # Not setdefault: a variable left over from another Django project must not take over.
    os.environ["DJANGO_SETTINGS_MODULE"] = "poolhouse.settings"
    # The site's matrix products are small, and OpenBLAS's threads busy-wait after each one.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def open_site() -> None:
    """Set up Django, create or migrate the database, and verify the storage and secret key."""
    select_settings_module()
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    django.setup()
    for name in settings.UNKNOWN_VARIABLES:
        logger.warning("%s is not a setting, and has no effect.", name)
    with _hold_migration_lock():
        _migrate_database()
        verify_installation()


@contextmanager
def _hold_migration_lock() -> Iterator[None]:
    """Hold an exclusive lock, so that only one process migrates, on any number of machines."""
    if connection.vendor != "postgresql":
        with (settings.HOME / "migration.lock").open("w") as lock_file:
            locks.lock(lock_file, locks.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    try:
        yield
    finally:
        connection.close()  # The lock ends with its session.


def _migrate_database() -> None:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    unknown_migrations = set(loader.applied_migrations) - set(loader.disk_migrations or ())
    if later_migrations := sorted(
        f"{app}.{name}" for app, name in unknown_migrations if app in loader.migrated_apps
    ):
        raise ImproperlyConfigured(
            f"A later Poolhouse has migrated this database ({later_migrations[0]}). "
            "Upgrade this one."
        )
    if not connection.introspection.table_names():
        create_initial_schema(loader)
    elif executor.migration_plan(loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0)
    call_command("createcachetable", verbosity=0)
    # post_migrate does not run without pending migrations, or after a crash in the last one.
    install_version_triggers()
