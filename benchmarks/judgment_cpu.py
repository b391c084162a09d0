"""Server CPU time per judgment, against the baseline: `python -m benchmarks.judgment_cpu`.

Both versions get the load at the same time, so a change in the machine's speed affects both alike.
"""

import logging
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from typing import NamedTuple
from uuid import uuid4

import click

from benchmarks.checkouts import get_baseline_checkout
from benchmarks.fault_injection.client import Client
from benchmarks.fault_injection.deadline_load import LOG_SETTINGS
from benchmarks.fault_injection.environment import (
    DEPLOYMENT_MODES,
    TestDeployment,
    run_in_each_mode,
    start_deployment,
)
from benchmarks.fault_injection.fixtures import (
    CAMPAIGN_URL,
    AssessorSession,
    CampaignFixture,
    create_baseline_fixture,
    create_campaign_fixture,
)

FIXTURE_SIZES = {"runs": 4, "teams": 1, "assessors": 50, "depth": 100}
JUDGMENTS_PER_SECOND = 50
WARM_UP_COUNT, JUDGMENT_COUNT = 200, 1500
REQUIRED_RATIO, AIM_RATIO = 2.5, 4
# The other servers take no part in a judgment.
MEASURED_SERVERS = ("serve", "PostgreSQL")


class JudgmentCost(NamedTuple):
    milliseconds: float
    baseline_milliseconds: float

    @property
    def ratio(self) -> float:
        return self.baseline_milliseconds / self.milliseconds

    @property
    def meets_target(self) -> bool:
        return self.ratio >= REQUIRED_RATIO

    def __str__(self) -> str:
        return (
            f"Server CPU for one judgment: {self.milliseconds:.1f} ms, against "
            f"{self.baseline_milliseconds:.1f} ms at {get_baseline_checkout().name}: "
            f"{self.ratio:.1f}x less (target {REQUIRED_RATIO}x: "
            f"{'met' if self.meets_target else 'MISSED'}; aim {AIM_RATIO}x)"
        )


def measure_judgment_cost(mode: str) -> JudgmentCost:
    """Call this in a new process, because a process can open only one site."""
    baseline = get_baseline_checkout()
    with ExitStack() as stack:
        # Start the baseline first: each deployment replaces this process's environment.
        baseline_site = stack.enter_context(
            start_deployment(mode, False, 0, baseline, **LOG_SETTINGS)
        )
        baseline_fixture = create_baseline_fixture(
            baseline, baseline_site.directory, **FIXTURE_SIZES
        )
        baseline_site.start_site()
        site = stack.enter_context(start_deployment(mode, False, **LOG_SETTINGS))
        logging.disable(logging.INFO)
        fixture = create_campaign_fixture(site.directory, **FIXTURE_SIZES)
        site.start_site()
        sites, fixtures = (site, baseline_site), (fixture, baseline_fixture)
        for started_site in sites:
            started_site.wait_until_idle()
        with ThreadPoolExecutor(len(sites)) as executor:
            return JudgmentCost(*executor.map(_measure_milliseconds, sites, fixtures))


def _measure_milliseconds(site: TestDeployment, fixture: CampaignFixture) -> float:
    """Return the CPU time of all the server's processes per judgment, each in its own request."""
    assessors = cycle(
        (Client(site.port, session=assessor.session), assessor)
        for assessor in fixture.assessor_sessions
    )

    def send_judgments(count: int) -> None:
        start_time = time.monotonic()
        for index, (client, assessor) in enumerate(islice(assessors, count)):
            time.sleep(max(0, start_time + index / JUDGMENTS_PER_SECOND - time.monotonic()))
            _send_judgment(client, assessor)

    send_judgments(WARM_UP_COUNT)
    initial_cpu_seconds = _get_server_cpu_seconds(site)
    send_judgments(JUDGMENT_COUNT)
    return 1000 * (_get_server_cpu_seconds(site) - initial_cpu_seconds) / JUDGMENT_COUNT


def _get_server_cpu_seconds(site: TestDeployment) -> float:
    cpu_seconds = site.get_cpu_seconds()
    return sum(cpu_seconds.get(name, 0) for name in MEASURED_SERVERS)


def _send_judgment(client: Client, assessor: AssessorSession) -> None:
    judgment = {"assignment": assessor.assignment, "document": assessor.documents.pop()}
    body = {"judgments": [judgment | {"grade": 1, "key": str(uuid4())}]}
    response = client.send_request("POST", f"{CAMPAIGN_URL}my-judgments/", body)
    assert response.status == 200 and response.json()["results"][0]["status"] == "saved", response


@click.command()
@click.option("--set-up", "mode", type=click.Choice(DEPLOYMENT_MODES), help="Default: both.")
def main(mode: str | None) -> None:
    """Print the CPU time of both versions. Exit with 1 if the target is missed."""
    if mode is None:
        run_in_each_mode("benchmarks.judgment_cpu", sys.argv[1:])
    cost = measure_judgment_cost(mode)
    click.echo(f"{mode}: {cost}")
    sys.exit(not cost.meets_target)


if __name__ == "__main__":
    main()
