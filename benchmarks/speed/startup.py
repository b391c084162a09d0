"""Times `poolhouse demo` until it prints its URL, and until it has also served a leaderboard."""

import time
from collections.abc import Iterator

from benchmarks.checkouts import Checkout
from benchmarks.fault_injection.client import Client
from benchmarks.speed.harness import Harness, run_server
from benchmarks.speed.report import Row, VersionTimings, build_row
from benchmarks.timing import Timing, get_fastest, get_process_tree_cpu_seconds

LEADERBOARD_URL = "/c/demo/tasks/mono-en/"


def measure_rows(harness: Harness) -> Iterator[Row]:
    # The first start of each version compiles its bytecode.
    rounds = [list(map(_time_demo, harness.checkouts)) for _ in range(harness.repeats + 1)]
    for index, (workload, targets) in enumerate([("ready", (2,)), ("first leaderboard", ())]):
        fastest_timings = (
            get_fastest(timings[index] for timings in version_rounds)
            for version_rounds in zip(*rounds, strict=True)
        )
        yield build_row(
            f"demo: {workload}", VersionTimings(*fastest_timings), baseline_targets=targets
        )


def _time_demo(checkout: Checkout) -> tuple[Timing, Timing]:
    start = time.perf_counter()
    with run_server(checkout, "demo") as (process, port):

        def get_elapsed_time() -> Timing:
            return Timing(time.perf_counter() - start, get_process_tree_cpu_seconds(process.pid))

        ready_timing = get_elapsed_time()
        response = Client(port).send_request("GET", LEADERBOARD_URL)
        if b"bm25-td" not in response.body:
            raise SystemExit(f"{checkout.name}: {LEADERBOARD_URL} has no scores: {response.status}")
        return ready_timing, get_elapsed_time()
