"""Reusability of qrels: each team's unique contributions, and leave-one-team-out scores."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from cranfield.arrays import IntArray
from cranfield.evaluation import batch_judged_runs
from cranfield.measures import Measure
from cranfield.measures.join import QrelsMatcher
from cranfield.measures.judged import EvaluationSettings, Hits, JudgedRankings
from cranfield.parallel import map_in_threads
from cranfield.rankings import coerce_ranked_lists

ITEM_COLUMNS = ["topic", "document"]
# Negative grades mean unjudged. Keeping the row keeps its topic in every mean.
UNJUDGED_GRADE = -1
HITS_PER_BATCH = 3_000_000
NO_RANK = np.iinfo(np.int64).max


def compute_team_contributions(
    judgments: pl.DataFrame, pooled: Iterable[tuple[int, pl.DataFrame, int]]
) -> pl.DataFrame:
    """Return `judgments` with each document's `best_rank` and the `only_team` that pooled it.

    `pooled` has each run's team id, ranking and depth. Both columns are null for a document that no
    run has within its depth, and `only_team` is also null if several teams have it.
    """
    judgments = judgments.with_columns(pl.col(ITEM_COLUMNS).cast(pl.String))
    best_ranks = np.full(judgments.height, NO_RANK)
    min_teams, max_teams = best_ranks.copy(), -best_ranks
    if judgments.height:
        matcher = _build_row_matcher(judgments, [], EvaluationSettings())

        def match_pooled_run(entry: tuple[int, pl.DataFrame, int]) -> tuple[int, Hits]:
            team_id, ranking, depth = entry
            top = coerce_ranked_lists(ranking.filter(pl.col("rank") <= depth))
            return team_id, matcher.match_run("", top).pooled

        for team_id, hits in map_in_threads(match_pooled_run, pooled):
            # A ranking lists a document once per topic, so `rows` has no duplicates.
            rows = hits.label
            best_ranks[rows] = np.minimum(best_ranks[rows], hits.rank)
            min_teams[rows] = np.minimum(min_teams[rows], team_id)
            max_teams[rows] = np.maximum(max_teams[rows], team_id)
    return judgments.with_columns(
        best_rank=pl.when(pl.Series(best_ranks != NO_RANK)).then(pl.Series(best_ranks)),
        only_team=pl.when(pl.Series(min_teams == max_teams)).then(pl.Series(min_teams)),
    )


def _build_row_matcher(
    judgments: pl.DataFrame, measures: list[Measure], settings: EvaluationSettings
) -> QrelsMatcher:
    """Return a matcher whose hits are labelled with row indexes of `judgments`, not grades."""
    matcher = QrelsMatcher(judgments, measures, settings, None)
    matcher.grade = np.arange(judgments.height)
    return matcher


def compute_leave_one_out_means(
    contributions: pl.DataFrame,
    rankings: Iterable[pl.DataFrame],
    teams: Sequence[int | None],
    measure: Measure,
    settings: EvaluationSettings,
) -> dict[int | None, list[float]]:
    """Return, for each of `teams`, every ranking's mean without that team's unique documents.

    The team None removes no judgments. `contributions` is from `compute_team_contributions`.
    """
    # Each run is matched once, and regraded for every team.
    matcher = _build_row_matcher(contributions, [measure], settings)
    grades = contributions["grade"].cast(pl.Int64).to_numpy()
    ideal_rows = matcher.build_ideal_hits(grades)[1]
    is_read = grades > 0 if matcher.required_depth == 0 else grades >= 0
    unique_rows = {
        team: (contributions["only_team"] == team).arg_true().to_numpy()
        for team in teams
        if team is not None
    }
    judged_runs = map_in_threads(
        lambda ranking: ("", matcher.match_run("", coerce_ranked_lists(ranking))), rankings
    )
    means: dict[int | None, list[float]] = {team: [] for team in teams}
    for batch in filter(None, batch_judged_runs(judged_runs, HITS_PER_BATCH)):
        judged = matcher.build_judged_rankings([judged_run for _, judged_run in batch])
        hit_topics = matcher.topic[judged.pooled.label]
        full_values = measure.score(_regrade(judged, grades, ideal_rows)).reshape(len(batch), -1)
        for team in means:
            rows = np.zeros(0, int) if team is None else unique_rows[team]
            # Only the topics that lose a judgment which the measure reads are scored again.
            is_changed = np.zeros(len(matcher.topics), bool)
            read_rows = rows.compress(is_read.take(rows))
            is_changed.put(matcher.topic.take(read_rows), True)
            values = full_values
            if is_changed.any():
                team_grades = grades.copy()
                team_grades[rows] = UNJUDGED_GRADE
                changed = replace(
                    judged, pooled=judged.pooled.filter_by_mask(is_changed[hit_topics])
                )
                team_values = measure.score(_regrade(changed, team_grades, ideal_rows))
                values = np.where(is_changed, team_values.reshape(len(batch), -1), full_values)
            means[team] += measure.summarize(values).tolist()
    return means


def _regrade(judged: JudgedRankings, grades: IntArray, ideal_rows: IntArray) -> JudgedRankings:
    """Return `judged` with `grades` in place of row indexes, and without unjudged ideal hits."""
    ideal = judged.ideal.filter_by_mask(grades[ideal_rows] >= 0)
    return replace(
        judged,
        pooled=replace(judged.pooled, label=grades[judged.pooled.label]),
        ideal=ideal.renumber_ranks(),
        details=judged.details and replace(judged.details, grade=grades),
    )


def build_depth_steps(max_depth: int) -> list[int]:
    """Return 1, 2, 5, 10, 20, 50 and so on, ending with `max_depth`."""
    steps = (
        multiplier * 10**power for power in range(len(str(max_depth))) for multiplier in (1, 2, 5)
    )
    return [*(step for step in steps if step < max_depth), max_depth]
