"""Rescoring with one worker and with two: `python -m benchmarks.drills.two_workers`."""

import os
import time
from functools import partial
from itertools import cycle, islice

import click

from benchmarks.fault_injection.environment import start_deployment
lazy from assessments.qrels.versions import request_qrels_freeze
lazy from benchmarks.fault_injection.fixtures import create_campaign_fixture
lazy from benchmarks.fault_injection.invariants import wait_for_jobs
lazy from campaign.models import QrelsVersion
lazy from runs.models import Run, Score


@click.command(context_settings={"show_default": True})
@click.option("--runs", default=1000, help="Twenty `clef` runs, duplicated up to this count.")
@click.option("--repeats", default=3)
@click.option("--local-files", is_flag=True, help="Use a shared directory, not S3.")
def main(runs: int, repeats: int, local_files: bool) -> None:
    """Pin each worker to one core to simulate separate machines, and time the rescoring."""
    with start_deployment("production", not local_files) as site:
        fixture = create_campaign_fixture(site.directory, runs=20, teams=0, assessors=0, depth=1)
        for number, run in enumerate(islice(cycle(Run.objects.all()), runs - 20)):
            run.pk, run.submission, run.name = None, None, f"again{number}"
            run.save(force_insert=True)
        best_times = []
        for core in sorted(os.sched_getaffinity(0))[:2]:
            pin_to_core = partial(os.sched_setaffinity, 0, [core])
            site.add_worker("--queue", "scoring", "--processes", "1", preexec_fn=pin_to_core)
            # Discard the first measurement, which includes worker startup and a cold file cache.
            best_times.append(
                min([time_rescoring(fixture.track, runs) for _ in range(repeats + 1)][1:])
            )
            click.echo(f"{runs:,} runs, {len(best_times)} worker(s): {best_times[-1]:.1f} s")
        click.echo(f"Two are {best_times[0] / best_times[-1]:.2f} times as fast as one.")


def time_rescoring(track, run_count: int) -> float:
    """Return the seconds from freezing a qrels version until its last score is saved."""
    job = request_qrels_freeze(track, keep_unfinished=True, actor=None)
    wait_for_jobs(600)
    finished_at = time.time()
    job.refresh_from_db()
    scores = Score.objects.filter(
        scoring__version=QrelsVersion.objects.get_latest_frozen(track, "test")
    )
    assert job.state == "done" and scores.count() == run_count, (job.error, scores.count())
    return finished_at - job.finished_at.timestamp()


if __name__ == "__main__":
    main()
