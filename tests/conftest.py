import gc
import os

import pytest
from django.core.cache import caches
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from hypothesis import settings

from poolhouse.server.startup import GC_ALLOCATION_THRESHOLD

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

gc.set_threshold(GC_ALLOCATION_THRESHOLD)
# Warming up costs a server seconds of CPU time. The end-to-end tests and the demo turn it on.
os.environ["POOLHOUSE_WARM_UP"] = "off"


def pytest_collection_finish():
    """Exempt the imported modules and the collected tests from garbage collection."""
    gc.freeze()


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Record every migration as applied, so that a server can open the test database."""
    if connection.settings_dict["TEST"]["MIGRATE"]:
        return
    with django_db_blocker.unblock():
        recorder = MigrationRecorder(connection)
        recorder.ensure_schema()
        recorder.migration_qs.bulk_create(
            recorder.Migration(app=app_label, name=name)
            for app_label, name in MigrationLoader(None).graph.nodes
        )


@pytest.fixture(autouse=True)
def clear_caches():
    """Clear the caches, because their keys contain primary keys that repeat between tests."""
    caches["derived"].clear()
    caches["requests"].clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))


def fail_if_skipped_in_ci(report):
    """Turn a skip into a failure if POOLHOUSE_FAIL_ON_SKIP is set: CI has every requirement."""
    if report.skipped and os.environ.get("POOLHOUSE_FAIL_ON_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report
