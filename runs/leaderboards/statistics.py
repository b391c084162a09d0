"""A leaderboard's confidence intervals, significance tests, monolingual percentages and notes."""

import hashlib
import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from django.core.cache import caches
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from campaign.common.number_formats import format_fraction, format_score
from cranfield.arrays import FloatArray
from cranfield.measures import Measure, build_trec_eval_arguments
from cranfield.measures.registry import GEOMETRIC_FLOOR
from cranfield.significance import ALPHA, compare_against_best, compute_bootstrap_intervals
from runs.leaderboards.estimates import (
    LeaderboardEstimates,
    RowEstimate,
    format_win_probability,
)
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.reference_run import (
    MAX_JUDGED_DIFFERENCE,
    REFERENCE_MEASURE,
    MonolingualReference,
    get_target_language,
)
from runs.leaderboards.rows import LeaderboardRow
from runs.scores.measures import get_language_measure_names
from runs.track_types import get_scorer

SIGNIFICANCE_MARK, UNEVEN_JUDGING_MARK = "†", "‡"
OptionalFloats = list[float | None]


@dataclass
class RowStatistics:
    row: LeaderboardRow
    # The 95% interval of the measure that orders the table. None with a single topic.
    low: float | None
    high: float | None
    # Against the table's first row, with Holm's correction. None for that row itself.
    p: float | None
    # For a bilingual run, where there is a reference.
    percent_of_monolingual: float | None
    is_unevenly_judged: bool
    # In a multilingual task: each language's P_LD, share, precision, recall and AP.
    by_language: dict[str, dict[str, float]]
    estimate: RowEstimate | None = None

    @property
    def differs_from_best(self) -> bool | None:
        return None if self.p is None else self.p < ALPHA

    @property
    def rank(self) -> str:
        return str(self.row.rank or "—")

    @property
    def estimated_rank(self) -> str:
        return str((self.estimate and self.estimate.rank) or "—")

    def get_estimate_texts(self, is_ordered_by_estimate: bool) -> list[str]:
        """Return the cells under `LeaderboardStatistics.estimate_headings`."""
        if self.estimate is None:
            return ["—"] * 3
        score, probability = self.estimate.score, self.estimate.win_probability
        if is_ordered_by_estimate:
            return [score.text, score.interval, format_win_probability(probability)]
        return [score.text, score.interval, self.estimated_rank]

    @property
    def language_cells(self) -> SafeString:
        """The per-language `<td>` cells. A template loop is too slow for thousands of them."""
        values = (value for scores in self.by_language.values() for value in scores.values())
        return mark_safe("".join(f"<td>{value:.4f}</td>" for value in values))

    @property
    def interval(self) -> str:
        return "—" if self.low is None else f"{self.low:.3f}–{self.high:.3f}"

    @property
    def judged(self) -> str:
        return format_fraction(self.row.judged)

    @property
    def percent(self) -> str:
        percent = self.percent_of_monolingual
        return "—" if percent is None else f"{percent:.2f}%"


def compute_intervals_and_p_values(
    measure: Measure, values: FloatArray
) -> tuple[OptionalFloats, OptionalFloats, OptionalFloats]:
    """Return each row's lower bound, upper bound, and p-value against the first row."""
    row_count, topic_count = values.shape
    if topic_count < 2 or not row_count:
        return [None] * row_count, [None] * row_count, [None] * row_count
    # GMAP is a mean of logarithms, and a count is a mean times the number of topics.
    is_geometric = isinstance(measure, Measure) and measure.definition.summary == "geometric mean"
    if is_geometric:
        values = np.log(np.maximum(values, GEOMETRIC_FLOOR))
    elif measure.is_count:
        values = values * topic_count
    key = f"confidence:{row_count}:{hashlib.sha256(values.tobytes()).hexdigest()}"
    cached = caches["derived"].get_or_set(
        key,
        lambda: (np.array(compute_bootstrap_intervals(values)), compare_against_best(values, 0)),
    )
    bounds, p = cast(tuple[FloatArray, FloatArray], cached)
    low, high = (np.exp(bounds) if is_geometric else bounds).tolist()
    return low, high, [None, *p[1:].tolist()]


