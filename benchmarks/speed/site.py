"""Times the jobs that rescore and pool a site's stored runs."""

import json
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks.speed.harness import Campaign, Harness
from benchmarks.speed.pooling import DEPTH, require_same_size, time_trectools
from benchmarks.speed.report import Row, VersionTimings, build_row
from benchmarks.timing import Timing, get_fastest, time_call
lazy from assessments.judgments.imports import import_judgments
lazy from assessments.models import PoolItem
lazy from assessments.pools.build import build_pool
lazy from assessments.qrels.versions import request_qrels_freeze
lazy from benchmarks.answers import load_qa_campaign
lazy from benchmarks.sites import load_generated_campaign, open_scratch_site
lazy from campaign.jobs import run_pending_jobs
lazy from campaign.jobs.synchronous import run_jobs_to_completion
lazy from runs.leaderboards.queries import get_live_leaderboard
lazy from runs.models import Run, Score

# The same steps as `_measure_jobs`, with the baseline commit's own benchmark functions.
BASELINE_SCRIPT = """
import json, sys, time
from benchmarks.answers import load_answers
from benchmarks.sites import load_generated, scratch_site
from benchmarks.speed import site

def time_jobs():
    from campaign.jobs import run_pending
    start, cpu_start = time.perf_counter(), time.process_time()
    run_pending()
    return time.perf_counter() - start, time.process_time() - cpu_start

site._time_jobs, repeats = time_jobs, range(int(sys.argv[1]))
with scratch_site() as directory:
    task = load_generated("clef", directory)
    timings = [min(site._rescore(task, directory / "qrels.txt") for _ in repeats)]
    (directory / "qa").mkdir()
    qa_task = load_answers(directory / "qa")
    timings.append(min(site._rescore(qa_task, directory / "qa" / "judged.txt") for _ in repeats))
    print(json.dumps([*timings, site._pool(task.track)[0]]))
"""


def measure_rows(harness: Harness) -> Iterator[Row]:
    # Use a subprocess: a process can open only one site, and the memory of this one must stay low
    # for the other groups' measurements.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        timings, trec_eval_timing, pool_size = process.submit(_measure_jobs, harness).result()
    baseline_output = harness.checkouts[1].run_python("-c", BASELINE_SCRIPT, str(harness.repeats))
    rescoring, qa_rescoring, pooling = (
        VersionTimings(timing, Timing(*baseline_values))
        for timing, baseline_values in zip(timings, json.loads(baseline_output), strict=True)
    )
    yield build_row(
        "rescore stored clef, scores saved",
        rescoring,
        "trec_eval",
        trec_eval_timing,
        peer_targets=(8, 30),
        baseline_targets=(1,),
    )
    workload = "rescore 100 runs of 200 questions"
    yield build_row(workload, qa_rescoring, "clef", rescoring.current, peer_targets=(1,))
    require_same_size(pool_size, peer_timing := time_trectools(harness))
    workload = f"build and store a pool of {pool_size:,} items"
    yield build_row(workload, pooling, "trectools", peer_timing, peer_targets=(5,))


def _measure_jobs(harness: Harness) -> tuple[list[Timing], Timing, int]:
    """Return the timings of the three rows, trec_eval's timing, and the pool's size."""
    with open_scratch_site() as directory:
        task, files = load_generated_campaign("clef", directory), Campaign(directory)
        timing = get_fastest(_time_rescoring(task, files.qrels) for _ in range(harness.repeats))
        trec_eval_timing = harness.time_trec_eval(files, "-c")
        _require_same_scores(task, files.runs, trec_eval_timing.output)

        (directory / "qa").mkdir()
        qa_task = load_qa_campaign(directory / "qa")
        qa_qrels = directory / "qa" / "judged.txt"
        qa_timing = get_fastest(_time_rescoring(qa_task, qa_qrels) for _ in range(harness.repeats))

        pool_timing, pool_size = _time_pool_build(task.track)
    return [timing, qa_timing, pool_timing], trec_eval_timing, pool_size


def _time_rescoring(task: Any, qrels: Path) -> Timing:
    """Change the qrels, freeze them, and time the jobs that score every run and save that."""
    lines = qrels.read_text().splitlines(keepends=True)
    del lines[::100]
    qrels.write_text("".join(lines))
    import_judgments(task.track, qrels, name="campaign file", actor=None)
    run_jobs_to_completion([request_qrels_freeze(task.track, actor=None)])
    initial_count, timing = Score.objects.count(), time_call(run_pending_jobs)
    if Score.objects.count() - initial_count != Run.objects.filter(task=task).count():
        raise SystemExit("The timed jobs did not score every run.")
    return timing


def _require_same_scores(task: Any, runs: list[Path], trec_eval_output: str) -> None:
    actual = {row.name: f"{row.means['AP']:.4f}" for row in get_live_leaderboard(task, "test").rows}
    expected = [
        line.split()[2] for line in trec_eval_output.splitlines() if line.startswith("map ")
    ]
    if [actual[run.stem] for run in runs] != expected:
        raise SystemExit("The saved scores are not those that trec_eval prints.")


def _time_pool_build(track: Any) -> tuple[Timing, int]:
    build_pool(track, depth=DEPTH, actor=None)
    return time_call(run_pending_jobs), PoolItem.objects.in_split(track, "test").count()
