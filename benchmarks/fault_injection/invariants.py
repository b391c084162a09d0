"""Invariants of a site with no unfinished jobs. Scores and pools are recomputed independently."""

import hashlib
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pytrec_eval
from django.core.files.storage import default_storage
from django.db import Error, connection

from assessments.models import Judgment, PoolBuild, PoolItem
from benchmarks.fault_injection.fixtures import CampaignFixture
from benchmarks.fault_injection.load_generator import LoadResults
from campaign.models import Job, QrelsVersion
from campaign.storage.files import get_referenced_files, load_table, open_file
from runs.models import Run, Score, Submission

# trec_eval ranks in single precision, which creates a few ties that Poolhouse does not have.
TOLERANCE = 1e-6


def wait_for_jobs(timeout_seconds: float = 120) -> None:
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        try:
            if not Job.objects.unfinished().exists():
                return
        except Error:
            connection.close()
        time.sleep(0.1)


def find_violations(fixture: CampaignFixture, results: LoadResults) -> list[str]:
    violations = [
        *results.errors,
        *_find_lost_data(results),
        *_find_wrong_scores(fixture, results),
        *_find_wrong_pool(fixture),
    ]
    violations += [
        f"job {job} is {job.state}: {job.error}" for job in Job.objects.exclude(state="done")
    ]
    violations += [
        f"{name} is missing" for name in get_referenced_files() if not default_storage.exists(name)
    ]
    return violations + [
        f"{count} responses had status 500" for count in [results.statuses[500]] if count
    ]


def _find_lost_data(results: LoadResults) -> Iterator[str]:
    submissions = Submission.objects.select_related("run").in_bulk()
    for pk, file in results.uploads.items():
        if pk not in submissions or not hasattr(submissions[pk], "run"):
            yield f"upload {pk} was acknowledged, and has no run"
            continue
        with open_file(submissions[pk].upload) as stored_file:
            if stored_file.read() != file.read_bytes():
                yield f"upload {pk} differs from what was sent"
    yield from (
        f"upload {pk} is {submission.state}"
        for pk, submission in submissions.items()
        if submission.state != "accepted"
    )
    stored_grades = {
        str(key): grade for key, grade in Judgment.objects.graded().values_list("key", "grade")
    }
    if lost := results.judgments.items() - stored_grades.items():
        yield f"{len(lost)} acknowledged judgments are lost"


def _find_wrong_scores(fixture: CampaignFixture, results: LoadResults) -> Iterator[str]:
    files = _get_files_by_run(fixture)
    latest_version = QrelsVersion.objects.get_latest_frozen(fixture.track, "test")
    scores = list(Score.objects.select_related("scoring__version", "sheet"))
    if unscored := set(files) - {
        score.run_id for score in scores if score.scoring.version == latest_version
    }:
        yield f"{len(unscored)} runs have no score on the newest qrels"
    load_run_column = cache(lambda file: load_table(file, ["run"])["run"].to_list())
    for score in scores:
        expected = _compute_map(files[score.run_id], score.scoring.version.number)
        topic_count = load_run_column(score.sheet.file.name).count(str(score.run_id))
        if abs(score.means["AP"] - expected) > TOLERANCE or topic_count != score.scoring.topics:
            actual = score.means["AP"]
            yield f"run {score.run_id}: AP {actual} on {topic_count} topics, not {expected}"
    files_by_name = {file.name: file for file in fixture.files}
    for table in results.tables:
        if table["is_complete"] and len(table["rows"]) != len(files_by_name):
            yield f"a table of {len(table['rows'])} runs was called complete"
        for row in table["rows"]:
            if (
                abs(
                    row["scores"]["AP"]
                    - _compute_map(files_by_name[row["run"]], table["qrels_version"])
                )
                > TOLERANCE
            ):
                yield f"a table on version {table['qrels_version']} has a wrong score"


def _find_wrong_pool(fixture: CampaignFixture) -> Iterator[str]:
    files = _get_files_by_run(fixture)
    builds = PoolBuild.objects.all()
    pooled = {(files[run], build.strategy["depth"]) for build in builds for run in build.runs}
    expected = {
        (topic, document)
        for file, depth in pooled
        for topic, documents in _rank_documents(file).items()
        for document in documents[:depth]
    }
    items = list(PoolItem.objects.values_list("topic__identifier", "document"))
    if sorted(items) != sorted(expected):
        yield f"the pool has {len(items)} items, and should have {len(expected)}"
    for result_count, handler in [
        (builds.count(), "pool"),
        (QrelsVersion.objects.count(), "freeze"),
    ]:
        if result_count != (
            job_count := Job.objects.filter(handler=f"assessments.{handler}").count()
        ):
            yield f"{job_count} {handler} jobs left {result_count} results"


def _get_files_by_run(fixture: CampaignFixture) -> dict[int, Path]:
    by_digest = {_compute_sha256(file): file for file in fixture.files}
    return {
        pk: by_digest[digest] for pk, digest in Run.objects.values_list("pk", "submission__sha256")
    }


@cache
def _compute_sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@cache
def _parse_run(file: Path) -> dict[str, dict[str, float]]:
    with file.open() as lines:
        return pytrec_eval.parse_run(lines)


@cache
def _rank_documents(file: Path) -> dict[str, list[str]]:
    """Return each topic's documents in trec_eval's order: score, then id, both descending."""
    return {
        topic: sorted(scores, key=lambda document: (scores[document], document), reverse=True)
        for topic, scores in _parse_run(file).items()
    }


@cache
def _build_evaluator(version: int) -> pytrec_eval.RelevanceEvaluator:
    qrels: dict[str, dict[str, int]] = {}
    table = load_table(QrelsVersion.objects.get(number=version).file)
    for topic, document, grade in table.select("topic", "document", "grade").iter_rows():
        qrels.setdefault(topic, {})[document] = grade
    return pytrec_eval.RelevanceEvaluator(qrels, {"map"})


@cache
def _compute_map(file: Path, version: int) -> float:
    per_topic = [
        measures["map"]
        for measures in _build_evaluator(version).evaluate(_parse_run(file)).values()
    ]
    return sum(per_topic) / len(per_topic)