class LeaderboardStatistics:
    def __init__(self, leaderboard: Leaderboard) -> None:
        self.leaderboard = leaderboard

    @cached_property
    def reference(self) -> MonolingualReference | None:
        return self.leaderboard.reference if get_target_language(self.leaderboard) else None

    @property
    def estimates(self) -> LeaderboardEstimates | None:
        return self.leaderboard.estimates

    @property
    def is_ordered_by_estimate(self) -> bool:
        return self.estimates is not None and self.estimates.orders_table

    @property
    def estimate_headings(self) -> list[str]:
        if self.estimates is None:
            return []
        last_heading = _("Beats next") if self.is_ordered_by_estimate else _("Est. rank")
        return [_("Est. %s") % self.estimates.measure_name, _("Est. interval"), last_heading]

    @cached_property
    def languages(self) -> dict[str, dict[str, str]]:
        """In a multilingual task, the names of each language's measures."""
        codes = self.leaderboard.scoring.settings["languages"] if self.leaderboard.scoring else []
        names = {code: get_language_measure_names(code) for code in codes}
        computed = self.leaderboard.computed.keys()
        return {
            code: measure_names
            for code, measure_names in names.items()
            if computed >= set(measure_names.values())
        }

    @cached_property
    def lines(self) -> list[RowStatistics]:
        leaderboard, reference = self.leaderboard, self.reference
        target_language = get_target_language(leaderboard)
        intervals_and_p_values = self._compute_intervals_and_p_values()
        statistics = []
        for row, low, high, p in zip(leaderboard.rows, *intervals_and_p_values, strict=True):
            percent, is_uneven = None, False
            if reference and row.topic_language != target_language:
                percent = 100 * row.means[REFERENCE_MEASURE] / reference.score
                is_uneven = round(abs(row.judged - reference.judged), 9) > MAX_JUDGED_DIFFERENCE
            by_language = {
                code: {column: row.means[name] for column, name in names.items()}
                for code, names in self.languages.items()
            }
            p = p if leaderboard.shows_all_teams else None
            statistics.append(RowStatistics(row, low, high, p, percent, is_uneven, by_language))
        if estimates := self.estimates:
            for row_statistics in statistics:
                row_statistics.estimate = estimates.get_row_estimate(row_statistics.row)
            if self.is_ordered_by_estimate:
                statistics.sort(key=lambda line: estimates.get_sort_key(line.row))
        return statistics

    def _compute_intervals_and_p_values(
        self,
    ) -> tuple[OptionalFloats, OptionalFloats, OptionalFloats]:
        leaderboard, measure, rows = self.leaderboard, self.leaderboard.order, self.leaderboard.rows
        if not (self.has_intervals and rows):
            return compute_intervals_and_p_values(measure, np.empty((len(rows), 0)))
        if not leaderboard.resamples_items:
            values = leaderboard.get_per_topic_scores(measure)[1]
            return compute_intervals_and_p_values(measure, values)
        scores = leaderboard.get_bootstrap_scores(measure, rows)
        low, high = scores.compute_intervals()
        return low.tolist(), high.tolist(), [None, *scores.compare_runs(against=0).p.tolist()]

    @property
    def has_intervals(self) -> bool:
        return get_scorer(self.leaderboard.task.track).has_topic_scores(self.leaderboard.order)

    @property
    def shows_intervals(self) -> bool:
        return any(row_statistics.low is not None for row_statistics in self.lines)

    @property
    def shows_topic_languages(self) -> bool:
        codes = {row.topic_language for row in self.leaderboard.all_rows}
        return (
            len(codes) > 1
            or get_target_language(self.leaderboard) is not None
            or bool(self.languages)
        )

    @cached_property
    def described_rows(self) -> list[LeaderboardRow]:
        return [row for row in self.leaderboard.rows if row.description or row.code_url]

    @property
    def has_tests(self) -> bool:
        return any(row_statistics.p is not None for row_statistics in self.lines)

    @property
    def qrels_summary(self) -> str:
        """The description of the qrels version and release, which every table must show."""
        scoring, release = self.leaderboard.scoring, self.leaderboard.release
        if scoring is None:
            return ""
        message = get_scorer(self.leaderboard.task.track).describe_scoring(scoring)
        if scoring.version.is_adaptive:
            message += " " + _(
                "Judged adaptively: plain scores count the rest of the pool as not relevant."
            )
        if note := self.leaderboard.sample_note:
            message += f" {note}"
        if scoring.version.is_provisional:
            return f"{_('Provisional.')} {message}"
        if release and any(
            row.run.pk not in self.leaderboard.names.runs for row in self.leaderboard.all_rows
        ):
            return f"{message} {_('Release %d, and the late runs since.') % release.number}"
        return f"{message} {_('Release %d.') % release.number}" if release else message

    @property
    def model_note(self) -> str:
        models = self.leaderboard.scoring.version.model_sources if self.leaderboard.scoring else []
        return _("Model-labelled: %s") % ", ".join(models) if models else ""

    @property
    def footnotes(self) -> list[str]:
        """Explanations of the table's symbols and of the monolingual reference."""
        notes = self.estimates.notes if self.estimates else []
        if self.has_tests:
            message = _(
                "%(mark)s Differs significantly from %(run)s in %(measure)s: two-sided paired "
                "%(test)s, p < %(alpha)s after Holm's correction over this table's runs."
            )
            if not any(row_statistics.differs_from_best for row_statistics in self.lines):
                message = _(
                    "No run differs significantly from %(run)s in %(measure)s: two-sided paired "
                    "%(test)s at %(alpha)s, with Holm's correction over this table's runs."
                )
            measure_name = self.leaderboard.order.name
            names = {
                "test": _("bootstrap test") if self.leaderboard.resamples_items else _("t-test"),
                "run": self.leaderboard.rows[0].name,
                "measure": _("plain %s") % measure_name if self.estimates else measure_name,
            }
            notes.append(message % {"mark": SIGNIFICANCE_MARK, "alpha": ALPHA, **names})
        unjudged_note = self.leaderboard.task.track.type.wording.unjudged_runs_note
        if unjudged_note and (run_count := sum(row.judged < 1 for row in self.leaderboard.rows)):
            notes.append(unjudged_note % {"count": run_count})
        if self.reference:
            notes.append(_format_reference_note(self.reference))
        if topics := {
            topic
            for row_statistics in self.lines
            for topic in row_statistics.row.unanswerable_topics
        }:
            note = _(
                "“Could not answer”: the run was made after a scored topic was withdrawn, and "
                "scores 0 for it. Topics: %s."
            )
            notes.append(note % ", ".join(sorted(topics)))
        if any(row_statistics.is_unevenly_judged for row_statistics in self.lines):
            message = _(
                "%(mark)s Its judged share and the reference's are over %(gap)d points apart, so "
                "the percentage also reflects what was judged."
            )
            notes.append(
                message % {"mark": UNEVEN_JUDGING_MARK, "gap": round(MAX_JUDGED_DIFFERENCE * 100)}
            )
        return notes

    @property
    def notes(self) -> list[str]:
        """The notes of an exported table: qrels, filters, sort order and footnotes."""
        notes = [self.qrels_summary, self.model_note and f"{self.model_note}."]
        filters = dict(self.leaderboard.view.filters)
        if origins := self.leaderboard.view.origins:
            filters["origin"] = _(" or ").join(origins)
        if filters:
            notes.append(_("Only runs with %s.") % ", ".join(map(" = ".join, filters.items())))
        if self.leaderboard.view.best_only:
            notes.append(_("Each team's best run."))
        if not self.leaderboard.shows_all_teams:
            notes.append(_("One team's runs only."))
        message = _("Ordered by %s, with its 95%% bootstrap interval over topics.")
        if self.leaderboard.resamples_items:
            message = _("Ordered by %s, with its 95%% bootstrap interval over items.")
        message = message if self.has_intervals else _("Ordered by %s.")
        if self.estimates and self.is_ordered_by_estimate:
            notes.append(_("Ordered by estimated %s.") % self.estimates.measure_name)
            message = _("Plain %s has its 95%% bootstrap interval over topics.")
        return [*filter(None, notes), message % self.leaderboard.order.name, *self.footnotes]


