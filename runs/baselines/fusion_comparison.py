"""The comparison of a fused run with its input runs, on the qrels of the fused run's task."""

from dataclasses import dataclass, field

import numpy as np
from django.core.cache import caches

from campaign.documents.id_mappings import get_id_mapping
from campaign.models import Job
from campaign.storage.files import load_table
from cranfield.evaluation import Scores, score_rankings
from cranfield.measures import Measure, parse_measures
from cranfield.significance.paired import run_t_test
from runs.leaderboards.queries import get_live_leaderboard
from runs.models import Run, Scoring
from runs.scores.measures import load_rankings


@dataclass
class FusionComparisonRow:
    """`change`, `p` and the counts compare the fused run with this run on the first measure."""

    name: str
    team: str
    task: str
    # None if the input run has been deleted.
    run: Run | None
    means: dict[str, float] = field(default_factory=dict)
    change: float | None = None
    wins: int | None = None
    ties: int | None = None
    losses: int | None = None
    p: float | None = None


@dataclass
class FusionComparison:
    fused: FusionComparisonRow
    parts: list[FusionComparisonRow]
    # None if there are no qrels, or the task is not yet scored on them.
    scoring: Scoring | None = None
    measures: list[Measure] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)

    @property
    def is_merge(self) -> bool:
        return any(row.task != self.fused.task for row in self.parts)

    @property
    def is_being_scored(self) -> bool:
        return any(not job.is_finished for job in self.jobs)


def compare_fused_run(run: Run, split: str) -> FusionComparison:
    """Score the fused `run` and its input runs on `split`. Show the result only to overseers."""
    input_records = run.recipe.parts
    runs_by_id = Run.objects.select_related("task__campaign").in_bulk(
        [record["id"] for record in input_records]
    )
    input_rows = [
        FusionComparisonRow(
            record["name"], record["team"], record["task"], runs_by_id.get(record["id"])
        )
        for record in input_records
    ]
    comparison = FusionComparison(
        FusionComparisonRow(run.name, run.team.name, run.task.slug, run), input_rows
    )
    if (leaderboard := get_live_leaderboard(run.task, split)) is None:
        return comparison
    comparison.jobs = leaderboard.jobs
    if leaderboard.scoring is None or not leaderboard.scoring.topics:
        return comparison
    # Language measures do not apply to a monolingual input run.
    measures = [measure for measure in leaderboard.measures if not measure.needs_languages]
    measures = measures or parse_measures(["AP"])
    comparison.scoring, comparison.measures = leaderboard.scoring, measures
    rows = [row for row in (comparison.fused, *input_rows) if row.run]
    scores = _get_cached_scores(leaderboard.scoring, [row.run for row in rows if row.run], measures)
    for row, means in zip(rows, scores.means.values(), strict=True):
        row.means = means
    primary_measure = measures[0]
    values = scores.values[primary_measure.name].astype(float)
    # Rounded, so that scores that differ only by summation order count as ties.
    gains = np.round(values[0] - values[1:], 12) * (1 if primary_measure.higher_is_better else -1)
    for row, gain, p in zip(rows[1:], gains, run_t_test(gains).tolist(), strict=True):
        row.change, row.p = rows[0].means[primary_measure.name] - row.means[primary_measure.name], p
        row.wins, row.losses = int((gain > 0).sum()), int((gain < 0).sum())
        row.ties = int((gain == 0).sum())
    return comparison


def _get_cached_scores(scoring: Scoring, runs: list[Run], measures: list[Measure]) -> Scores:
    names = [str(run.pk) for run in runs]
    inputs = [str(run.ranking) for run in runs], [measure.name for measure in measures]
    key = f"parts:{scoring.qrels.name}:{scoring.fingerprint}:{inputs!r}"
    if (cached := caches["derived"].get(key)) is None:
        scores = score_rankings(
            load_table(scoring.qrels),
            zip(names, load_rankings(runs, mapping=get_id_mapping(scoring.version)), strict=True),
            measures,
            relevance_level=scoring.settings["relevance_level"],
            top_grade=scoring.version.top_grade,
        )
        cached = scores.topics, scores.values
        caches["derived"].set(key, cached)
    return Scores(names, cached[0], measures, cached[1])
