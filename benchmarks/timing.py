"""Measures the wall time, CPU time and peak memory of subprocesses and function calls."""

import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.checkouts import CURRENT_CHECKOUT, Checkout

type Command = Sequence[str | Path]


@dataclass(frozen=True)
class Timing:
    """`seconds` is wall time, and `cpu_seconds` is user plus system time of all threads."""

    seconds: float
    cpu_seconds: float
    megabytes: float = 0
    output: str = ""

    def __str__(self) -> str:
        memory = f", {self.megabytes:.0f} MB" if self.megabytes else ""
        return f"{format_seconds(self.seconds)} ({format_seconds(self.cpu_seconds)} CPU){memory}"


def format_seconds(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.5 else f"{seconds:.2f} s"


def get_fastest(timings: Iterable[Timing]) -> Timing:
    return min(timings, key=lambda timing: timing.seconds)


def time_call(function: Callable[[], object]) -> Timing:
    """Call `function` once in this process, and return its timing."""
    start, cpu_start = time.perf_counter(), time.process_time()
    function()
    return Timing(time.perf_counter() - start, time.process_time() - cpu_start)


def time_commands(
    *commands: Command,
    checkout: Checkout = CURRENT_CHECKOUT,
    variables: Mapping[str, str] | None = None,
    expected_status: int = 0,
    parallelism: int = 1,
) -> Timing:
    """Run each of `commands` once in `checkout`, `parallelism` at a time, and time them together.

    CPU time includes the children that a command waited for. `output` joins standard output and
    standard error in the order of `commands`.
    """
    environment = checkout.build_environment(variables)

    def run_command(command: Command) -> tuple[resource.struct_rusage, str]:
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=checkout.root, env=environment
            )
            _, wait_status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(wait_status)
            output.seek(0)
            if process.returncode != expected_status:
                raise SystemExit(f"{command[:4]} failed:\n{output.read()[-2000:]}")
            return usage, output.read()

    start = time.perf_counter()
    with ThreadPoolExecutor(parallelism) as executor:
        usages, outputs = zip(*executor.map(run_command, commands), strict=True)
    seconds = time.perf_counter() - start
    kilobytes = max(usage.ru_maxrss for usage in usages)
    # A child's ru_maxrss is at least this process's, so a lower peak is unknown.
    is_peak_known = kilobytes > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    cpu_seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return Timing(seconds, cpu_seconds, is_peak_known * kilobytes / 1024, "".join(outputs))


def get_process_tree_cpu_seconds(pid: int) -> float:
    """Return the CPU seconds of process `pid` and its live and reaped descendants, from /proc."""
    process = Path(f"/proc/{pid}")
    try:
        ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:15]
        children = " ".join(path.read_text() for path in process.glob("task/*/children")).split()
    except OSError:
        return 0
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(
        map(get_process_tree_cpu_seconds, map(int, children))
    )
