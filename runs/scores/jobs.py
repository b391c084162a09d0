"""The jobs that score a task's runs on a qrels version."""

import hashlib
import json
from itertools import chain
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaign.common.prepared_queries import insert_row, prepare_query
from campaign.documents.catalogs import Catalog, pin_catalog
from campaign.jobs import CommitCallback, JobContext, Queue, enqueue_job, register_job_handler
from campaign.models import Job, QrelsVersion, Split, Task, Track
from campaign.storage.files import delete_file, save_table
from runs.models import Release, Run, Score, ScoreSheet, Scoring
from runs.scores.estimates import build_pinned_settings
from runs.scores.qrels import build_task_qrels, load_task_qrels
from runs.track_types import get_scorer

# The batch size, so that several workers can score a large task in parallel.
RUNS_PER_JOB = 100
# Small row groups let a report read the judgments of a few topics only.
QRELS_GROUP_ROWS = 16_000


@prepare_query
def _select_scoring(task_id: int, fingerprint: str) -> QuerySet[Scoring]:
    return Scoring.objects.select_related("version").filter(task=task_id, fingerprint=fingerprint)


@prepare_query
def _select_unscored_run_ids(task_id: int, fingerprint: str) -> QuerySet[Any, int]:
    scores = Score.objects.filter(scoring__task=task_id, scoring__fingerprint=fingerprint)
    runs = Run.objects.active().filter(task=task_id).exclude(pk__in=scores.values("run"))
    return runs.values_list("pk", flat=True)


@prepare_query
def _select_incomplete_jobs(key_prefix: str) -> QuerySet[Job]:
    # Listing the states lets the database skip the done jobs by index.
    states = [state for state in Job.State.values if state != Job.State.DONE]
    return Job.objects.filter(state__in=states, key__startswith=key_prefix)


@prepare_query
def _select_task(pk: int, for_update: bool) -> QuerySet[Task]:
    tasks = Task.objects.filter(pk=pk).order_by()
    return tasks.select_for_update(no_key=True) if for_update else tasks.select_related("track")


@prepare_query
def _select_runs(run_ids: list[int]) -> QuerySet[Run]:
    return Run.objects.filter(pk__in=run_ids)


@prepare_query
def _select_ids_without_score(run_ids: list[int], scoring_id: int) -> QuerySet[Any, int]:
    scores = Score.objects.filter(scoring=scoring_id, run__in=run_ids)
    runs = Run.objects.filter(pk__in=run_ids).exclude(pk__in=scores.values("run"))
    return runs.values_list("pk", flat=True)


def _find_scoring(task_id: int, fingerprint: str) -> Scoring | None:
    return next(iter(_select_scoring(task_id, fingerprint)), None)


def build_scoring_settings(task: Task, version: QrelsVersion) -> dict[str, Any]:
    """Return every input of a score except the run: `version` and the settings of `task`."""
    pinned_settings = build_pinned_settings(task, version)
    collections = pinned_settings["collections"]
    catalog_index = pin_catalog(version, collections)
    if catalog_index is None:
        languages = task.document_languages
    else:
        languages = Catalog.from_dict(version.catalogs[catalog_index]).get_languages(collections)
    return {
        "version": version.pk,
        "measures": task.measures,
        "computed": get_scorer(task.track).get_computed_measure_names(task, languages),
        **pinned_settings,
        **get_scorer(task.track).get_scoring_settings(task),
        "languages": languages,
        "catalog": catalog_index,
    }


