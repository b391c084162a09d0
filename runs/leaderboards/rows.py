"""Leaderboard rows, and their filtering, sorting and ranking."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, Self

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from campaign.common.number_formats import format_score
from campaign.track_types import can_rank_runs
from cranfield.measures import Measure
from runs.models import Run, Score


@dataclass
class ScoreCell:
    measure: str
    # None where the measure is undefined for the run.
    value: float | None
    text: str
    is_best: bool


@dataclass
class LeaderboardRow:
    """One run's row. Every attribute except `score` and `run` is safe to show to the user."""

    score: Score
    # Identifies the row in URLs. In an anonymous release it does not reveal the run.
    key: str
    name: str
    team: str
    is_own: bool
    # Whether the viewer may open `run`: they oversee the track, or are on its team.
    shows_run: bool
    is_pooled: bool
    is_anonymous: bool
    # The ids of scored topics that were withdrawn, and that this run had no way to answer.
    unanswerable_topics: Sequence[str] = ()
    # None where a team sees only its own runs.
    rank: int | None = None
    cells: list[ScoreCell] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.run: Run = self.score.run
        self.means: dict[str, float] = self.score.means
        self.judged = self.score.judged
        self.topic_language = self.run.topic_language
        self.topic_fields = self.run.topic_fields
        self.construction = self.run.construction
        self.origin = self.run.origin
        self.is_late = self.run.is_late
        self.description = "" if self.is_anonymous else self.run.description
        self.code_url = "" if self.is_anonymous else self.run.code_url

    @property
    def badges(self) -> list[str]:
        badges = [] if self.origin == Run.Origin.SUBMITTED else [self.run.get_origin_display()]
        badges += [_("Manual")] if self.construction == Run.Construction.MANUAL else []
        badges += [_("Late")] if self.is_late else []
        if topic_count := len(self.unanswerable_topics):
            label = ngettext("Could not answer %d topic", "Could not answer %d topics", topic_count)
            badges.append(label % topic_count)
        return badges

    @property
    def facets(self) -> dict[str, str]:
        """The row's value for each filter."""
        return {
            "team": self.team,
            "language": self.topic_language,
            "fields": self.topic_fields,
            "construction": self.construction,
            "pooled": "yes" if self.is_pooled else "no",
        }


FILTER_NAMES = ("team", "language", "fields", "construction", "pooled")


@dataclass(frozen=True)
class LeaderboardOptions:
    """A leaderboard's sort order and filters, as given in the URL's query string."""

    sort: str = ""
    filters: Mapping[str, str] = field(default_factory=dict)
    best_only: bool = False
    # Whether to list the rows by estimate, if the table has one for the measure that orders it.
    by_estimate: bool = True
    # The `Run.Origin` values to keep. Empty keeps all, or only teams' runs if `best_only`.
    origins: tuple[str, ...] = ()

    @classmethod
    def from_query(cls, query: Mapping[str, Any]) -> Self:
        filters = {name: query[name] for name in FILTER_NAMES if query.get(name)}
        return cls(
            query.get("sort", ""),
            filters,
            best_only=query.get("show") == "best",
            by_estimate=query.get("by") != "plain",
            origins=tuple(filter(None, query.get("origin", "").split(","))),
        )

    def filter_rows(self, rows: Sequence[LeaderboardRow]) -> list[LeaderboardRow]:
        """Return the `rows` that pass the filters. `rows` must be sorted best first.

        A baseline or a fused run is never a team's best, whichever team it is stored under.
        """
        origins = self.origins or ([Run.Origin.SUBMITTED] if self.best_only else Run.Origin.values)
        filtered_rows = [
            row
            for row in rows
            if row.origin in origins and self.filters.items() <= row.facets.items()
        ]
        if not self.best_only:
            return filtered_rows
        best_by_team: dict[str, LeaderboardRow] = {}
        return [
            row
            for row in filtered_rows
            if row.origin != Run.Origin.SUBMITTED or best_by_team.setdefault(row.team, row) is row
        ]


def get_natural_sort_key(text: str) -> list[str]:
    """Return a key that sorts run2 before run10."""
    return [token.zfill(20) if token.isdigit() else token for token in re.split(r"(\d+)", text)]


def rank_scores(scores: Sequence[float | None], measure: Measure) -> list[int | None]:
    """Return the rank of each of `scores`, or None for an undefined one.

    Scores that are equal after formatting share a rank.
    """
    defined_scores = [score for score in scores if score is not None]
    ranks: dict[str, int] = {}
    for position, score in enumerate(sorted(defined_scores, reverse=measure.higher_is_better), 1):
        ranks.setdefault(format_score(score), position)
    return [None if score is None else ranks[format_score(score)] for score in scores]


def rank_rows(
    rows: Sequence[LeaderboardRow],
    order: Measure,
    columns: Sequence[Measure],
    shows_all_teams: bool,
) -> list[LeaderboardRow]:
    """Return copies of `rows`, best first by `order`, with `rank` and `cells` set."""
    sign = -1 if order.higher_is_better else 1
    rows = [replace(row, cells=[]) for row in rows]
    # Only display names break ties, so the order leaks nothing in an anonymous leaderboard.
    rows.sort(key=lambda row: (get_natural_sort_key(row.name), row.team, row.key))
    rows.sort(key=lambda row: inf if (value := row.means[order.name]) is None else sign * value)
    ranks = rank_scores([row.means[order.name] for row in rows], order)
    for row, rank in zip(rows, ranks, strict=True):
        row.rank = rank if shows_all_teams else None
    for measure in columns:
        values = [row.means[measure.name] for row in rows]
        defined_values = [value for value in values if value is not None]
        best_text = None
        if defined_values and can_rank_runs(measure):
            best_text = format_score((max if measure.higher_is_better else min)(defined_values))
        for row, value in zip(rows, values, strict=True):
            text = format_score(value)
            row.cells.append(
                ScoreCell(measure.name, value, text, shows_all_teams and text == best_text)
            )
    return rows
