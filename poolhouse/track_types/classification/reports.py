"""A run's report: its figures for each class, and its confusion matrix."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from campaign.common.errors import NotFoundError
from cranfield.classification.scoring import JudgedLabels
from poolhouse.track_types.classification import KIND
from poolhouse.track_types.classification.scorer import (
    ANSWERED_COUNT,
    build_gold_labels,
    get_report_tables,
    load_predictions,
)
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.rows import LeaderboardRow
from runs.scores.qrels import load_task_qrels


@dataclass(frozen=True)
class LabelReport:
    """It has counts only, and names no item, so whoever may see the row may see it."""

    leaderboard: Leaderboard
    row: LeaderboardRow
    item_count: int
    # As in `cranfield.classification.api.LabelEvaluation`.
    classes: pl.DataFrame
    confusion: pl.DataFrame | None

    @classmethod
    def build(cls, leaderboard: Leaderboard, key: str) -> Self:
        """Return the report of row `key` of an authorized leaderboard. Raises NotFoundError."""
        row = next((row for row in leaderboard.all_rows if row.key == key), None)
        if leaderboard.task.track.kind != KIND or row is None or not leaderboard.scoring:
            raise NotFoundError
        scoring = leaderboard.scoring

        def judge_run() -> JudgedLabels:
            gold = build_gold_labels(load_task_qrels(str(scoring.qrels)))
            return gold.join_run(next(load_predictions(scoring.version, [row.run])))

        tables = get_report_tables(scoring.version, scoring.settings, row.run, judge_run)
        return cls(leaderboard, row, *tables)

    @property
    def missing_count(self) -> int:
        return self.item_count - int(self.row.means[ANSWERED_COUNT])

    @property
    def scores(self) -> dict[str, float]:
        return {name: self.row.means[name] for name in self.leaderboard.computed}
