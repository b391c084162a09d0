"""`select`, `estimate` and `simulate`: the entry points that accept paths, dicts and frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cranfield.adaptive.estimation import Estimate, check_estimable, estimate_scores
from cranfield.adaptive.inputs import AdaptiveInputs
from cranfield.adaptive.selection import (
    ADAPTIVE_METHODS,
    DEFAULT_ADAPTIVE_METHOD,
    check_method,
    select_items,
)
from cranfield.adaptive.simulation import DEFAULT_BUDGETS, AgreementCurve, simulate_method
from cranfield.api import QrelsLike, RunsLike, emit_input_warnings, index_runs_by_name
from cranfield.diagnostics import Report
from cranfield.formats.scores import SUMMARY_TOPIC
from cranfield.measures import Measure, MeasureError, parse_measures
from cranfield.registry import check_argument


@dataclass(frozen=True, eq=False)
class Estimation:
    """The result of `estimate`. `judged_count` of the pool's `item_count` items have a grade."""

    estimates: dict[str, Estimate]
    judged_count: int
    item_count: int

    def to_frame(self, per_topic: bool = False) -> pl.DataFrame:
        """Return the columns run, measure, topic, estimate, low and high, grouped by run."""
        rows = []
        for run_index, run in enumerate(next(iter(self.estimates.values())).runs):
            for name, value in self.estimates.items():
                if per_topic:
                    columns = value.topic_mean, value.topic_low, value.topic_high
                    cells = zip(value.topics, *(array[run_index] for array in columns), strict=True)
                    rows += [(run, name, *topic_cells) for topic_cells in cells]
                summary = (array[run_index] for array in (value.mean, value.low, value.high))
                rows.append((run, name, SUMMARY_TOPIC, *summary))
        schema = dict.fromkeys(["run", "measure", "topic"], pl.String)
        number_schema = dict.fromkeys(["estimate", "low", "high"], pl.Float64)
        return pl.DataFrame(rows, {**schema, **number_schema}, orient="row")

    def compute_win_probabilities(self) -> pl.DataFrame:
        """Return measure, run, other and the probability that run scores higher than other."""
        return pl.DataFrame(
            [
                (name, run, other, probability)
                for name, value in self.estimates.items()
                for run_index, run in enumerate(value.runs)
                for other, probability in zip(
                    value.runs, value.compute_win_probabilities(run_index).tolist(), strict=True
                )
                if other != run
            ],
            {"measure": pl.String, "run": pl.String, "other": pl.String, "probability": pl.Float64},
            orient="row",
        )


def _parse_estimable_measures(names: str | Iterable[str]) -> list[Measure]:
    measures = parse_measures(names)
    if not measures:
        raise MeasureError("measures is empty. Give at least one, such as AP.")
    for measure in measures:
        check_estimable(measure)
    return measures


def select_from_inputs(
    inputs: AdaptiveInputs, count: int, measures: str | Iterable[str], method: str
) -> pl.DataFrame:
    check_method(method)
    parsed_measures = _parse_estimable_measures(measures)
    posterior = inputs.read_posterior()
    objectives = [(posterior, measure) for measure in parsed_measures]
    return select_items(objectives, count, method, inputs.pending).select("topic", "document")


def estimate_from_inputs(inputs: AdaptiveInputs, measures: str | Iterable[str]) -> Estimation:
    parsed_measures = _parse_estimable_measures(measures)
    posterior = inputs.read_posterior()
    item_count, judged_count = posterior.count_pool_items()
    return Estimation(estimate_scores(posterior, parsed_measures), judged_count, item_count)


def simulate_from_inputs(
    inputs: AdaptiveInputs, measure: str, methods: Iterable[str], budgets: Iterable[int]
) -> list[AgreementCurve]:
    measures, methods = _parse_estimable_measures(measure), list(dict.fromkeys(methods))
    budgets = sorted(set(budgets))
    check_argument(len(measures) == 1, f"measure must name one measure, got {measure}.")
    check_argument(budgets and budgets[0] >= 1, f"budgets must be at least 1, got {budgets}.")
    check_argument(len(inputs.runs) >= 2, f"An order needs two runs, got {len(inputs.runs)}.")
    for method in methods:
        check_method(method)
    complete = inputs.read_complete_posterior(measures[0])
    return [simulate_method(complete, measures[0], method, budgets) for method in methods]


def select(
    qrels: QrelsLike,
    runs: RunsLike,
    measures: str | Iterable[str] = "AP",
    *,
    depth: int,
    count: int,
    method: str = DEFAULT_ADAPTIVE_METHOD,
    **options: Any,
) -> pl.DataFrame:
    """Return the next `count` items (topic, document) of the runs' depth-k pool to judge.

    `qrels` has the judgments so far, and may be empty. `options` are `relevance_level`,
    `model_labels` (qrels), `documents` (a path, or a dict of texts by id) and `encoding`.
    """
    reports: list[Report] = []
    inputs = AdaptiveInputs(qrels, index_runs_by_name(runs), depth, reports.append, **options)
    items = select_from_inputs(inputs, count, measures, method)
    emit_input_warnings(reports)
    return items


def estimate(
    qrels: QrelsLike,
    runs: RunsLike,
    measures: str | Iterable[str] = "AP",
    *,
    depth: int,
    **options: Any,
) -> Estimation:
    """Estimate each run's score if the whole depth-k pool were judged. `options` are `select`'s."""
    reports: list[Report] = []
    inputs = AdaptiveInputs(qrels, index_runs_by_name(runs), depth, reports.append, **options)
    estimation = estimate_from_inputs(inputs, measures)
    emit_input_warnings(reports)
    return estimation


def simulate(
    qrels: QrelsLike,
    runs: RunsLike,
    measure: str = "AP",
    *,
    depth: int,
    methods: Iterable[str] = tuple(ADAPTIVE_METHODS),
    budgets: Sequence[int] = DEFAULT_BUDGETS,
    **options: Any,
) -> list[AgreementCurve]:
    """Replay each of `methods` on the complete `qrels`. `budgets` are judgments per topic."""
    reports: list[Report] = []
    inputs = AdaptiveInputs(qrels, index_runs_by_name(runs), depth, reports.append, **options)
    curves = simulate_from_inputs(inputs, measure, methods, budgets)
    emit_input_warnings(reports)
    return curves
