"""Copies a site and reverses its migrations, so that the baseline commit serves the same data."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from benchmarks.checkouts import CURRENT_CHECKOUT, Checkout

# In the order in which they are reversed.
APP_NAMES = ["assessments", "runs", "campaign"]
DATABASE_NAME = "poolhouse.sqlite3"
MIGRATE_SCRIPT = """
import sys
from django.core.management import call_command
from poolhouse.server.startup import open_site

open_site()
for target in sys.argv[1:]:
    call_command("migrate", *target.split(), verbosity=0)
"""


def prepare_baseline_site(home: Path, baseline: Checkout) -> Path:
    """Return the data directory of the copy of `home`. An existing copy is reused."""
    baseline_home = home.with_name(f"{home.name}-{baseline.name}")
    if baseline_home.exists():
        return baseline_home
    partial_home = home.with_name(f"{home.name}-partial")
    shutil.rmtree(partial_home, ignore_errors=True)
    # Stored files are immutable, so both sites can link to them.
    shutil.copytree(home / "files", partial_home / "files", copy_function=os.link)
    shutil.copy(home / "secret-key", partial_home)
    with (
        closing(sqlite3.connect(home / DATABASE_NAME)) as source,
        closing(sqlite3.connect(partial_home / DATABASE_NAME)) as target,
    ):
        source.backup(target)
    targets = [
        f"{app} {max((baseline.root / app / 'migrations').glob('0*.py')).stem}" for app in APP_NAMES
    ]
    CURRENT_CHECKOUT.run_python(
        "-c", MIGRATE_SCRIPT, *targets, variables={"POOLHOUSE_HOME": str(partial_home)}
    )
    return partial_home.rename(baseline_home)