def compute_fingerprint(settings: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def get_current_scoring(
    task: Task, version: QrelsVersion, settings: dict | None = None
) -> Scoring | None:
    """Return the Scoring for `settings` (default: the current ones), or None if none exists yet."""
    fingerprint = compute_fingerprint(settings or build_scoring_settings(task, version))
    return _find_scoring(task.pk, fingerprint)


def request_scores(task: Task, version: QrelsVersion, settings: dict | None = None) -> list[Job]:
    """Enqueue jobs for the unscored runs, and return all scoring jobs that are not done."""
    settings = settings or build_scoring_settings(task, version)
    fingerprint = compute_fingerprint(settings)
    unscored_ids = _select_unscored_run_ids(task.pk, fingerprint)
    scoring = _find_scoring(task.pk, fingerprint)
    # A scoring with no judged topic never gets a score, so nothing is missing from it.
    if scoring and not (unscored_ids and scoring.topics):
        return []
    pending_jobs = _select_incomplete_jobs(f"score:{task.pk}:{fingerprint}:")
    queued_ids = set(chain.from_iterable(job.arguments["runs"] for job in pending_jobs))
    unscored_ids = [run for run in unscored_ids if run not in queued_ids]
    batches = [
        unscored_ids[start : start + RUNS_PER_JOB]
        for start in range(0, len(unscored_ids), RUNS_PER_JOB)
    ]
    for batch in batches or ([] if pending_jobs else [[]]):
        pending_jobs.append(
            enqueue_job(
                score_runs,
                {"task": task.pk, "settings": settings, "runs": batch},
                scope=task.track,
                title=_("Score %(task)s on %(version)s") % {"task": task, "version": version},
                link=task.get_absolute_url(),
                key=f"score:{task.pk}:{fingerprint}:{compute_fingerprint({'runs': batch})[:16]}",
            )
        )
    return pending_jobs


def rescore_task(task: Task) -> list[Job]:
    """Request scores for every leaderboard that takes new runs. Call it when a run is accepted."""
    versions = (QrelsVersion.objects.get_latest_frozen(task.track, split) for split in Split)
    jobs = [job for version in versions if version for job in request_scores(task, version)]
    releases = Release.objects.active().filter(task=task, split=Split.TEST)
    if task.stays_open and (release := releases.first()):
        jobs += request_scores(task, release.scoring.version, release.scoring.settings)
    return jobs


def rescore_track(track: Track) -> list[Job]:
    """Request scores for every task of `track`. Call it when a qrels version is frozen."""
    return [job for task in track.tasks.all() for job in rescore_task(task)]


def get_active_runs(task: Task) -> QuerySet[Run]:
    return Run.objects.filter(task=task).active()


@register_job_handler("runs.score", Queue.SCORING)
def score_runs(
    context: JobContext, task: int, settings: dict[str, Any], runs: list[int]
) -> CommitCallback:
    if (stored_task := next(iter(_select_task(task, False)), None)) is None:
        return lambda: None
    fingerprint = compute_fingerprint(settings)
    existing_scoring = _find_scoring(task, fingerprint)
    version = (
        existing_scoring.version
        if existing_scoring
        else QrelsVersion.objects.get(pk=settings["version"])
    )
    qrels = (
        load_task_qrels(str(existing_scoring.qrels))
        if existing_scoring
        else build_task_qrels(stored_task.track, version, settings)
    )
    qrels_file = (
        "" if existing_scoring else save_table("qrels", qrels, row_group_size=QRELS_GROUP_ROWS)
    )
    stored_runs = _select_runs(runs) if qrels.height else []
    sheet_file = ""
    if stored_runs:
        scorer = get_scorer(stored_task.track)
        scores = scorer.score_runs(version, settings, qrels, stored_runs, context.report_progress)
        sheet_file = save_table("scores", scores.per_topic)

    def commit() -> None:
        # The row lock serializes the commits of a task's jobs, so each sees the earlier ones' rows.
        _select_task(task, True)
        if (scoring := _find_scoring(task, fingerprint)) is None:
            scoring = Scoring.objects.create(
                task=stored_task,
                fingerprint=fingerprint,
                version=version,
                settings=settings,
                qrels=qrels_file,
                topics=qrels["topic"].n_unique(),
            )
        elif qrels_file:
            delete_file(qrels_file)
        if sheet_file:
            sheet = insert_row(ScoreSheet(scoring=scoring, file=sheet_file))
            Score.objects.bulk_create(
                Score(
                    scoring=scoring,
                    run_id=run,
                    sheet=sheet,
                    means=scores.means[str(run)],
                    judged=scores.judged_fractions[str(run)],
                )
                for run in _select_ids_without_score(runs, scoring.pk)
            )

    return commit