def build_eval_command(leaderboard: Leaderboard, qrels: str = "QRELS", run: str = "RUN") -> str:
    """Return the `poolhouse eval` command if trec_eval cannot read the task's qrels, or else ""."""
    assert leaderboard.scoring
    if not any(
        isinstance(measure, Measure) and measure.definition.detail
        for measure in leaderboard.measures
    ):
        return ""
    options = [f"-l{leaderboard.scoring.settings['relevance_level']}"]
    options += ["--top-grade", str(leaderboard.scoring.version.top_grade)]
    for measure in leaderboard.measures:
        options += [] if measure.needs_languages else ["-m", measure.name]
    return shlex.join(["poolhouse", "eval", *options, qrels, run])


def build_trec_eval_command(
    leaderboard: Leaderboard, qrels: str = "QRELS", run: str = "RUN"
) -> str:
    """Return the trec_eval 9 command for the measures that it supports, or "" if there are none."""
    assert leaderboard.scoring
    options = [
        argument
        for name in build_trec_eval_arguments(leaderboard.measures)
        for argument in ("-m", name)
    ]
    level = leaderboard.scoring.settings["relevance_level"]
    return f"trec_eval -c -l{level} {shlex.join([*options, qrels, run])}" if options else ""


def _format_reference_note(reference: MonolingualReference) -> str:
    run = f"{reference.run} ({reference.team}), " if reference.run else ""
    if reference.is_baseline:
        description = _("the monolingual baseline of %s") % reference.task
    else:
        description = _("the best monolingual run of %s") % reference.task
    return _("%% of monolingual is AP against %(run)s: AP %(score)s, %(judged)s judged.") % {
        "run": run + description,
        "score": format_score(reference.score),
        "judged": format_fraction(reference.judged),
    }
