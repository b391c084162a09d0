"""Imports as many passages as MS MARCO has, then checks, pools and judges a `marco` run on them.

Each step runs in a new process, so that it has its own peak memory and no warm cache.
"""

import random
import resource
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import polars as pl
from django.core.files import File

from benchmarks.generator import FIRST_TOPIC, SHAPES, format_document_ids, write_campaign
from benchmarks.sites import open_site_in
from benchmarks.timing import Timing, time_call
lazy from assessments.models import PoolItem
lazy from assessments.pools.build import build_pool
lazy from campaign.documents.imports import import_documents
lazy from campaign.documents.reader import fetch_documents
lazy from campaign.jobs import run_pending_jobs
lazy from campaign.models import Campaign, Collection, Task
lazy from campaign.topics.imports import import_topics
lazy from runs.models import Run
lazy from runs.submissions.upload import submit_run

MARCO_PASSAGE_COUNT = 8_841_823
WORDS_PER_PASSAGE = 56
DISTINCT_TEXT_COUNT = 20_011
PASSAGES_PER_WRITE = 200_000
POOL_DEPTH = 10
# The judging screen fetches this many documents at a time.
FETCHED_DOCUMENT_COUNT = 12
FETCH_REPEATS = 100

MAX_IMPORT_MEGABYTES = 1000
MAX_CHECK_SECONDS = 5
# For the median fetch: a sixth of the 150 ms that a whole API read may take.
MAX_FETCH_SECONDS = 0.025


def require(condition: bool, message: str) -> None:
    if not condition:
        raise SystemExit(message)


def report_timing(label: str, timing: Timing) -> Timing:
    """Print and return `timing` with this process's peak memory so far."""
    timing = replace(timing, megabytes=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    print(f"| {label} | {timing} |", flush=True)
    return timing


def write_inputs(directory: Path, passage_count: int) -> None:
    """Write the run, its topics and the passages. Each passage's text starts with its id."""
    shape = replace(SHAPES["marco"], collection_size=passage_count)
    write_campaign(shape, directory)
    topics = range(FIRST_TOPIC, FIRST_TOPIC + shape.topic_count)
    (directory / "topics.tsv").write_text("".join(f"{topic}\tTopic {topic}\n" for topic in topics))
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=2 + index % 7)) for index in range(50_000)]
    texts = pl.Series(
        " ".join(rng.choices(words, k=WORDS_PER_PASSAGE)) for _ in range(DISTINCT_TEXT_COUNT)
    )
    with (directory / "passages.tsv").open("wb") as file:
        for start in range(0, passage_count, PASSAGES_PER_WRITE):
            numbers = np.arange(start, min(start + PASSAGES_PER_WRITE, passage_count))
            ids = format_document_ids(numbers)
            passages = {"id": ids, "text": ids + " " + texts.gather(numbers % len(texts))}
            pl.DataFrame(passages).write_csv(file, separator="\t", include_header=False)


def import_passages(directory: Path, passage_count: int) -> bool:
    campaign = Campaign.objects.create(slug="marco", title="Passages")
    collection = campaign.collections.create(slug="passages", language="en")
    track = campaign.tracks.create(slug="adhoc", title="Ad hoc")
    task = track.tasks.create(campaign=campaign, slug="mono", topic_languages=["en"])
    task.collections.add(collection)
    import_topics(track, directory / "topics.tsv", language="en", actor=None)
    path = directory / "passages.tsv"
    timing = report_timing(
        f"Import {passage_count:,} passages ({path.stat().st_size / 1e6:,.0f} MB)",
        time_call(lambda: (import_documents(collection, path, actor=None), run_pending_jobs())),
    )
    require(Collection.objects.get().size == passage_count, "The import is incomplete.")
    return timing.megabytes <= MAX_IMPORT_MEGABYTES


