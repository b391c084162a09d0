"""The input of a plot or report: a leaderboard, a measure and optionally selected runs."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from campaign.common.errors import NotFoundError
from campaign.models import Split
from campaign.storage.files import count_table_rows
from cranfield.arrays import FloatArray
from cranfield.measures import Measure
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.rows import LeaderboardRow
from runs.models import Scoring
from runs.scores.measures import INTERPOLATED_PRECISION_MEASURES
from runs.track_types import get_scorer

TOP_COUNTS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 30, 50)


def parse_top_count(query: Mapping[str, Any]) -> int | None:
    """Return the query's `top`, or None if it is absent or empty."""
    if not (text := query.get("top", "")):
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise ValidationError({"top": _("top must be a number of runs from 1, got “%s”.") % text})
    return int(text)


@dataclass
class AnalysisSelection:
    leaderboard: Leaderboard
    measure_name: str = ""
    selected_rows: list[LeaderboardRow] = field(default_factory=list)
    # Whether line charts draw the unselected runs in grey.
    shows_others: bool = True
    # If set, only this many of the table's first rows are analysed.
    top_count: int | None = None

    @classmethod
    def from_query(cls, leaderboard: Leaderboard, query: MultiValueDict[str, str]) -> Self:
        if not leaderboard.shows_topic_scores:
            raise NotFoundError
        selection = cls(
            leaderboard,
            query.get("measure", ""),
            shows_others=query.get("others") != "hide",
            top_count=parse_top_count(query),
        )
        if selection.measure_name and selection.measure_name not in selection.measures:
            names = ", ".join(selection.measures)
            raise ValidationError({"measure": _("Choose one of these measures: %s.") % names})
        selection.selected_rows = [
            selection.get_row_or_404(key) for key in query.getlist("run") if key
        ]
        return selection

    def get_row_or_404(self, key: str) -> LeaderboardRow:
        if key not in self._rows_by_key:
            raise NotFoundError
        return self._rows_by_key[key]

    @cached_property
    def _rows_by_key(self) -> dict[str, LeaderboardRow]:
        return {row.key: row for row in self.leaderboard.all_rows}

    @property
    def scoring(self) -> Scoring:
        assert self.leaderboard.scoring
        return self.leaderboard.scoring

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The measures aggregated by arithmetic mean, which significance tests compare."""
        leaderboard, scorer = self.leaderboard, get_scorer(self.leaderboard.task.track)
        if self.has_rankings:
            return {
                name: measure
                for name, measure in leaderboard.computed.items()
                if measure.definition.summary == "mean"
            }
        return {
            name: measure
            for name, measure in leaderboard.sort_measures.items()
            if scorer.has_topic_scores(measure)
            and all(row.means[name] is not None for row in leaderboard.all_rows)
        }

    @property
    def has_rankings(self) -> bool:
        """Plots and significance tests apply to all runs, but run reports only to rankings."""
        return self.leaderboard.task.track.type.has_ranked_runs

    def require_topic_scores(self) -> None:
        """Raise NotFoundError if the scores are of bootstrap samples, which are not topics."""
        if self.leaderboard.resamples_items:
            raise NotFoundError

    def require_rankings(self) -> None:
        if not self.has_rankings:
            raise NotFoundError

    @property
    def offered_measures(self) -> list[str]:
        """The measure menu: omits curve points and per-language measures unless they are in use."""
        required_names = {self.measure.name, *self.leaderboard.measure_names}
        return [
            name
            for name, measure in self.measures.items()
            if name in required_names
            or not (name in INTERPOLATED_PRECISION_MEASURES or "lang=" in name)
        ]

    @cached_property
    def measure(self) -> Measure:
        name = self.measure_name or self.leaderboard.order.name
        return self.measures.get(name) or next(iter(self.measures.values()))

    @property
    def sign(self) -> int:
        """1 if higher scores are better, otherwise -1."""
        return 1 if self.measure.higher_is_better else -1

    @cached_property
    def rows(self) -> list[LeaderboardRow]:
        """The table's first `top_count` rows after its filters, best first by the measure."""
        rows, estimates = self.leaderboard.rows, self.top_count and self.leaderboard.estimates
        if estimates and estimates.orders_table:
            rows = estimates.sort_rows(rows)
        return sorted(
            rows[: self.top_count], key=lambda row: -self.sign * row.means[self.measure.name]
        )

    @property
    def top_count_options(self) -> list[int]:
        """The menu's values of `top_count`. The table's own row count is the option "all"."""
        counts = {count for count in TOP_COUNTS if count < len(self.leaderboard.rows)}
        return sorted(counts | {self.top_count} if self.top_count else counts)

    @cached_property
    def topics(self) -> list[str]:
        self.require_topic_scores()
        return self.leaderboard.get_per_topic_scores(self.measure, [])[0]

    def get_scores(self, rows: Sequence[LeaderboardRow] | None = None) -> FloatArray:
        self.require_topic_scores()
        return self.leaderboard.get_per_topic_scores(
            self.measure, self.rows if rows is None else rows
        )[1]

    def get_label(self, row: LeaderboardRow) -> str:
        """Return the run's name, with the team's name appended if the run name is not unique."""
        return row.name if self._name_counts[row.name] == 1 else f"{row.name} ({row.team})"

    @cached_property
    def labels(self) -> list[str]:
        return [self.get_label(row) for row in self.rows]

    @cached_property
    def menu(self) -> list[tuple[str, str]]:
        """The (key, label) of every run, ignoring the filters."""
        return [(row.key, self.get_label(row)) for row in self.leaderboard.all_rows]

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(row.name for row in self.leaderboard.all_rows)

    @property
    def provenance(self) -> list[str]:
        """Two lines for a page or PDF: the task, then its release, qrels and topic count."""
        leaderboard, version, topic_count = (
            self.leaderboard,
            self.scoring.version,
            self.scoring.topics,
        )
        topics = ngettext("%d topic", "%d topics", topic_count)
        if leaderboard.split == Split.TRAINING:
            topics = ngettext("%d training topic", "%d training topics", topic_count)
        parts = [
            _("Release %d") % leaderboard.release.number
            if leaderboard.release
            else _("Not a release"),
            str(version),
            topics % topic_count,
        ]
        if leaderboard.resamples_items:
            item_count = count_table_rows(self.scoring.qrels)
            parts[-1] = ngettext("%s item", "%s items", item_count) % f"{item_count:,}"
        if self.has_rankings:
            parts.append(
                _("grade %d and above relevant") % self.scoring.settings["relevance_level"]
            )
        description = f"{', '.join(parts)}. {self.qrels_warning}".strip()
        return [f"{leaderboard.task.campaign.title} · {leaderboard.task.title}", description]

    @property
    def qrels_warning(self) -> str:
        """The provisional, adaptive and model-labelled warnings, which exported plots show too."""
        version = self.scoring.version
        notes = [_("Provisional qrels.")] if version.is_provisional else []
        if version.is_adaptive:
            notes.append(_("Plain scores on an adaptively judged pool."))
        if note := self.leaderboard.sample_note:
            notes.append(note)
        if version.model_sources:
            notes.append(_("Model-labelled: %s.") % ", ".join(version.model_sources))
        return " ".join(notes)
