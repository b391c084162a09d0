"""A task's table on one scoring: its rows, columns, reference run and embargo."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaign.common.prepared_queries import fetch_instances
from campaign.models import Job, QrelsVersion, Task
from campaign.storage.files import count_table_rows, load_table
from campaign.topics.deletions import get_deletion_times
from campaign.topics.withdrawals import get_withdrawn_topic_splits
from campaign.track_types import can_rank_runs
from cranfield.arrays import FloatArray
from cranfield.measures import Measure
from cranfield.significance.bootstrap_samples import BootstrapScores
from runs.leaderboards.embargo import Embargo, find_embargo, get_embargoed_tasks
from runs.leaderboards.estimates import LeaderboardEstimates, find_leaderboard_estimates
from runs.leaderboards.pseudonyms import DisplayNames
from runs.leaderboards.reference_run import MonolingualReference, find_monolingual_reference
from runs.leaderboards.rows import LeaderboardOptions, LeaderboardRow, rank_rows
from runs.models import Release, ReleasedRun, Run, Score, Scoring
from runs.scores.jobs import (
    build_scoring_settings,
    get_active_runs,
    get_current_scoring,
    request_scores,
)
from runs.scores.measures import (
    get_column_measures,
)
from runs.scores.per_topic import load_per_topic_scores
from runs.track_types import get_scorer


@dataclass
class Leaderboard:
    task: Task
    split: str
    # None until a job has scored the task.
    scoring: Scoring | None
    runs: QuerySet[Run]
    # None for the live table, which follows new runs, qrels versions and settings.
    release: Release | None = None
    shows_all_teams: bool = True
    shows_qrels: bool = False
    # The scoring jobs that have not succeeded yet.
    jobs: list[Job] = field(default_factory=list)
    view: LeaderboardOptions = field(default_factory=LeaderboardOptions)
    # Whether the user oversees the track, and the ids of the user's teams.
    is_overseer: bool = False
    own_team_ids: frozenset[int] = frozenset()

    @cached_property
    def names(self) -> DisplayNames:
        return DisplayNames(self.release)

    @property
    def is_anonymous(self) -> bool:
        return self.names.are_pseudonyms

    @property
    def shows_topic_scores(self) -> bool:
        return self.shows_qrels or not get_scorer(self.task.track).topic_scores_reveal_qrels

    @cached_property
    def measures(self) -> list[Measure]:
        """The measures configured for the task."""
        names = self.scoring.measures if self.scoring else self.task.measures
        return self.task.track.type.parse_measures(names)

    @property
    def sample_estimates(self) -> list[str]:
        """The names of the measures that estimate from a stratified sample of the pool."""
        return [
            measure.name
            for measure in self.measures
            if isinstance(measure, Measure) and measure.is_estimate
        ]

    @property
    def sample_note(self) -> str:
        names = ", ".join(self.sample_estimates)
        return names and _("Estimated from a sample of the pool: %s.") % names

    @cached_property
    def computed(self) -> dict[str, Measure]:
        """Every computed measure, by name."""
        names = self.scoring.settings["computed"] if self.scoring else self.task.measures
        return {measure.name: measure for measure in self.task.track.type.parse_measures(names)}

    @cached_property
    def sort_measures(self) -> dict[str, Measure]:
        """The computed measures that can order the table, by name."""
        return {name: measure for name, measure in self.computed.items() if can_rank_runs(measure)}

    @property
    def order(self) -> Measure:
        return self.sort_measures.get(self.view.sort) or next(
            filter(can_rank_runs, chain(self.measures, self.computed.values()))
        )

    @cached_property
    def columns(self) -> list[Measure]:
        extra_measures = [
            self.computed[name]
            for name in get_scorer(self.task.track).extra_columns
            if self.scoring
        ]
        return get_column_measures([*self.measures, self.order, *extra_measures], self.computed)

    @cached_property
    def scores(self) -> list[Score]:
        scores = Score.objects.filter(scoring=self.scoring, run__in=self.runs)
        return fetch_instances(scores.select_related("run__team", "sheet"))

    @cached_property
    def all_rows(self) -> list[LeaderboardRow]:
        """All rows, best first. Omits runs that answer none of the split's judged topics."""
        if self.scoring is None:
            return []
        pooled_runs = self.scoring.version.pooled_runs
        runs = [score.run for score in self.scores]
        unanswerable = _find_unanswerable_topics(self.task, self.scoring, runs)
        rows = []
        for score in self.scores:
            run = score.run
            run.task = self.task
            is_own = run.team_id in self.own_team_ids
            if score.means[get_scorer(self.task.track).size_measure]:
                rows.append(
                    LeaderboardRow(
                        score,
                        *self.names.get_key_and_names(run),
                        is_own=is_own,
                        shows_run=is_own or self.is_overseer,
                        is_pooled=str(run.pk) in pooled_runs,
                        is_anonymous=self.is_anonymous,
                        unanswerable_topics=unanswerable.get(run.pk, ()),
                    )
                )
        return rank_rows(rows, self.order, self.columns, self.shows_all_teams)

    @cached_property
    def rows(self) -> list[LeaderboardRow]:
        """The rows that pass the filters of `view`, reranked."""
        rows = self.all_rows
        if self.view.best_only and self.estimates and self.estimates.orders_table:
            rows = self.estimates.sort_rows(rows)
        filtered_rows = self.view.filter_rows(rows)
        if len(filtered_rows) == len(self.all_rows):
            return self.all_rows
        return rank_rows(filtered_rows, self.order, self.columns, self.shows_all_teams)

    @cached_property
    def estimates(self) -> LeaderboardEstimates | None:
        return find_leaderboard_estimates(self)

    def get_per_topic_scores(
        self, measure: Measure | str, rows: Sequence[LeaderboardRow] | None = None
    ) -> tuple[list[str], FloatArray]:
        """Return the topic ids and a (rows, topics) score array. `rows` defaults to `self.rows`."""
        name = measure if isinstance(measure, str) else measure.name
        if name not in self._per_topic:
            self._per_topic[name] = load_per_topic_scores(self.scores, name)
        topics, values = self._per_topic[name]
        indexes = self._score_indexes
        return topics, values[
            [indexes[row.score.pk] for row in (self.rows if rows is None else rows)]
        ]

    @property
    def resamples_items(self) -> bool:
        return get_scorer(self.task.track).resamples_items

    def get_bootstrap_scores(
        self, measure: Measure, rows: Sequence[LeaderboardRow]
    ) -> BootstrapScores:
        """Return the scores of `rows` on each sample of the items. Requires `resamples_items`."""
        assert self.scoring
        return BootstrapScores(
            np.array([row.means[measure.name] for row in rows]),
            np.asarray(self.get_per_topic_scores(measure, rows)[1], np.float64),
            count_table_rows(self.scoring.qrels),
        )

    @cached_property
    def _score_indexes(self) -> dict[int, int]:
        return {score.pk: index for index, score in enumerate(self.scores)}

    @cached_property
    def _per_topic(self) -> dict[str, tuple[list[str], FloatArray]]:
        return {}

    @cached_property
    def reference(self) -> MonolingualReference | None:
        """The monolingual run that bilingual runs are compared with. A release pins it."""
        if self.release:
            return _get_pinned_reference(self.release)
        if self.scoring is None:
            return None
        settings = self.scoring.settings
        tasks = self.task.track.tasks.filter(collections__in=settings["collections"]).distinct()
        other_leaderboards = [
            get_version_leaderboard(task, self.scoring.version)
            for task in tasks.exclude(pk=self.task.pk)
            if settings["languages"][0] in task.topic_languages
            and (self.is_overseer or task.live_training_scores)
        ]
        leaderboards = [self, *other_leaderboards]
        return (
            find_monolingual_reference(self, leaderboards)
            if all(leaderboard.is_complete for leaderboard in leaderboards)
            else None
        )

    @property
    def measure_names(self) -> list[str]:
        return [measure.name for measure in self.measures]

    @property
    def is_complete(self) -> bool:
        return self.scoring is not None and not self.jobs

    @property
    def is_being_scored(self) -> bool:
        return any(not job.is_finished for job in self.jobs) and self.runs.exists()

    @property
    def empty_reason(self) -> str:
        """Why the table has no rows, or an empty string if it has some."""
        if self.rows:
            return ""
        if self.all_rows:
            return _("No run passes these filters.")
        if self.scoring and not self.scoring.topics:
            return _(
                "Qrels version %(number)d has no judgments for this task's %(split)s topics in "
                "its collections, so no run is scored."
            ) % {"number": self.scoring.version.number, "split": self.split}
        if self.is_being_scored:
            return _("No run is scored yet. Scoring is in progress.")
        if not self.is_complete and self.runs.exists():
            return _("No run is scored, because the scoring job failed or was cancelled.")
        if self.scores:
            return _("No run has results for any of the judged %s topics.") % self.split
        if not self.shows_all_teams:
            return _("This release has no run of your team.")
        return _("This release has no runs.") if self.release else _("This task has no runs.")

    @cached_property
    def embargo(self) -> Embargo | None:
        """The embargo that restricts these scores to overseers, even if released or live."""
        if self.scoring is None:
            return None
        return find_embargo(self.scoring, get_embargoed_tasks(self.task.track))