def check_run(directory: Path, passage_count: int) -> bool:
    task = Task.objects.get()
    require(Collection.objects.get().size == passage_count, "The kept site has another size.")
    run_count = Run.objects.count()
    team = task.campaign.teams.create(name=f"Team {task.campaign.teams.count()}")
    details = {"name": team.name.replace(" ", ""), "topic_language": "en"}
    with next((directory / "runs").iterdir()).open("rb") as stream:
        upload = File(stream, "run.txt")
        options = {"details": details, "team": team, "actor": None, "exempt": True}
        report_timing(
            f"Store the upload ({upload.size / 1e6:.0f} MB)",
            time_call(lambda: submit_run(task=task, upload=upload, **options)),
        )
    timing = report_timing("Check and store the run", time_call(run_pending_jobs))
    require(Run.objects.count() == run_count + 1, "The run was not accepted.")
    return timing.seconds <= MAX_CHECK_SECONDS


def pool_run(directory: Path, passage_count: int) -> bool:
    track, run = Task.objects.get().track, Run.objects.latest("pk")
    PoolItem.objects.all().delete()
    options = {"depth": POOL_DEPTH, "runs": [run.pk], "actor": None}
    report_timing(
        f"Pool it to depth {POOL_DEPTH}",
        time_call(lambda: (build_pool(track, **options), run_pending_jobs())),
    )
    expected_count = POOL_DEPTH * SHAPES["marco"].topic_count
    require(PoolItem.objects.count() == expected_count, "The pool is incomplete.")
    return True


def fetch_pooled_documents(directory: Path, passage_count: int) -> bool:
    track, rng = Task.objects.get().track, random.Random(1)
    pooled_ids = list(PoolItem.objects.values_list("document", flat=True).distinct())

    def fetch_sample() -> None:
        ids = rng.sample(pooled_ids, FETCHED_DOCUMENT_COUNT)
        documents = fetch_documents(track, ids)
        first_words = [documents[key].text.split(maxsplit=1)[0] for key in ids]
        require(first_words == ids, f"Fetched {first_words}, expected {ids}.")

    label = f"Fetch {FETCHED_DOCUMENT_COUNT} documents"
    report_timing(f"{label}, first request", time_call(fetch_sample))
    timings = [time_call(fetch_sample) for _ in range(FETCH_REPEATS)]
    percentiles = [
        statistics.quantiles(values, n=20)
        for values in zip(*((entry.seconds, entry.cpu_seconds) for entry in timings), strict=True)
    ]
    median = report_timing(f"{label}, median", Timing(percentiles[0][9], percentiles[1][9]))
    report_timing(f"{label}, p95", Timing(percentiles[0][18], percentiles[1][18]))
    return median.seconds <= MAX_FETCH_SECONDS


def run_site_step(step: Callable[[Path, int], bool], directory: Path, passage_count: int) -> bool:
    open_site_in(directory / "site")
    return step(directory, passage_count)


def call_in_new_process[Result](function: Callable[..., Result], *args: object) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(function, *args).result()


@click.command()
@click.option("--passages", "passage_count", type=click.IntRange(1000), default=MARCO_PASSAGE_COUNT)
@click.option(
    "--keep",
    type=click.Path(path_type=Path, file_okay=False, resolve_path=True),
    help="Directory in which to build the site. If it has one, the import is skipped.",
)
def main(passage_count: int, keep: Path | None) -> None:
    """Print the time and peak memory of each step. Exit with 1 if a target is missed."""
    with TemporaryDirectory(prefix="poolhouse-benchmark-") as scratch_directory:
        directory = keep or Path(scratch_directory)
        steps = [check_run, pool_run, fetch_pooled_documents]
        if not (directory / "site").exists():
            call_in_new_process(write_inputs, directory, passage_count)
            steps.insert(0, import_passages)
        print("| Step | Time, peak memory |\n|---|---|", flush=True)
        missed_steps = [
            step.__name__
            for step in steps
            if not call_in_new_process(run_site_step, step, directory, passage_count)
        ]
    if missed_steps:
        raise SystemExit(f"Missed the target of {', '.join(missed_steps)}.")


if __name__ == "__main__":
    main()
