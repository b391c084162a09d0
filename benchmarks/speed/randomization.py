"""Times the randomization test on all pairs of clef runs, against ranx on 99 pairs."""

import json
from collections.abc import Iterator

lazy import numpy as np

import cranfield
from benchmarks.speed.harness import Harness
from benchmarks.speed.report import Ratio, Row, compare_wall_time
from benchmarks.timing import Timing
lazy from cranfield.evaluation import score_rankings
lazy from cranfield.measures import parse_measures
lazy from cranfield.significance import compare

TRIAL_COUNT = 10_000
# The first ranx call compiles the test and is not timed.
RANX_SCRIPT = f"""
import json, sys, time
import numpy as np
from ranx.statistical_tests import fisher_randomization_test as test
first, *others = np.load(sys.argv[1])
test(first, others[0], {TRIAL_COUNT})
times = []
for _ in range(int(sys.argv[2])):
    start, cpu_start = time.perf_counter(), time.process_time()
    p = [float(test(first, other, {TRIAL_COUNT})[0]) for other in others]
    times.append((time.perf_counter() - start, time.process_time() - cpu_start))
print(json.dumps([*min(times), p]))
"""


def measure_rows(harness: Harness) -> Iterator[Row]:
    clef, scores_path = harness.get_campaign("clef"), harness.directory / "clef-ap.npy"
    rankings = ((run.name, cranfield.read_run(run).lists) for run in clef.runs)
    judgments = cranfield.read_qrels(clef.qrels).judgments
    values = score_rankings(judgments, rankings, parse_measures(["AP"])).values["AP"]
    np.save(scores_path, values)
    peer_timing = harness.time_commands(
        [harness.get_peer_python("ranx"), "-c", RANX_SCRIPT, scores_path, str(harness.repeats)],
        repeats=1,
    )
    seconds, cpu_seconds, peer_p_values = json.loads(peer_timing.output.splitlines()[-1])

    def run_test() -> np.ndarray:
        return compare(values, "randomization", correction="none", trials=TRIAL_COUNT).p

    p_values = run_test()
    # The two draw different trials. This is over four standard errors of their difference.
    if (difference := np.abs(p_values[: len(peer_p_values)] - peer_p_values).max()) > 0.03:
        raise SystemExit(f"A p-value differs from ranx's by {difference:.3f}.")
    peer_text = f"ranx {Timing(seconds, cpu_seconds)} for {len(peer_p_values)} pairs"

    def compare_per_pair(timing: Timing, *targets: float) -> Ratio:
        ratio = seconds / len(peer_p_values) / (timing.seconds / len(p_values))
        return Ratio(ratio, *targets, unit="as fast per pair")

    timing = harness.time_call(run_test)
    yield Row(
        f"randomization test, {len(p_values):,} pairs, {TRIAL_COUNT:,} trials",
        timing,
        reference_text=peer_text,
        reference_ratio=compare_per_pair(timing, 40, 100),
    )
    options = "--test", "randomization", "--format", "tsv"
    timings = harness.time_poolhouse("compare", *options, clef.qrels, *clef.runs)
    yield Row(
        "compare, clef from text",
        *timings,
        compare_wall_time(*timings),
        peer_text,
        compare_per_pair(timings.current),
    )