def _find_unanswerable_topics(
    task: Task, scoring: Scoring, runs: list[Run]
) -> dict[int, list[str]]:
    """Map run ids to the withdrawn topics that `scoring` scores and the run could not answer."""
    withdrawn_ids = get_withdrawn_topic_splits(task).keys() & scoring.settings["topics"]
    if not withdrawn_ids:
        return {}
    withdrawn_ids &= set(load_table(scoring.qrels, ["topic"])["topic"].unique())
    deletion_times = get_deletion_times(scoring.version)
    topics_by_run = {}
    for run in runs:
        # A baseline or a fusion has no upload, and is generated from current topics only.
        omitted_ids = run.withdrawn_topics if run.submission_id is None else []
        topics = {*omitted_ids, *run.get_unanswerable_topics(deletion_times)}
        topics_by_run[run.pk] = sorted(topics & withdrawn_ids)
    return topics_by_run


def _get_pinned_reference(release: Release) -> MonolingualReference | None:
    """Return the pinned reference while an active release shows its run to the same audience."""
    if not release.reference:
        return None
    reference = MonolingualReference(**release.reference)
    sources = ReleasedRun.objects.filter(release__in=release.get_reference_sources())
    if reference.run_id:
        sources = sources.filter(run=reference.run_id)
    elif task := release.task.track.tasks.filter(slug=reference.task).first():
        sources = sources.filter(release__task=task)
    if reference.run:
        sources = sources.filter(name=reference.run, team_name=reference.team)
    return reference if release.retracted_at or sources.exists() else None


def get_version_leaderboard(task: Task, version: QrelsVersion) -> Leaderboard:
    settings = build_scoring_settings(task, version)
    jobs, scoring = (
        request_scores(task, version, settings),
        get_current_scoring(task, version, settings),
    )
    return Leaderboard(task, version.split, scoring, get_active_runs(task), jobs=jobs)
