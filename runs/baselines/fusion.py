"""Fusion of a task's runs, and merging of runs on subsets of its collections."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.documents.id_mappings import get_id_mapping
from campaign.jobs import CommitCallback, JobContext, Queue, enqueue_job, register_job_handler
from campaign.models import Job, QrelsVersion, Split, Task, User
from campaign.storage.files import load_table
from campaign.topics.deletions import get_deletion_times
from cranfield.diagnostics import Report
from cranfield.fusion import FUSIONS, Fusion, fuse
from cranfield.logistic import Training
from cranfield.merging import MERGES, Merge, merge
from runs.baselines.system_runs import (
    GeneratedRun,
    convert_method_errors,
    get_job_task,
    store_generated_runs,
)
from runs.models import Run
from runs.scores.jobs import get_active_runs
from runs.scores.measures import load_rankings
from runs.submissions.run_names import MAX_BASE_NAME_LENGTH, strip_control_characters

# two-step searches again with the run's queries, which are known only for generated baselines.
RUN_MERGE_METHODS = [name for name in MERGES if name != "two-step"]
# A training topic is merged by a model fitted on the other folds, and a test topic by a model
# fitted on all training topics.
CROSS_VALIDATION_FOLDS = 5
MAX_INPUT_RUNS = 200


def get_fusable_runs(task: Task) -> QuerySet[Run]:
    return get_active_runs(task).select_related("team", "task")


def get_mergeable_runs(task: Task) -> QuerySet[Run]:
    """Return the active runs of the track's tasks on a proper subset of `task`'s collections."""
    collections = set(task.collections.all())
    tasks = task.track.tasks.prefetch_related("collections")
    subset_task_ids = [
        other_task.pk for other_task in tasks if set(other_task.collections.all()) < collections
    ]
    return Run.objects.active().filter(task__in=subset_task_ids).select_related("team", "task")


def get_training_qrels_version(task: Task) -> QrelsVersion:
    """Return the newest training qrels version, or raise ValidationError if there is none.

    A merge is never fitted to the judgments of test topics.
    """
    if version := QrelsVersion.objects.get_latest_frozen(task.track, Split.TRAINING):
        return version
    raise ValidationError(
        _("logistic learns from training topics. Freeze their qrels, or choose another method.")
    )


def build_training_data(
    task: Task, version: QrelsVersion, rankings: Sequence[pl.DataFrame]
) -> Training:
    judgments = load_table(version.file, ["topic", "document", "grade"])
    # Since the freeze, a topic may have moved to the test split, or its id may have been reused.
    topics = task.get_topics().filter(split=Split.TRAINING).values_list("identifier", flat=True)
    training_topics = set(topics) - get_deletion_times(version).keys()
    judgments = judgments.filter(pl.col("topic").is_in(list(training_topics)))
    return Training(rankings, judgments, task.relevance_level)


def _build_method_settings(
    task: Task, method: str, weights: Sequence[float], normalization: str
) -> Fusion | Merge:
    if method in FUSIONS:
        return Fusion(method, normalization, tuple(weights), depth=task.depth)
    if method not in RUN_MERGE_METHODS:
        raise ValidationError(
            {"method": _("Choose from %s.") % ", ".join([*FUSIONS, *RUN_MERGE_METHODS])}
        )
    if normalization:
        raise ValidationError({"normalization": _("A merging method has its own. Leave it out.")})
    if method == "biased-round-robin":
        if not weights or not all(float(weight).is_integer() and weight > 0 for weight in weights):
            reason = _("Give each run a whole weight from 1: the documents to take in its turn.")
            raise ValidationError(reason)
        return Merge(method, take=tuple(map(int, weights)), depth=task.depth)
    if method == "logistic":
        get_training_qrels_version(task)
    folds = CROSS_VALIDATION_FOLDS if method == "logistic" else 0
    return Merge(method, weights=tuple(weights), folds=folds, depth=task.depth)


def _get_input_runs(task: Task, method: str, ids: Sequence[int]) -> list[Run]:
    if not 2 <= len(set(ids)) == len(ids) <= MAX_INPUT_RUNS:
        raise ValidationError(_("Choose from 2 to %d runs, each once.") % MAX_INPUT_RUNS)
    if method == "text-image" and len(ids) != 2:
        raise ValidationError(_("text-image fuses two runs: the text run, then the visual run."))
    eligible_runs = get_fusable_runs(task) if method in FUSIONS else get_mergeable_runs(task)
    runs_by_id = eligible_runs.in_bulk(ids)
    if len(runs_by_id) < len(ids):
        raise ValidationError(
            _(
                "A chosen run is withdrawn, replaced or of another task. Fusion takes this task's "
                "runs, and merging those of tasks on some of its collections."
            )
        )
    return [runs_by_id[pk] for pk in ids]


@convert_method_errors()
@transaction.atomic
def request_fusion(
    task: Task,
    *,
    runs: Sequence[int],
    method: str,
    weights: Sequence[float] = (),
    normalization: str = "",
    name: str = "",
    actor: User | None,
) -> Job:
    """Enqueue the job that fuses or merges `runs` (ids, in order), depending on `method`."""
    _build_method_settings(task, method, weights, normalization)
    _get_input_runs(task, method, runs)
    if weights and len(weights) != len(runs):
        reason = _(
            "Give each chosen run a weight, or none of them (runs: %(runs)d, weights: %(weights)d)."
        )
        raise ValidationError(reason % {"runs": len(runs), "weights": len(weights)})
    options = {"method": method, "weights": list(weights), "normalization": normalization}
    record_event(task.campaign, actor, "fusion.requested", task, runs=list(runs), **options)
    return enqueue_job(
        generate_fused_run,
        {
            "task": task.pk,
            "runs": list(runs),
            "name": strip_control_characters(name[:MAX_BASE_NAME_LENGTH]),
            **options,
        },
        scope=task.track,
        title=_("Combine runs for %(task)s by %(method)s") % {"task": task, "method": method},
        actor=actor,
        link=reverse("baselines", args=task.url_args),
    )


@register_job_handler("runs.fuse", Queue.BULK)
@convert_method_errors()
def generate_fused_run(
    context: JobContext, task: int, runs: list[int], name: str, **options: Any
) -> CommitCallback:
    target_task = get_job_task(task)
    method = _build_method_settings(target_task, **options)
    input_runs = _get_input_runs(target_task, method.method, runs)
    is_task_topic = pl.col("topic").is_in(
        list(target_task.get_topics().values_list("identifier", flat=True))
    )
    mapping = get_id_mapping(target_task.track)
    originals: list[pl.DataFrame] = []
    for ranking in load_rankings(input_runs):
        originals.append(ranking.filter(is_task_topic))
        context.report_progress(len(originals), len(input_runs))
    rankings = list(map(mapping.map_ranking, originals))
    settings: dict[str, Any]
    if isinstance(method, Fusion):
        ranking, settings = fuse(rankings, method), {"fusion": method.to_dict()}
    else:
        settings, training = {"merge": method.to_dict()}, None
        if method.method == "logistic":
            version = get_training_qrels_version(target_task)
            settings["trained_on"], training = (
                str(version),
                build_training_data(target_task, version, rankings),
            )
        ranking = merge(rankings, method, training=training)
    input_records = [
        {"id": run.pk, "name": run.name, "team": run.team.name, "task": run.task.slug}
        for run in input_runs
    ]
    generated_run = GeneratedRun(
        # Like an uploaded run, it is stored with retrieved ids and mapped when it is read.
        mapping.restore_retrieved_ids(ranking, originals),
        _build_run_details(target_task, input_runs, method.method, name),
        settings,
        input_records,
    )
    commit = store_generated_runs(context, target_task, [generated_run], Report(str(target_task)))

    def commit_and_link() -> dict[str, Any] | None:
        result = commit() or {}
        link = reverse("run-parts", args=[*target_task.url_args, *result["runs"]])
        Job.objects.filter(pk=context.job.pk).update(link=link)
        return result

    return commit_and_link


def _build_run_details(task: Task, input_runs: list[Run], method: str, name: str) -> dict[str, Any]:
    """Return the fused run's fields. Teams see them, so they must not name an input run."""
    topic_languages = [run.topic_language for run in input_runs]
    fields, modalities = (
        [run.topic_fields for run in input_runs],
        {run.modality for run in input_runs},
    )
    is_manual = any(run.construction == Run.Construction.MANUAL for run in input_runs)
    description = _("The organizers combined %(count)d runs by %(method)s.")
    description %= {"count": len(input_runs), "method": method}
    language = next((code for code in topic_languages if code in task.topic_languages), None)
    if set(topic_languages) != {language}:
        description += " " + _("Some started from topics in another language.")
    return {
        "origin": Run.Origin.FUSED,
        "name": name or f"{method}-of-{len(input_runs)}",
        "description": description,
        "topic_language": language or task.topic_languages[0],
        "topic_fields": max(fields, key=len) if all(fields) else "",
        "construction": Run.Construction.MANUAL if is_manual else Run.Construction.AUTOMATIC,
        "modality": modalities.pop() if len(modalities) == 1 else Run.Modality.MIXED,
        "is_late": any(run.is_late for run in input_runs),
    }
