"""The job that scores a task's runs under two judgment sources or qrels versions.

It creates no qrels version, Scoring or Score, so no leaderboard or release can read its scores.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import batched
from typing import Any, TypedDict

import polars as pl
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from assessments.judgments.snapshot import load_snapshot
from assessments.models import JudgmentImport
from assessments.qrels.aggregation import (
    QrelsSources,
    aggregate_grades,
    find_unfinished_topics,
    get_model_assessor_names,
    is_judged_adaptively,
)
from assessments.qrels.details import add_strata, add_subtopics
from assessments.track_types import get_judging_scheme
from campaign.documents.catalogs import build_catalog
from campaign.jobs import CommitCallback, JobContext, Queue, register_job_handler
from campaign.models import QrelsVersion, Task
from campaign.storage.files import discard_file, save_table
from campaign.topics.deletions import get_deletion_times
from campaign.track_types import can_rank_runs
from runs.leaderboards.rows import get_natural_sort_key
from runs.scores.jobs import RUNS_PER_JOB, build_scoring_settings, get_active_runs
from runs.scores.qrels import build_task_qrels, get_scoring_catalog
from runs.track_types import get_scorer


class SideSpec(TypedDict):
    """One side of a comparison, as a job argument. With neither id, it is the assessors."""

    # "source:NAME" or "version:NUMBER".
    key: str
    name: str
    # `name`, marked if the side is model-labelled.
    label: str
    version_id: int | None
    import_id: int | None


@dataclass(frozen=True)
class SideQrels:
    """The arguments of `Scorer.score_runs` for one side. A source's `version` is unsaved."""

    version: QrelsVersion
    settings: dict[str, Any]
    qrels: pl.DataFrame


@register_job_handler("assessments.compare_qrels", Queue.BULK)
def score_under_two_qrels(
    context: JobContext, task_id: int, split: str, sides: list[SideSpec], keep_unfinished: bool
) -> CommitCallback:
    task = Task.objects.filter(pk=task_id).first()
    if task is None:
        raise ValidationError(_("The task has been deleted."))
    first, second = (_load_side(task, split, spec, keep_unfinished) for spec in sides)
    topics = _find_shared_topics(first, second)
    if not topics:
        message = _(
            "%(first)s and %(second)s have no judged topic of this task in common. Unfinished "
            "topics are left out, unless you keep them."
        )
        raise ValidationError(message % {"first": sides[0]["label"], "second": sides[1]["label"]})
    measures = task.track.type.parse_measures(task.measures)
    measure_names = [measure.name for measure in measures if can_rank_runs(measure)]
    scorer, runs = get_scorer(task.track), list(get_active_runs(task))
    side_results = []
    for side_index, side in enumerate((first, second)):
        qrels = side.qrels.filter(pl.col("topic").is_in(topics))
        scores_by_run: dict[Any, Any] = {}
        for batch_index, batch in enumerate(batched(runs, RUNS_PER_JOB, strict=False)):
            scored_count = side_index * len(runs) + batch_index * RUNS_PER_JOB
            context.report_progress(scored_count, 2 * len(runs))
            scores = scorer.score_runs(
                side.version, side.settings, qrels, list(batch), lambda *_progress: None
            )
            scores_by_run |= {
                run_id: {name: means[name] for name in measure_names}
                | {"judged": scores.judged_fractions[run_id]}
                for run_id, means in scores.means.items()
                if means[scorer.size_measure]
            }
        side_results.append(
            {
                "model_sources": side.version.model_sources,
                "is_adaptive": side.version.is_adaptive,
                "topic_count": side.qrels["topic"].n_unique(),
                "judgment_count": qrels.height,
                "scores": scores_by_run,
            }
        )
    return lambda: {
        "summary": _("The comparison is ready."),
        "measures": measure_names,
        "topics": topics,
        "run_ids": [run.pk for run in runs],
        "sides": side_results,
    }


def _find_shared_topics(first: SideQrels, second: SideQrels) -> list[str]:
    """Return the topics of both, except ids whose topic was deleted between the two versions."""
    first_times, second_times = (get_deletion_times(side.version) for side in (first, second))
    topics = set(first.qrels["topic"].unique()) & set(second.qrels["topic"].unique())
    return sorted(
        (topic for topic in topics if first_times.get(topic) == second_times.get(topic)),
        key=get_natural_sort_key,
    )


def _load_side(task: Task, split: str, spec: SideSpec, keep_unfinished: bool) -> SideQrels:
    if spec["version_id"]:
        return _select_task_qrels(task, QrelsVersion.objects.get(pk=spec["version_id"]))
    imports = [JudgmentImport.objects.get(pk=spec["import_id"])] if spec["import_id"] else []
    sources = QrelsSources(has_assessors=not imports, imports=imports)
    with _open_unsaved_version(task, split, sources, keep_unfinished) as version:
        # Raises ValidationError for ambiguous collections, which an unsaved version cannot pin.
        collection_ids = list(task.collections.values_list("pk", flat=True))
        get_scoring_catalog(version, {"collections": collection_ids})
        return _select_task_qrels(task, version)


def _select_task_qrels(task: Task, version: QrelsVersion) -> SideQrels:
    settings = build_scoring_settings(task, version)
    return SideQrels(version, settings, build_task_qrels(task.track, version, settings))


@contextmanager
def _open_unsaved_version(
    task: Task, split: str, sources: QrelsSources, keep_unfinished: bool
) -> Iterator[QrelsVersion]:
    """Yield a version of the topics that `sources` have judged. Its file is deleted on exit."""
    track, created_at = task.track, timezone.now()
    snapshot = load_snapshot(track, split)
    qrels = aggregate_grades(snapshot, sources, QrelsVersion.Rule.PRIMARY)
    model_names = get_model_assessor_names(snapshot) if sources.has_assessors else []
    version = QrelsVersion(
        **get_judging_scheme(track).compute_version_data(track, split, qrels).fields,
        track=track,
        split=split,
        created_at=created_at,
        top_grade=max([0, *dict(track.grade_scale), *qrels["grade"].unique()]),
        sources=[
            {"name": name, "kind": kind, "models": model_names}
            for name, kind in sources.kinds_by_name.items()
        ],
        topic_identifiers=qrels.filter(pl.col("grade") >= 0)["topic"].unique().to_list(),
        left_out={} if keep_unfinished else find_unfinished_topics(snapshot, sources),
        is_adaptive=is_judged_adaptively(snapshot, sources),
        catalogs=[asdict(build_catalog(track.get_collections()))],
        file=save_table(
            "qrels",
            add_strata(
                add_subtopics(qrels, snapshot, sources, QrelsVersion.Rule.PRIMARY),
                snapshot,
                sources,
            )[0],
        ),
    )
    try:
        yield version
    finally:
        discard_file(version.file)
