"""The monolingual run against which a task's bilingual runs are measured."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runs.leaderboards.leaderboard import Leaderboard

from runs.models import Run

REFERENCE_MEASURE = "AP"
# Above this difference in judged fraction, the percentage of monolingual is unreliable.
MAX_JUDGED_DIFFERENCE = 0.2
# Scores of two leaderboards are comparable only if these settings are equal.
REQUIRED_EQUAL_SETTINGS = ("version", "collections", "relevance_level")


@dataclass(frozen=True)
class MonolingualReference:
    # The display names in the run's own leaderboard. Both are empty in an anonymous leaderboard.
    run: str
    team: str
    task: str
    is_baseline: bool
    score: float
    judged: float
    # Never shown. None in a reference that Poolhouse 0.1.0 pinned.
    run_id: int | None = None


def get_target_language(leaderboard: Leaderboard) -> str | None:
    """Return the task's only document language if a run has another topic language, else None."""
    languages = leaderboard.scoring.settings["languages"] if leaderboard.scoring else []
    if len(languages) != 1 or REFERENCE_MEASURE not in leaderboard.computed:
        return None
    is_cross_language = any(row.topic_language != languages[0] for row in leaderboard.all_rows)
    return languages[0] if is_cross_language else None


def find_monolingual_reference(
    leaderboard: Leaderboard, others: Iterable[Leaderboard]
) -> MonolingualReference | None:
    """Return the best monolingual run in `others` by mean AP on the topics of `leaderboard`.

    The caller authorizes `others`. A team's run wins a tie with a baseline. Late and fused runs are
    excluded.
    """
    if (language := get_target_language(leaderboard)) is None or leaderboard.scoring is None:
        return None
    topics, _values = leaderboard.get_per_topic_scores(REFERENCE_MEASURE, [])
    candidates = []
    for other in others:
        settings = other.scoring.settings if other.scoring else {}
        if any(
            settings.get(name) != leaderboard.scoring.settings[name]
            for name in REQUIRED_EQUAL_SETTINGS
        ):
            continue
        rows = [
            row
            for row in other.all_rows
            if row.topic_language == language and not row.is_late and row.origin != Run.Origin.FUSED
        ]
        other_topics, values = other.get_per_topic_scores(REFERENCE_MEASURE, rows)
        column_indexes = {topic: index for index, topic in enumerate(other_topics)}
        if not column_indexes.keys() >= set(topics):
            continue
        means = other.computed[REFERENCE_MEASURE].summarize(
            values[:, [column_indexes[topic] for topic in topics]]
        )
        for row, mean in zip(rows, means.tolist(), strict=True):
            names = ("", "") if leaderboard.is_anonymous else (row.name, row.team)
            is_baseline = row.origin == Run.Origin.BASELINE
            candidates.append(
                MonolingualReference(
                    *names, other.task.slug, is_baseline, mean, row.judged, row.run.pk
                )
            )
    nonzero_candidates = (candidate for candidate in candidates if candidate.score > 0)
    return max(
        nonzero_candidates,
        key=lambda candidate: (candidate.score, not candidate.is_baseline),
        default=None,
    )
