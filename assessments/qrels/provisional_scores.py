"""Provisional scores during judging, and the stability of the run ranking across versions."""

from dataclasses import dataclass
from itertools import pairwise

from assessments.qrels.versions import request_qrels_freeze
from campaign.models import Job, QrelsVersion, Task, Track, User
from cranfield.significance import compute_kendall_tau
from runs.leaderboards.leaderboard import Leaderboard, get_version_leaderboard
from runs.leaderboards.rows import LeaderboardOptions

# Each listed version must be scored, and rescored after any change to the task.
MAX_HISTORY_VERSIONS = 10


def request_provisional_scores(
    track: Track, split: str, *, finished_only: bool = False, actor: User
) -> Job:
    """Enqueue a provisional version of the current judgments, with the latest version's rule."""
    latest_version = track.qrels_versions.filter(split=split).first()
    rule = latest_version.rule if latest_version else QrelsVersion.Rule.PRIMARY
    return request_qrels_freeze(
        track,
        split=split,
        rule=rule,
        keep_unfinished=not finished_only,
        provisional=True,
        actor=actor,
    )


@dataclass
class VersionStability:
    """A version's leaderboard compared with the previous one's. None means not comparable."""

    version: QrelsVersion
    leaderboard: Leaderboard
    added: int | None = None
    tau: float | None = None
    # The largest absolute rank change of any run.
    largest_move: int | None = None

    @property
    def best(self) -> list[str]:
        rows = self.leaderboard.rows if self.leaderboard.is_complete else []
        return [row.name for row in rows if row.rank == 1]


def get_stability_history(
    task: Task, split: str, options: LeaderboardOptions
) -> list[VersionStability]:
    """Return the latest MAX_HISTORY_VERSIONS versions, provisional ones included, newest first.

    The caller must show the result only to the track's overseers.
    """
    history = []
    for version in task.track.qrels_versions.filter(split=split)[: MAX_HISTORY_VERSIONS + 1]:
        leaderboard = get_version_leaderboard(task, version)
        leaderboard.view, leaderboard.is_overseer = options, True
        history.append(VersionStability(version, leaderboard))
    for entry, previous_entry in pairwise(history):
        entry.added = entry.version.judgments - previous_entry.version.judgments
        if entry.leaderboard.is_complete and previous_entry.leaderboard.is_complete:
            previous_rows = {row.key: row for row in previous_entry.leaderboard.rows}
            pairs = [
                (row, previous_rows[row.key])
                for row in entry.leaderboard.rows
                if row.key in previous_rows
            ]
            # A run has no rank by a measure that is undefined for it.
            pairs = [
                (row, previous_row) for row, previous_row in pairs if row.rank and previous_row.rank
            ]
            if len(pairs) > 1:
                measure_name = entry.leaderboard.order.name
                entry.tau = compute_kendall_tau(
                    [row.means[measure_name] for row, _previous_row in pairs],
                    [previous_row.means[measure_name] for _row, previous_row in pairs],
                )
                entry.largest_move = max(
                    abs((row.rank or 0) - (previous_row.rank or 0)) for row, previous_row in pairs
                )
    return history[:MAX_HISTORY_VERSIONS]
