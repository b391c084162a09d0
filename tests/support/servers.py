"""Real processes for tests: Poolhouse's commands, Redis and PostgreSQL, all on loopback."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.requirements import build_environment, require_program

POOLHOUSE_COMMAND = [sys.executable, "-m", "poolhouse"]
MAX_POLL_SECONDS = 0.4


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    """Poll `condition` and return its first truthy value. Fail after `seconds`."""
    deadline, delay = time.monotonic() + seconds, 0.05
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out after {seconds} s waiting for {condition}"
        time.sleep(delay)
        # Back off, because a request per poll takes CPU time from the job that is awaited.
        delay = min(1.3 * delay, MAX_POLL_SECONDS)
    return value


class BackgroundProcess:
    """A subprocess whose output is captured and can be polled for a pattern."""

    def __init__(self, command, **options):
        self.log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.command, self.options = command, options
        self.start()

    def start(self):
        """Start the process, or restart it after it has exited."""
        self.log.truncate(self.log.seek(0))
        self.popen = subprocess.Popen(
            self.command, stdout=self.log, stderr=subprocess.STDOUT, **self.options
        )

    @property
    def output(self):
        return Path(self.log.name).read_text()

    def wait_for_output(self, pattern):
        def find_match():
            has_ended = self.popen.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not has_ended, self.output
            return match

        return wait_until(find_match)

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.popen.terminate()
        try:
            self.popen.wait(30)
        finally:
            self.popen.kill()
            print(self.output)
            self.log.close()


class SiteRunner:
    """Runs Poolhouse commands as subprocesses, with data directory `home` and `settings`."""

    def __init__(self, home, **settings):
        self.env = build_environment(POOLHOUSE_HOME=str(home), **settings)

    def run(self, *args):
        command = [*POOLHOUSE_COMMAND, *map(str, args)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True)

    def start(self, *args, **options):
        return BackgroundProcess([*POOLHOUSE_COMMAND, *args], env=self.env, **options)

    @contextmanager
    def run_server(self, *args):
        """Run `serve` with one web process, which starts sooner, unless `args` set the count."""
        with self.start("serve", "--port", "0", "--processes", "1", *args) as server:
            server.url = server.wait_for_output(r"Poolhouse is at (\S+)/")[1]
            yield server


@contextmanager
def run_redis_process():
    port = find_free_port()
    command = [
        require_program("redis-server", "redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with BackgroundProcess([*command, "--save", ""]) as server:
        server.wait_for_output("Ready to accept connections")
        server.url = f"redis://127.0.0.1:{port}/0"
        yield server


@contextmanager
def run_redis_server():
    with run_redis_process() as server:
        yield server.url


@contextmanager
def run_postgresql_process(*flags):
    # Debian keeps the server's programs off the PATH.
    debian_path = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    initdb = shutil.which("initdb") or shutil.which("initdb", path=debian_path)
    if initdb is None:
        pytest.skip("needs PostgreSQL: install the postgresql package")
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        options = {"cwd": directory}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = "nobody"
            shutil.chown(directory, "nobody")
        initdb_command = [
            initdb,
            "-D",
            "data",
            "-U",
            "poolhouse",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run([*initdb_command, "--locale=C"], check=True, capture_output=True, **options)
        server_command = [
            Path(initdb).with_name("postgres"),
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            *flags,
        ]
        with BackgroundProcess(
            [*server_command, "-p", str(port), "-k", directory], **options
        ) as server:
            server.wait_for_output("ready to accept connections")
            server.url = f"postgres://poolhouse@127.0.0.1:{port}/postgres"
            yield server


@contextmanager
def run_postgresql_server():
    """Start PostgreSQL with fsync disabled and yield its URL."""
    with run_postgresql_process("-F") as server:
        yield server.url
