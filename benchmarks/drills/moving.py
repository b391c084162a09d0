"""Migrates a large site from SQLite to PostgreSQL and S3: `python -m benchmarks.drills.moving`."""

import os
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from uuid import uuid4

import click
import psycopg
lazy from django.db.models import Count, Max, Sum

from benchmarks.fault_injection.environment import start_deployment
from benchmarks.fault_injection.s3_server import run_s3_server
from tests.support.servers import POOLHOUSE_COMMAND, SiteRunner, run_postgresql_process
lazy from assessments.models import Judgment, PoolItem
lazy from benchmarks.fault_injection.fixtures import create_campaign_fixture
lazy from tests.support.factories import make_user

AGGREGATE_SQL = "SELECT count(*), sum(grade), max(id), max(created_at) FROM assessments_judgment"


@click.command(context_settings={"show_default": True})
@click.option("--judgments", default=1_000_000)
def main(judgments: int) -> None:
    with start_deployment("embedded") as site:
        create_campaign_fixture(site.directory, runs=20, teams=0, assessors=1, depth=100)
        add_judgments(judgments)
        expected = Judgment.objects.aggregate(
            Count("pk"), Sum("grade"), Max("pk"), Max("created_at")
        )
        old_site, backup = SiteRunner(site.home), site.directory / "site.zip"
        time_command("backup from SQLite", old_site, "backup", backup)
        click.echo(f"The backup has {backup.stat().st_size / 1e6:.0f} MB.")
        database = site.stack.enter_context(run_postgresql_process())
        s3 = site.stack.enter_context(run_s3_server(site.directory / "s3"))
        new_site = SiteRunner(site.directory / "new", DATABASE_URL=database.url, **s3.settings)
        time_command("restore to PostgreSQL and S3", new_site, "restore", backup)
        time_command(
            "backup from PostgreSQL and S3", new_site, "backup", site.directory / "again.zip"
        )
        with psycopg.connect(database.url) as connection:
            actual = connection.execute(AGGREGATE_SQL).fetchone()
        tables = [
            runner.run("results", "clef", "earlier").stdout for runner in (old_site, new_site)
        ]
        if actual != tuple(expected.values()) or tables[0] != tables[1] or not tables[0]:
            sys.exit(f"The sites differ: {expected} and {actual}")
        click.echo(f"Both sites have the same leaderboard and {actual[0]:,} judgments.")


def add_judgments(count: int) -> None:
    items = list(PoolItem.objects.values_list("pk", flat=True))
    user_ids = [make_user().pk for _ in range(count // len(items) + 1)]
    pairs = islice(((user_id, item) for user_id in user_ids for item in items), count)
    while batch := list(islice(pairs, 20_000)):
        Judgment.objects.bulk_create(
            Judgment(
                item_id=item,
                assessor_id=user_id,
                seat="primary",
                grade=item % 4,
                key=uuid4(),
                topic_revision=1,
            )
            for user_id, item in batch
        )


def time_command(label: str, site: SiteRunner, command: str, file: Path) -> None:
    started_at = time.monotonic()
    process = subprocess.Popen([*POOLHOUSE_COMMAND, command, file], env=site.env)
    peak_kb = 0
    # ru_maxrss is not used, because it includes the parent's size at the fork.
    while not (wait_result := os.wait4(process.pid, os.WNOHANG))[0]:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak_kb = int(status[0]) if status else peak_kb
        time.sleep(0.1)
    if wait_result[1]:
        sys.exit(f"{label} failed")
    elapsed = time.monotonic() - started_at
    cpu_seconds = wait_result[2].ru_utime + wait_result[2].ru_stime
    click.echo(f"{label}: {elapsed:.0f} s, {cpu_seconds:.0f} s of CPU, {peak_kb // 1000} MB")


if __name__ == "__main__":
    main()
