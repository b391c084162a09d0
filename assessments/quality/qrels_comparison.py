"""A task's leaderboard under two judgment sources or qrels versions, side by side.

A comparison is a job and its result. The caller must show it only to the track's overseers.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models import JudgmentImport
from assessments.models.judgment_imports import ASSESSORS
from assessments.qrels.aggregation import count_judged_items, get_model_assessor_names
from assessments.quality.comparison_job import SideSpec, score_under_two_qrels
from campaign.audit.log import record_event
from campaign.common.csv_export import format_spreadsheet_csv
from campaign.common.errors import NotFoundError
from campaign.common.number_formats import format_fraction, format_score
from campaign.jobs import enqueue_job
from campaign.models import Job, Split, Task, Track, User
from campaign.models.jobs import JobQuerySet
from cranfield.measures import Measure
from cranfield.significance import compute_kendall_tau
from runs.leaderboards.rows import get_natural_sort_key, rank_scores
from runs.models import Run
from runs.scores.jobs import get_active_runs

MAX_MOVED_RUNS = 10


def get_source_key(name: str) -> str:
    return f"source:{name}"


def format_side_label(name: str, is_model_labelled: bool) -> str:
    return _("%s (model-labelled)") % name if is_model_labelled else name


def list_side_specs(track: Track, split: str) -> dict[str, SideSpec]:
    """Return the sources that have judgments, then the versions from the newest, by key."""
    specs = {}

    def add_spec(
        key: str,
        name: str,
        is_model: bool,
        version_id: int | None = None,
        import_id: int | None = None,
    ) -> None:
        label = format_side_label(name, is_model)
        specs[key] = SideSpec(
            key=key, name=name, label=label, version_id=version_id, import_id=import_id
        )

    snapshot = get_cached_snapshot(track, split)
    if count_judged_items(snapshot):
        add_spec(
            get_source_key(ASSESSORS), _("Assessors"), bool(get_model_assessor_names(snapshot))
        )
    for source in JudgmentImport.objects.current(track, split):
        add_spec(get_source_key(source.name), source.name, source.is_model, import_id=source.pk)
    for version in track.qrels_versions.filter(split=split).only(
        "track", "number", "is_provisional", "sources"
    ):
        name = _("Provisional version %d") if version.is_provisional else _("Qrels version %d")
        add_spec(
            f"version:{version.number}",
            name % version.number,
            bool(version.model_sources),
            version_id=version.pk,
        )
    return specs


@transaction.atomic
def _enqueue_comparison(task: Task, arguments: dict[str, Any], actor: User | None) -> Job:
    if pending_job := get_comparison_jobs(task).unfinished().filter(arguments=arguments).first():
        return pending_job
    first, second = arguments["sides"]
    job = enqueue_job(
        score_under_two_qrels,
        arguments,
        scope=task.track,
        title=_("Compare %(task)s under %(first)s and %(second)s")
        % {"task": task, "first": first["label"], "second": second["label"]},
        actor=actor,
    )
    job.link = reverse("qrels-comparison", args=[*task.url_args, job.pk])
    job.save(update_fields=["link"])
    record_event(
        task.campaign, actor, "qrels.compared", task, first=first["key"], second=second["key"]
    )
    return job


def request_qrels_comparison(
    task: Task,
    *,
    first: str,
    second: str,
    split: str = Split.TEST,
    keep_unfinished: bool = False,
    actor: User | None,
) -> Job:
    """Enqueue a comparison of the sides with the keys `first` and `second`.

    Returns the unfinished job with equal arguments, if there is one. Raises ValidationError for an
    unknown or repeated key, or if `task` has no run.
    """
    specs = list_side_specs(task.track, split)
    for field_name, key in (("first", first), ("second", second)):
        if key not in specs:
            message = _("The %(split)s topics have no “%(key)s”. Choose among: %(keys)s.")
            details = {"split": split, "key": key, "keys": ", ".join(specs) or "—"}
            raise ValidationError({field_name: message % details})
    if first == second:
        raise ValidationError({"second": _("Choose two different sources or versions.")})
    if not get_active_runs(task).exists():
        raise ValidationError(_("The task has no run to score. Compare when runs have arrived."))
    arguments = {
        "task_id": task.pk,
        "split": split,
        "sides": [specs[first], specs[second]],
        "keep_unfinished": keep_unfinished,
    }
    return _enqueue_comparison(task, arguments, actor)


def get_comparison_jobs(task: Task) -> JobQuerySet:
    """Return the jobs of the task's comparisons, newest first."""
    return task.track.jobs.filter(handler=score_under_two_qrels.name, arguments__task_id=task.pk)


@dataclass(frozen=True)
class ComparisonSide:
    key: str
    name: str
    model_sources: list[str]
    # Whether adaptive judging left part of the pool unjudged. The scores are not estimates.
    is_adaptive: bool
    # The side's judged topics in this task, shared or not.
    topic_count: int
    # On the shared topics.
    judgment_count: int

    @property
    def label(self) -> str:
        return format_side_label(self.name, bool(self.model_sources))


