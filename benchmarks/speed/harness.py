"""Generated campaigns, peer tools and timing functions shared by the speed benchmarks."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.checkouts import CURRENT_CHECKOUT, REPOSITORY_ROOT, Checkout, get_baseline_checkout
from benchmarks.sites import generate_campaign
from benchmarks.speed.report import VersionTimings
from benchmarks.timing import Command, Timing, get_fastest, time_call, time_commands

POOLHOUSE_COMMAND = [sys.executable, "-m", "poolhouse"]
CORE_COUNT = os.process_cpu_count() or 1
DEFAULT_VASWANI_DIRECTORY = REPOSITORY_ROOT.parent / "shared" / "data" / "vaswani"


@dataclass(frozen=True)
class Campaign:
    directory: Path

    @property
    def qrels(self) -> Path:
        return self.directory / "qrels.txt"

    @property
    def runs(self) -> list[Path]:
        return sorted((self.directory / "runs").iterdir())


@dataclass
class Harness:
    directory: Path
    repeats: int
    vaswani_directory: Path = DEFAULT_VASWANI_DIRECTORY
    _trec_eval_timings: dict[tuple[object, ...], Timing] = field(default_factory=dict)

    def prepare_directory(self, name: str, populate: Callable[[Path], object]) -> Path:
        """Return the directory `name`, calling `populate` on it unless an earlier call finished."""
        directory, marker_path = self.directory / name, self.directory / f"{name}.finished"
        if not marker_path.exists():
            print(f"Preparing {directory}", file=sys.stderr)
            shutil.rmtree(directory, ignore_errors=True)
            self.directory.mkdir(parents=True, exist_ok=True)
            populate(directory)
            marker_path.touch()
        return directory

    def get_campaign(self, shape: str) -> Campaign:
        return Campaign(self.prepare_directory(shape, partial(generate_campaign, shape, seed=1)))

    @cached_property
    def checkouts(self) -> tuple[Checkout, Checkout]:
        return CURRENT_CHECKOUT, get_baseline_checkout()

    @cached_property
    def trec_eval(self) -> Path:
        if executable := shutil.which("trec_eval"):
            return Path(executable)
        if not shutil.which("micromamba"):
            raise SystemExit("Put trec_eval 9 on the PATH, or micromamba to install it with.")
        create_command = [
            "micromamba",
            "create",
            "--yes",
            "--quiet",
            "-c",
            "conda-forge",
            "--prefix",
        ]
        prefix = self.prepare_directory(
            "trec_eval",
            lambda destination: _run_setup_command(*create_command, destination, "trec_eval=9.0.8"),
        )
        return prefix / "bin" / "trec_eval"

    def get_peer_python(self, package: str) -> Path:
        """Return the interpreter of a virtual environment in which `package` is installed."""

        def install_package(destination: Path) -> None:
            _run_setup_command(sys.executable, "-m", "venv", destination)
            _run_setup_command(
                destination / "bin" / "python", "-m", "pip", "install", "--quiet", package
            )

        return self.prepare_directory(package, install_package) / "bin" / "python"

    def time_commands(
        self, *commands: Command, repeats: int | None = None, **options: int
    ) -> Timing:
        """Return the best time to run `commands`. `options` are those of `time_commands`."""
        return get_fastest(
            time_commands(*commands, **options) for _ in range(repeats or self.repeats)
        )

    def time_versions(
        self, measure: Callable[[Checkout], Timing], repeats: int | None = None
    ) -> VersionTimings:
        """Return the best `measure` of each version. They alternate, so noise affects both."""
        rounds = [list(map(measure, self.checkouts)) for _ in range(repeats or self.repeats)]
        return VersionTimings(*map(get_fastest, zip(*rounds, strict=True)))

    def time_poolhouse(self, *arguments: str | Path, repeats: int | None = None) -> VersionTimings:
        command = [*POOLHOUSE_COMMAND, *arguments]
        return self.time_versions(
            lambda checkout: time_commands(command, checkout=checkout), repeats
        )

    def time_call(self, function: Callable[[], object]) -> Timing:
        """Return the best time to call `function` in this process."""
        return get_fastest(time_call(function) for _ in range(self.repeats))

    def time_trec_eval(self, campaign: Campaign, *options: str, parallelism: int = 1) -> Timing:
        """Return the time to run trec_eval on each run of `campaign`, `parallelism` at a time."""
        key = (campaign.directory, parallelism, *options)
        if key not in self._trec_eval_timings:
            commands: list[Command] = [
                [self.trec_eval, *options, campaign.qrels, run] for run in campaign.runs
            ]
            self._trec_eval_timings[key] = self.time_commands(*commands, parallelism=parallelism)
        return self._trec_eval_timings[key]


@contextmanager
def open_empty_home() -> Iterator[dict[str, str]]:
    """Yield the environment variables of a temporary embedded site."""
    with TemporaryDirectory(prefix="poolhouse-benchmark-") as home:
        yield {"POOLHOUSE_HOME": home, "DATABASE_URL": "", "REDIS_URL": "", "POOLHOUSE_S3_URL": ""}


@contextmanager
def run_server(
    checkout: Checkout, command: str, variables: dict[str, str] | None = None
) -> Iterator[tuple[subprocess.Popen, int]]:
    """Run `serve` or `demo`, and yield its process and port once it has printed its URL."""
    arguments = "-m", "poolhouse", command, "--port", "0"
    options = {"variables": variables, "stdout": subprocess.PIPE, "text": True}
    with checkout.start_python(*arguments, **options) as process:
        try:
            if not (match := re.search(r"is at http://\S+:(\d+)/", process.stdout.readline())):
                raise SystemExit(f"{checkout.name}: {command} did not start.")
            yield process, int(match[1])
        finally:
            process.terminate()
            process.communicate()


def _run_setup_command(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)
