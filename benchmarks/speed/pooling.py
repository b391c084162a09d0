"""Times `poolhouse pool` on text files, including process startup."""

from collections.abc import Iterator

from benchmarks.speed.harness import Harness
from benchmarks.speed.report import Row, build_row
from benchmarks.timing import Timing

DEPTH = 100
TRECTOOLS_SCRIPT = f"""
import sys
from trectools import TrecPoolMaker, TrecRun
pool = TrecPoolMaker().make_pool([TrecRun(path) for path in sys.argv[1:]], "topX", topX={DEPTH})
print("size", pool.get_total_pool_size())
"""


def time_trectools(harness: Harness) -> Timing:
    """Time trectools reading and pooling the clef runs. The output ends with the pool size."""
    python = harness.get_peer_python("trectools")
    # The first start compiles its many imports.
    harness.time_commands([python, "-c", "import trectools"], repeats=1)
    return harness.time_commands(
        [python, "-c", TRECTOOLS_SCRIPT, *harness.get_campaign("clef").runs], repeats=1
    )


def require_same_size(size: int, peer_timing: Timing) -> None:
    peer_size = int(peer_timing.output.split()[-1])
    # trectools breaks ties at the pool depth differently.
    if abs(size - peer_size) > size / 100:
        raise SystemExit(f"The pool has {size:,} items, but trectools' has {peer_size:,}.")


def measure_rows(harness: Harness) -> Iterator[Row]:
    runs = harness.get_campaign("clef").runs
    timings = harness.time_poolhouse("pool", "--depth", str(DEPTH), *runs)
    peer_timing = time_trectools(harness)
    require_same_size(len(timings.current.output.splitlines()), peer_timing)
    yield build_row(
        f"pool, clef, depth {DEPTH}", timings, "trectools", peer_timing, peer_targets=(10, 15)
    )
