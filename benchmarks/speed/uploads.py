"""Measures the CPU time that `poolhouse serve` takes to accept, check and score a `clef` run.

Both versions serve at once and get the same batches of runs in turn. The task's collection
lists every document of the campaign, so each run's ids are checked.
"""

import itertools
import json
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.checkouts import Checkout
from benchmarks.fault_injection.client import Client
from benchmarks.sites import write_campaign_file
from benchmarks.speed.harness import Harness, open_empty_home, run_server
from benchmarks.speed.report import Ratio, Row
from benchmarks.timing import Timing, get_process_tree_cpu_seconds

WARM_UP_COUNT, UPLOADS_PER_REPEAT = 3, 10
SUBMISSIONS_URL = "/api/v1/campaigns/clef/tasks/mono/submissions/"
TIMEOUT_SECONDS = 120
# A server is idle once it uses at most IDLE_CPU_SECONDS in IDLE_INTERVAL_SECONDS.
IDLE_CPU_SECONDS, IDLE_INTERVAL_SECONDS = 0.04, 0.5
CREATE_MEMBER_SCRIPT = """
from campaign.models import Campaign, Role, Team, User
from knox.models import AuthToken

campaign, user = Campaign.objects.get(), User.objects.create_user("member@example.org", name="A")
team = Team.objects.create(campaign=campaign, name="Team")
Role.objects.create(campaign=campaign, kind="member", user=user, team=team)
campaign.tasks.update(quota=1000)
print(AuthToken.objects.create(user)[1])
"""


@dataclass
class Server:
    process: subprocess.Popen
    client: Client
    database_path: Path

    def count_scores(self) -> int:
        with closing(sqlite3.connect(self.database_path, timeout=TIMEOUT_SECONDS)) as database:
            return database.execute("SELECT count(*) FROM runs_score").fetchone()[0]

    def time_upload(self, run: Path) -> float:
        """Upload `run`, request its verdict once, and return the seconds until it was scored."""
        content, initial_count = run.read_bytes(), self.count_scores()
        start = time.perf_counter()
        response = self.client.upload(SUBMISSIONS_URL, run.stem, content)
        # Polling the database instead of the API adds no CPU time to the slower version.
        while response.status == 202 and self.count_scores() == initial_count:
            if time.perf_counter() - start > TIMEOUT_SECONDS:
                raise SystemExit(f"{run} was not scored within {TIMEOUT_SECONDS} s.")
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        if response.status == 202:
            response = self.client.send_request("GET", f"{SUBMISSIONS_URL}{response.json()['id']}/")
        if response.status != 200 or response.json()["state"] != "accepted":
            raise SystemExit(f"{run} was not accepted: {response}")
        return seconds

    def time_uploads(self, runs: Sequence[Path]) -> Timing:
        """Return the median time of an upload, and the CPU time of all processes per upload."""
        initial_cpu_seconds = self.get_idle_cpu_seconds()
        seconds = statistics.median(map(self.time_upload, runs))
        return Timing(seconds, (self.get_idle_cpu_seconds() - initial_cpu_seconds) / len(runs))

    def get_idle_cpu_seconds(self) -> float:
        """Wait until background work has ended, and return the server's total CPU seconds."""
        cpu_seconds = -1.0
        while (total := get_process_tree_cpu_seconds(self.process.pid)) - cpu_seconds > (
            IDLE_CPU_SECONDS
        ):
            cpu_seconds = total
            time.sleep(IDLE_INTERVAL_SECONDS)
        return total


def measure_rows(harness: Harness) -> Iterator[Row]:
    runs = harness.get_campaign("clef").runs[: WARM_UP_COUNT + UPLOADS_PER_REPEAT * harness.repeats]
    directory = harness.prepare_directory(
        "clef-uploads", lambda destination: _write_campaign(harness, destination)
    )
    with ExitStack() as stack:
        servers = [
            stack.enter_context(_serve_campaign(checkout, directory / "campaign.toml"))
            for checkout in harness.checkouts
        ]
        for server in servers:
            for run in runs[:WARM_UP_COUNT]:
                server.time_upload(run)
        batches = itertools.batched(runs[WARM_UP_COUNT:], UPLOADS_PER_REPEAT, strict=False)
        rounds = [[server.time_uploads(batch) for server in servers] for batch in batches]
    timing, baseline_timing = (
        Timing(
            statistics.median(timing.seconds for timing in timings),
            statistics.mean(timing.cpu_seconds for timing in timings),
        )
        for timings in zip(*rounds, strict=True)
    )
    ratio = Ratio(baseline_timing.cpu_seconds / timing.cpu_seconds, 2, 4, unit="less CPU")
    yield Row("serve accepts, checks and scores a clef run", timing, baseline_timing, ratio)


def _write_campaign(harness: Harness, destination: Path) -> None:
    """Write the qrels and the documents of `clef`, as a campaign with no runs."""
    clef = harness.get_campaign("clef")
    (destination / "runs").mkdir(parents=True)
    (destination / "qrels.txt").write_bytes(clef.qrels.read_bytes())
    document_ids = dict.fromkeys(clef.qrels.read_text().split()[2::4])
    for run in clef.runs:
        document_ids |= dict.fromkeys(run.read_text().split()[2::6])
    with (destination / "news.jsonl").open("w") as file:
        for document_id in document_ids:
            print(json.dumps({"id": document_id, "text": "Filler."}), file=file)
    with write_campaign_file("clef", destination).open("a") as file:
        print('files = ["news.jsonl"]', file=file)


@contextmanager
def _serve_campaign(checkout: Checkout, campaign_file: Path) -> Iterator[Server]:
    with open_empty_home() as variables:
        variables["POOLHOUSE_UPLOADS_PER_MINUTE"] = "1000"
        checkout.run_python("-m", "poolhouse", "load", campaign_file, variables=variables)
        shell_arguments = ["manage", "shell", "--no-imports", "-c", CREATE_MEMBER_SCRIPT]
        token = checkout.run_python("-m", "poolhouse", *shell_arguments, variables=variables)
        with run_server(checkout, "serve", variables) as (process, port):
            database_path = Path(variables["POOLHOUSE_HOME"], "poolhouse.sqlite3")
            yield Server(process, Client(port, token.strip()), database_path)
