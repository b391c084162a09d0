"""Freezing judgments into a qrels version, on which runs are scored."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from assessments.judgments.snapshot import load_snapshot, sort_by_topic_order
from assessments.models import AdaptivePlan, Judgment, JudgmentImport
from assessments.models.judgment_imports import ASSESSORS
from assessments.pools.build import build_split_url, get_pooled_run_depths
from assessments.qrels.aggregation import (
    QrelsSources,
    aggregate_grades,
    count_outdated_grades,
    find_unfinished_topics,
    get_model_assessor_names,
    is_judged_adaptively,
    select_human_grades,
    select_sources,
)
from assessments.qrels.details import add_strata, add_subtopics, describe_missing_subtopics
from assessments.qrels.estimates import compute_pinned_estimates, save_pinned_estimates
from assessments.track_types import get_judging_scheme
from campaign.audit.log import record_event
from campaign.common import locks
from campaign.documents.catalogs import build_catalog, build_locked_catalog
from campaign.jobs import CommitCallback, JobContext, Queue, enqueue_job, register_job_handler
from campaign.models import Job, QrelsVersion, Split, Track, User
from campaign.storage.files import save_table
from runs.models import PinnedEstimates
from runs.scores.jobs import rescore_track
from runs.submissions import deadlines


@transaction.atomic
def request_qrels_freeze(
    track: Track,
    *,
    split: str = Split.TEST,
    rule: str = QrelsVersion.Rule.PRIMARY,
    sources: Sequence[str] | None = None,
    keep_unfinished: bool = False,
    left_out: dict[str, list[str]] | None = None,
    provisional: bool = False,
    note: str = "",
    actor: User | None,
) -> Job:
    """Enqueue the job that creates a qrels version and rescores the track's runs.

    `sources` holds import names and "assessors". A provisional version cannot be released.
    `left_out` maps topics that were left unfinished elsewhere to their document languages. Raises
    ValidationError if an option is invalid or the sources have no judgments.
    """
    fields: dict[str, Any] = {"split": split, "rule": rule, "note": note}
    excluded_fields = [
        field.name for field in QrelsVersion._meta.fields if field.name not in fields
    ]
    QrelsVersion(**fields).clean_fields(exclude=excluded_fields)
    if rule not in dict(QrelsVersion.get_rule_choices(track)):
        reason = _("Verdicts have no order, so none is highest or lowest. Choose another rule.")
        raise ValidationError({"rule": reason})
    selected_sources = select_sources(track, split, sources)
    judgments = Judgment.objects.graded().filter(item__topic__track=track, item__topic__split=split)
    if not (selected_sources.imports or (selected_sources.has_assessors and judgments.exists())):
        raise _build_no_judgments_error()
    return enqueue_job(
        build_qrels_version,
        {
            "fields": fields | {"is_provisional": provisional},
            "has_assessors": selected_sources.has_assessors,
            # Primary keys, because a model import could reuse a name before the job runs.
            "imports": [source.pk for source in selected_sources.imports],
            "keep_unfinished": keep_unfinished,
            "left_out": left_out or {},
        },
        scope=track,
        title=_("Freeze the qrels of %(track)s") % {"track": track},
        actor=actor,
        link=build_split_url("qrels", track, split),
    )


def _build_no_judgments_error() -> ValidationError:
    return ValidationError(
        _(
            "These sources have no judgments, so there is nothing to freeze. Judge the pool, "
            "import judgments, or choose another source."
        )
    )


@register_job_handler("assessments.freeze", Queue.SCORING)
def build_qrels_version(
    context: JobContext,
    fields: dict[str, Any],
    has_assessors: bool,
    imports: list[int],
    keep_unfinished: bool,
    left_out: dict[str, list[str]],
) -> CommitCallback:
    track = Track.objects.get(pk=context.job.track_id or 0)
    sources = QrelsSources(has_assessors, list(JudgmentImport.objects.filter(pk__in=imports)))
    topic_ids = list(track.topics.values_list("pk", flat=True))
    # Read before the snapshot, so a concurrent pool build cannot mark an unjudged run as pooled.
    pooled_run_depths = get_pooled_run_depths(track, fields["split"])
    scheme = get_judging_scheme(track)
    pool_inputs = scheme.get_pool_inputs(track, fields["split"])
    snapshot = load_snapshot(track, fields["split"])
    qrels = aggregate_grades(snapshot, sources, fields["rule"])
    if not (qrels["grade"] >= 0).any():
        raise _build_no_judgments_error()
    counts_by_source = dict(qrels["source"].value_counts().iter_rows())
    # A single import keeps its file's row order. Otherwise sort by topic and document.
    if ASSESSORS in counts_by_source or len(counts_by_source) > 1:
        qrels = sort_by_topic_order(qrels.sort("document"), snapshot.topics)
    unfinished_topics = find_unfinished_topics(snapshot, sources)
    type_data = scheme.compute_version_data(track, fields["split"], qrels)
    # Otherwise `type_data` could need items that `snapshot` lacks, in a topic that seems finished.
    if scheme.get_pool_inputs(track, fields["split"]) != pool_inputs:
        raise ValidationError(_("The pool changed while the version was frozen. Freeze again."))
    model_names = get_model_assessor_names(snapshot)
    detailed_qrels = add_subtopics(qrels, snapshot, sources, fields["rule"])
    detailed_qrels, notes = add_strata(detailed_qrels, snapshot, sources)
    version = QrelsVersion(
        **fields,
        **type_data.fields,
        **track.get_id_mapping_fields(),
        track=track,
        file=save_table("qrels", detailed_qrels),
        judgments=qrels.height,
        topics=qrels["topic"].n_unique(),
        top_grade=max([*dict(track.grade_scale), qrels.select(pl.max("grade")).item()]),
        sources=[
            {"name": name, "kind": kind, "judgments": counts_by_source.get(name, 0)}
            | ({"models": model_names} if model_names and kind == ASSESSORS else {})
            for name, kind in sources.kinds_by_name.items()
        ],
        topic_identifiers=snapshot.topics,
        pooled_runs=pooled_run_depths,
        left_out=left_out | ({} if keep_unfinished else unfinished_topics),
        kept_unfinished=unfinished_topics if keep_unfinished else {},
        outdated_grades=count_outdated_grades(snapshot, sources),
        created_by=context.job.actor,
    )
    estimates = []
    plan = AdaptivePlan.objects.in_split(track, version.split).first()
    # A completed plan's pool is an ordinary one, and needs estimates only for unfinished topics.
    if plan and (is_judged_adaptively(snapshot, sources) or version.kept_unfinished):
        human_grades = select_human_grades(qrels, snapshot, sources)
        estimates = compute_pinned_estimates(plan, version, human_grades)
    version.is_adaptive = bool(estimates)
    unlocated_count = _count_unlocated_documents(track, qrels)
    notes += describe_missing_subtopics(detailed_qrels) + type_data.notes
    return lambda: _save_version(version, estimates, notes, unlocated_count, topic_ids)


def _count_unlocated_documents(track: Track, qrels: pl.DataFrame) -> int:
    catalog = build_catalog(track.get_collections())
    if catalog.default_collection or not catalog.collections:
        return 0
    names = qrels.filter(get_judging_scheme(track).is_collection_item)["document"]
    return catalog.locate_items(names)["collection"].null_count()


def _save_version(
    version: QrelsVersion,
    estimates: list[PinnedEstimates],
    notes: list[str],
    unlocated_count: int,
    topic_ids: list[int],
) -> dict[str, Any]:
    locks.lock_row(track := version.track)
    if track.topics.filter(pk__in=topic_ids).count() < len(topic_ids):
        raise ValidationError(_("A topic was deleted while the version was frozen. Freeze again."))
    if Track.objects.get(pk=track.pk).id_mapping_key != version.id_mapping_key:
        raise ValidationError(_("The id mapping changed during the freeze. Freeze again."))
    # A run that is being accepted cannot see this version, so rescoring waits for its commit.
    for task in track.tasks.order_by("pk"):
        deadlines.lock_task(task)
    version.number = track.qrels_versions.aggregate(last=Max("number", default=0))["last"] + 1
    version.catalogs = [asdict(build_locked_catalog(track))]
    version.save()
    save_pinned_estimates(version, estimates)
    record_event(
        track.campaign,
        version.created_by,
        "qrels.frozen",
        f"{track}: {version}",
        rule=version.rule,
        sources=[source["name"] for source in version.sources],
        judgments=version.judgments,
        left_out=list(version.left_out),
        is_adaptive=version.is_adaptive,
    )
    rescore_track(track)
    summary = _("Version %(number)d is frozen. Judgments: %(judgments)s. Topics: %(topics)s.") % {
        "number": version.number,
        "judgments": f"{version.judgments:,}",
        "topics": f"{version.topics:,}",
    }
    if estimates:
        summary += " " + _("Tasks with pinned estimates: %d.") % len(estimates)
    if version.left_out:
        summary += " " + _("Unfinished topics left out: %d.") % len(version.left_out)
    if version.outdated_grades:
        summary += " " + _("Grades for an earlier wording or document: %d.") % sum(
            version.outdated_grades.values()
        )
    if unlocated_count:
        summary += " " + (
            _("Judged documents that no collection holds, and that count in no task: %d.")
            % unlocated_count
        )
    return {"summary": " ".join([summary, *notes]), "version": version.number}