@dataclass(frozen=True)
class SideScore:
    # Both are None if the measure is undefined for the run.
    score: float | None
    rank: int | None
    judged: float

    @property
    def rank_text(self) -> str:
        return format_score(self.rank)

    @property
    def judged_text(self) -> str:
        return format_fraction(self.judged)


@dataclass(frozen=True)
class ComparedRun:
    run: Run
    first: SideScore
    second: SideScore

    @property
    def rank_change(self) -> int | None:
        """The number of ranks that the run gains under the second side. Negative if it falls."""
        return self.first.rank - self.second.rank if self.first.rank and self.second.rank else None

    @property
    def rank_change_text(self) -> str:
        return f"{self.rank_change:+}" if self.rank_change else format_score(self.rank_change)


class QrelsComparison:
    """The result of a comparison's job by one measure, for the runs that are still active."""

    def __init__(self, task: Task, job: Job, measure_name: str = "") -> None:
        """Raise NotFoundError unless `job` is done, and ValidationError for an unknown measure."""
        if job.state != Job.State.DONE:
            raise NotFoundError
        self.task, self.job = task, job
        self.topics: list[str] = job.result["topics"]
        self.measure_names: list[str] = job.result["measures"]
        if measure_name and measure_name not in self.measure_names:
            message = _("measure must be one of %(names)s, got “%(name)s”.")
            details = {"names": ", ".join(self.measure_names), "name": measure_name[:50]}
            raise ValidationError({"measure": message % details})
        self.measure: Measure = task.track.type.parse_measures(
            [measure_name or self.measure_names[0]]
        )[0]
        self.first, self.second = self.sides = [
            ComparisonSide(
                spec["key"],
                spec["name"],
                **{name: value for name, value in side_result.items() if name != "scores"},
            )
            for spec, side_result in zip(job.arguments["sides"], job.result["sides"], strict=True)
        ]

    @property
    def model_sources(self) -> list[str]:
        return list(dict.fromkeys(name for side in self.sides for name in side.model_sources))

    @property
    def is_model_labelled(self) -> bool:
        return bool(self.model_sources)

    @cached_property
    def rows(self) -> list[ComparedRun]:
        """The runs that answer a shared topic, best first under the first side."""
        scores_by_side = [side_result["scores"] for side_result in self.job.result["sides"]]
        active_runs = get_active_runs(self.task).select_related("team").only("name", "team__name")
        runs = sorted(
            (run for run in active_runs if all(str(run.pk) in scores for scores in scores_by_side)),
            key=lambda run: (get_natural_sort_key(run.name), run.team.name),
        )
        first_scores, second_scores = (
            self._rank_side([scores[str(run.pk)] for run in runs]) for scores in scores_by_side
        )
        rows = map(ComparedRun, runs, first_scores, second_scores, strict=True)
        return sorted(rows, key=lambda row: row.first.rank or len(runs) + 1)

    def _rank_side(self, run_scores: list[dict[str, Any]]) -> list[SideScore]:
        values = [scores[self.measure.name] for scores in run_scores]
        judged_fractions = [scores["judged"] for scores in run_scores]
        ranks = rank_scores(values, self.measure)
        return list(map(SideScore, values, ranks, judged_fractions, strict=True))

    @cached_property
    def tau(self) -> float | None:
        """Kendall's tau-b of the two sides' scores. None if either side ties all runs."""
        pairs = [
            (row.first.score, row.second.score)
            for row in self.rows
            if row.first.score is not None and row.second.score is not None
        ]
        return compute_kendall_tau([first for first, _ in pairs], [second for _, second in pairs])

    @cached_property
    def moved_rows(self) -> list[ComparedRun]:
        """The MAX_MOVED_RUNS rows whose rank changes most, by decreasing absolute change."""
        rows = [row for row in self.rows if row.rank_change]
        return sorted(rows, key=lambda row: -abs(row.rank_change or 0))[:MAX_MOVED_RUNS]

    @property
    def largest_move(self) -> int:
        return max((abs(row.rank_change or 0) for row in self.moved_rows), default=0)

    @property
    def new_run_count(self) -> int:
        """The number of runs that have become active since the job listed the runs."""
        return get_active_runs(self.task).exclude(pk__in=self.job.result["run_ids"]).count()

    @property
    def file_name(self) -> str:
        model_suffix = "-model-labelled" if self.model_sources else ""
        return f"{self.task.slug}-qrels-comparison-{self.job.pk}{model_suffix}.csv"

    def format_csv(self) -> str:
        """Return a row per run, unrounded. Each row names the sides, because CSV has no notes."""
        side_columns = ("qrels", "model_labelled", "score", "rank", "judged")
        header = ["run", "team", "measure", "shared_topics", "rank_change"]
        header += [f"{side}_{column}" for side in ("first", "second") for column in side_columns]
        records = []
        for row in self.rows:
            record: list[Any] = [row.run.name, row.run.team.name, self.measure.name]
            record += [len(self.topics), row.rank_change]
            for side, score in zip(self.sides, (row.first, row.second), strict=True):
                record += [side.label, ", ".join(side.model_sources)]
                record += [score.score, score.rank, score.judged]
            records.append(record)
        return format_spreadsheet_csv(header, records)
