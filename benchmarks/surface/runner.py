"""Builds the site for one campaign shape and runs all measurements on it."""

import contextlib
import pickle
import shutil
import sys
from pathlib import Path

from benchmarks.sites import open_site_in
from benchmarks.surface.files import CampaignFiles, write_files
from benchmarks.surface.timer import Measurement, Timer
lazy from assessments.models import Judgment
lazy from benchmarks.surface.campaign import build_fixtures
lazy from benchmarks.surface.commands import time_commands
lazy from benchmarks.surface.library import time_library
lazy from benchmarks.surface.reads import time_reads
lazy from benchmarks.surface.writes import time_writes


def measure_shape(
    shape: str,
    directory: Path,
    seed: int,
    name_pattern: str,
    *,
    reads_only: bool,
    with_baseline: bool,
) -> list[Measurement]:
    timer, fixture_path = Timer(), directory / "built.pickle"
    if not fixture_path.exists():
        shutil.rmtree(directory, ignore_errors=True)
    # A write and its jobs run in one transaction, in which no other thread can renew a lease.
    open_site_in(directory / "site", POOLHOUSE_LEASE_SECONDS="3600")
    if not fixture_path.exists():
        fixture_path.write_bytes(
            pickle.dumps(build_fixtures(shape, write_files(shape, directory, seed), timer))
        )
    fixtures, files = pickle.loads(fixture_path.read_bytes()), CampaignFiles(directory)
    print(f"{shape}: {Judgment.objects.count():,} judgments", file=sys.stderr)
    time_reads(fixtures, timer, name_pattern, with_baseline=with_baseline)
    if reads_only:
        return timer.measurements
    time_writes(fixtures, files, timer, name_pattern)
    # The servers that `time_commands` starts print their logs.
    with contextlib.redirect_stdout(sys.stderr):
        time_commands(fixtures[0], files, timer, name_pattern)
    time_library(files, timer, name_pattern)
    return timer.measurements
