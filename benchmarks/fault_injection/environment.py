"""Runs a scratch site as real processes, embedded or production, and opens it in this process."""

import io
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

lazy from django.db import connections

from benchmarks.checkouts import CURRENT_CHECKOUT, Checkout
from benchmarks.fault_injection.client import Client
from benchmarks.timing import get_process_tree_cpu_seconds
from poolhouse.server.precompute_process import START_DELAY_SECONDS
from poolhouse.server.startup import open_site
from tests.support.servers import (
    BackgroundProcess,
    SiteRunner,
    find_free_port,
    run_postgresql_process,
    run_redis_process,
    wait_until,
)
lazy from benchmarks.fault_injection.s3_server import run_s3_server

DEPLOYMENT_MODES = ("embedded", "production")
# These variables are removed, so that a drill cannot reach a real site configured in the shell.
SITE_VARIABLE_PREFIXES = ("DATABASE_URL", "REDIS_URL", "POOLHOUSE_", "AWS_")
PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")


class TestDeployment:
    def __init__(self, stack: ExitStack, directory: Path, home: Path, checkout: Checkout) -> None:
        self.stack, self.directory, self.home, self.checkout = stack, directory, home, checkout
        self.port, self.start_time = find_free_port(), 0.0
        self.postgresql = self.redis = self.s3 = self.web = None
        self.workers: list[BackgroundProcess] = []

    def start_servers(self, with_s3: bool) -> None:
        self.postgresql = self.stack.enter_context(run_postgresql_process())
        self.redis = self.stack.enter_context(run_redis_process())
        os.environ.update(DATABASE_URL=self.postgresql.url, REDIS_URL=self.redis.url)
        os.environ["POOLHOUSE_SECRET_KEY"] = os.urandom(32).hex()
        if with_s3:
            self.s3 = self.stack.enter_context(run_s3_server(self.directory / "s3"))
            os.environ.update(self.s3.settings)

    def start(self, *args: str, machine: str, **kwargs: Any) -> BackgroundProcess:
        """Start a command in its own process group. With S3, each `machine` has its own home."""
        site = SiteRunner(self.home / machine if self.s3 else self.home)
        if self.checkout != CURRENT_CHECKOUT:
            site.env = self.checkout.build_environment(site.env)
        process = site.start(*args, cwd=self.checkout.root, process_group=0, **kwargs)
        return self.stack.enter_context(process)

    def start_site(self, processes: int = 2, core_count: int | None = None) -> None:
        """Start the web server and, in production, a worker, and wait until they are ready.

        `processes` applies to production. Embedded `serve` runs with its defaults, and it and its
        children use at most `core_count` cores.
        """
        cores = sorted(os.sched_getaffinity(0))[:core_count]
        self.web = self.start(
            *("serve", "--port", str(self.port)),
            *(("--processes", str(processes)) if self.redis else ()),
            machine="web",
            preexec_fn=partial(os.sched_setaffinity, 0, cores) if core_count else None,
        )
        if self.redis:
            self.add_worker()
        wait_until(self.is_ready, 300)
        self.start_time = time.monotonic()

    def add_worker(self, *args: str, **kwargs: Any) -> BackgroundProcess:
        self.workers.append(self.start("worker", *args, machine=f"w{len(self.workers)}", **kwargs))
        return self.workers[-1]

    @property
    def job_process(self) -> BackgroundProcess:
        """The process that runs jobs."""
        return self.workers[0] if self.redis else self.web

    def is_ready(self) -> bool:
        return Client(self.port).send_request("GET", "/healthz?workers").status == 200

    def get_cpu_seconds(self) -> dict[str, float]:
        """Return the CPU seconds that each server and its children have used so far."""
        servers = {"serve": self.web, "worker": self.workers[0] if self.workers else None}
        servers |= {"PostgreSQL": self.postgresql, "Redis": self.redis, "S3": self.s3}
        return {
            name: get_process_tree_cpu_seconds(server.popen.pid)
            for name, server in servers.items()
            if server
        }

    def wait_until_idle(self, max_utilization: float = 0.15) -> None:
        """Wait until `serve` has finished the work that it does once, in its first seconds."""
        time.sleep(max(0, self.start_time + START_DELAY_SECONDS + 1 - time.monotonic()))

        def is_idle() -> bool:
            initial_seconds = self.get_cpu_seconds()["serve"]
            time.sleep(3)
            return self.get_cpu_seconds()["serve"] - initial_seconds < 3 * max_utilization

        wait_until(is_idle, 300)

    def kill(self, process: BackgroundProcess) -> None:
        self.send_signal(process, signal.SIGKILL)
        process.popen.wait()

    def send_signal(self, process: BackgroundProcess, number: int) -> None:
        """Send signal `number` to the process group of a process returned by `start`."""
        with suppress(ProcessLookupError):
            os.killpg(process.popen.pid, number)


@contextmanager
def start_deployment(
    mode: str,
    with_s3: bool = True,
    disk_mb: int = 0,
    checkout: Checkout = CURRENT_CHECKOUT,
    **settings: str,
) -> Iterator[TestDeployment]:
    """Yield a deployment of `checkout`. Only the current checkout's site opens in this process.

    `disk_mb` mounts the data directory on a tmpfs, which requires root.
    """
    for name in list(os.environ):
        if name.startswith(SITE_VARIABLE_PREFIXES) or name.lower() in PROXY_VARIABLES:
            del os.environ[name]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with ExitStack() as stack:
        directory = Path(stack.enter_context(TemporaryDirectory(prefix="poolhouse-drill-")))
        (home := directory / "home").mkdir()
        if disk_mb:
            mount = ["mount", "-t", "tmpfs", "-o", f"size={disk_mb}m", "tmpfs", home]
            if subprocess.run(mount).returncode == 0:
                stack.callback(subprocess.run, ["umount", "--lazy", home])
        os.environ.update(settings, POOLHOUSE_HOME=str(home), AWS_EC2_METADATA_DISABLED="true")
        deployment = TestDeployment(ExitStack(), directory, home, checkout)
        try:
            if mode == "production":
                deployment.start_servers(with_s3)
            if checkout == CURRENT_CHECKOUT:
                open_site()
            yield deployment
        finally:
            _stop_deployment(deployment)


def _stop_deployment(deployment: TestDeployment) -> None:
    if deployment.checkout == CURRENT_CHECKOUT:
        with suppress(Exception):
            connections.close_all()
    # Each process prints its log as it stops.
    with redirect_stdout(logs := io.StringIO()):
        deployment.stack.close()
    if path := os.environ.get("DRILL_LOG"):
        Path(path).write_text(logs.getvalue())


def run_in_each_mode(module: str, args: list[str]) -> None:
    """Run `module` in a subprocess per deployment mode, as a process can open only one site."""
    command = [sys.executable, "-m", module, *args, "--set-up"]
    sys.exit(max(subprocess.run([*command, mode]).returncode != 0 for mode in DEPLOYMENT_MODES))
