"""One run of the deadline load against one deployment."""

import logging
import os
import random
import time
from dataclasses import dataclass
from itertools import cycle

from benchmarks.checkouts import CURRENT_CHECKOUT, Checkout
from benchmarks.fault_injection.environment import start_deployment
from benchmarks.fault_injection.fixtures import (
    CampaignFixture,
    create_baseline_fixture,
    create_campaign_fixture,
)
from benchmarks.fault_injection.load_generator import LoadGenerator, LoadResults
lazy from benchmarks.fault_injection.invariants import find_violations

VIEW_INTERVAL_SECONDS = 2
POOL_DEPTH = 30
# As on a public site, every request is logged.
LOG_SETTINGS = {"POOLHOUSE_LOG_FORMAT": "json", "POOLHOUSE_LOG_LEVEL": ""}


@dataclass(frozen=True)
class LoadOptions:
    seconds: int
    teams: int
    uploads: int
    assessors: int
    visitors: int
    runs: int
    processes: int
    load_factor: int
    local_files: bool

    @property
    def upload_count(self) -> int:
        return self.uploads * self.load_factor


@dataclass
class LoadMeasurement:
    latencies: dict[str, list[float]]
    request_count: int
    error_count: int
    violations: list[str]
    # From the start of the load until every run was scored.
    seconds: float
    cpu_seconds: dict[str, float]
    initial_load_average: float


def measure_deadline_load(
    options: LoadOptions, mode: str, checkout: Checkout, core_count: int | None = None
) -> LoadMeasurement:
    """Run the load. Call this in a new process, because a process can open only one site."""
    is_current = checkout == CURRENT_CHECKOUT
    sizes = {"runs": options.runs, "teams": options.teams, "assessors": options.assessors}
    with start_deployment(mode, not options.local_files, 0, checkout, **LOG_SETTINGS) as site:
        logging.disable(logging.INFO)
        if is_current:
            fixture = create_campaign_fixture(site.directory, depth=POOL_DEPTH, **sizes)
        else:
            fixture = create_baseline_fixture(checkout, site.directory, depth=POOL_DEPTH, **sizes)
        site.start_site(options.processes, core_count)
        _warm_up(site.port, fixture)
        site.wait_until_idle()

        def get_cpu_seconds() -> dict[str, float]:
            return site.get_cpu_seconds() | {"load generator": time.process_time()}

        load_average, initial_cpu_seconds = os.getloadavg()[0], get_cpu_seconds()
        load = _run_load(site.port, fixture, options)
        seconds, results = time.monotonic() - load.start, load.results
        cpu_seconds = {
            name: total - initial_cpu_seconds[name] for name, total in get_cpu_seconds().items()
        }
        violations = find_violations(fixture, results) if is_current else results.errors
    if len(results.uploads) != options.upload_count:
        violations.append(f"only {len(results.uploads)} uploads were accepted")
    if not all(session.documents for session in fixture.assessor_sessions):
        violations.append("an assessor ran out of documents, so raise --runs")
    error_count = sum(count for status, count in results.statuses.items() if not 0 < status < 500)
    return LoadMeasurement(
        dict(results.seconds),
        results.statuses.total(),
        error_count,
        violations,
        seconds,
        cpu_seconds,
        load_average,
    )


def _warm_up(port: int, fixture: CampaignFixture) -> None:
    """Send enough requests that every process has served each kind before the measurement."""
    warmup = LoadGenerator(port, fixture, 4, LoadResults())
    warmup.start_user(warmup.run_team, fixture.team_tokens[0], list(enumerate(fixture.files[:2])))
    for number, assessor_session in enumerate(fixture.assessor_sessions[:12]):
        warmup.start_user(warmup.run_assessor, assessor_session, number / 12, 1)
        warmup.start_user(warmup.run_visitor, number / 4, 4)
    warmup.wait()
    warmup.wait_for_queues()


def _run_load(port: int, fixture: CampaignFixture, options: LoadOptions) -> LoadGenerator:
    rng, files = random.Random(1), cycle(fixture.files[2:] + fixture.files[:2])
    load = LoadGenerator(port, fixture, options.seconds, LoadResults())
    for number, token in enumerate(fixture.team_tokens):
        upload_numbers = range(number, options.upload_count, options.teams)
        offsets = sorted(rng.uniform(0, options.seconds) for _ in upload_numbers)
        load.start_user(load.run_team, token, [(offset, next(files)) for offset in offsets])
    for assessor_session in fixture.assessor_sessions:
        load.start_user(load.run_assessor, assessor_session, rng.random(), 1 / options.load_factor)
    for _ in range(options.visitors * options.load_factor):
        offset = rng.uniform(0, VIEW_INTERVAL_SECONDS)
        load.start_user(load.run_visitor, offset, VIEW_INTERVAL_SECONDS)
    load.wait()
    load.wait_for_queues()
    return load
