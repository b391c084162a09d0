import sys
import time
from itertools import cycle, islice

import click

from benchmarks.fault_injection.environment import (
    DEPLOYMENT_MODES,
    TestDeployment,
    run_in_each_mode,
    start_deployment,
)
lazy from benchmarks.drills.faults import DRILLS, FaultScenario, ScenarioUnavailable
lazy from benchmarks.fault_injection.fixtures import create_campaign_fixture
lazy from benchmarks.fault_injection.invariants import find_violations, wait_for_jobs
lazy from benchmarks.fault_injection.load_generator import LoadGenerator, LoadResults

DISK_MB = 1024
MAX_DRILL_SECONDS = 180
ROW_FORMAT = "{:<22}{:<9}{:>5}{:>11}{:>6}{:>11}{:>8}  {}"


@click.command()
@click.argument("names", nargs=-1)
@click.option("--set-up", "mode", type=click.Choice(DEPLOYMENT_MODES), help="Default: both.")
@click.option("--local-files", is_flag=True, help="In production, use a shared directory, not S3.")
def main(names: tuple[str, ...], mode: str | None, local_files: bool) -> None:
    """Run the drills whose names contain any of NAMES (default: all), and check the invariants."""
    if mode is None:
        run_in_each_mode("benchmarks.drills", sys.argv[1:])
    # A short lease only reduces the delay before a dead worker's job is reclaimed.
    with start_deployment(mode, not local_files, DISK_MB, POOLHOUSE_LEASE_SECONDS="6") as site:
        click.echo(f"\n{mode}")
        sys.exit(not run_drills(site, mode, names))


def run_drills(site: TestDeployment, mode: str, names: tuple[str, ...]) -> bool:
    fixture = create_campaign_fixture(site.directory, runs=12, teams=3, assessors=50, depth=30)
    site.start_site()
    click.echo(
        ROW_FORMAT.format("drill", "result", "runs", "judgments", "503", "no reply", "settle", "")
    )
    files, assessor_sessions = cycle(fixture.files), cycle(fixture.assessor_sessions)
    all_passed = True
    for inject_fault in DRILLS[mode]:
        if names and not any(name in inject_fault.__name__ for name in names):
            continue
        load = LoadGenerator(site.port, fixture, MAX_DRILL_SECONDS, results := LoadResults())
        for team_index, token in enumerate(fixture.team_tokens[:2]):
            seconds = range(2 * team_index, MAX_DRILL_SECONDS, 5)
            load.start_user(load.run_team, token, [(second, next(files)) for second in seconds])
        for assessor_session in islice(assessor_sessions, 4):
            load.start_user(load.run_assessor, assessor_session, 0, 1)
        load.start_user(load.run_organizer, 0.5)
        time.sleep(1)
        result, violations = "held", []
        try:
            note = inject_fault(FaultScenario(site, load))
        except ScenarioUnavailable as reason:
            result, note = "not run", str(reason)
        except AssertionError as error:
            note, violations = "", [str(error)]
        recovered_at = time.monotonic()
        load.stop()
        wait_for_jobs()
        settle_time = f"{time.monotonic() - recovered_at:.0f} s"
        if violations := violations + find_violations(fixture, results):
            all_passed, result, note = False, "BROKEN", "; ".join(violations[:3])
        counts = (
            len(results.uploads),
            len(results.judgments),
            results.statuses[503],
            results.statuses[0],
        )
        click.echo(ROW_FORMAT.format(inject_fault.__name__, result, *counts, settle_time, note))
    return all_passed


if __name__ == "__main__":
    main()
