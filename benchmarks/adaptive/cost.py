"""The judgments that each method needs, and how well the model's intervals hold on the way."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.adaptive.campaigns import (
    AP,
    CAMPAIGNS,
    MAIN_CAMPAIGNS,
    TEXT_CAMPAIGN,
    load_campaign,
)
from benchmarks.adaptive.report import Table
from cranfield.adaptive import ADAPTIVE_METHODS, DEFAULT_ADAPTIVE_METHOD, Posterior, estimate_scores
from cranfield.adaptive.simulation import (
    DEFAULT_BUDGETS,
    TAU_THRESHOLDS,
    AgreementCurve,
    compute_agreement,
    replay_judging,
    simulate_method,
)
from cranfield.measures import Measure, parse_measures
from runs.plots.agreement_curves import AgreementChart
from runs.plots.rendering import render_chart

INTERVAL_BUDGETS = (20, 50, 100)
OTHER_MEASURES = parse_measures(["P@10", "RBP", "nDCG@10"])
MIN_COVERAGE = 0.9
MAX_WIDTH_RATIO = 3
MIN_MEAN_SAVING = 2
MAX_COST_RATIO = 1.1


@dataclass(frozen=True)
class Calibration:
    """The share of runs whose interval holds their score, and the half-width over the RMS error."""

    coverage: float
    width_ratio: float

    def format(self, table: Table) -> str:
        coverage = table.mark_target(f"{self.coverage:.0%}", self.coverage >= MIN_COVERAGE)
        ratio = table.mark_target(f"{self.width_ratio:.1f}x", self.width_ratio < MAX_WIDTH_RATIO)
        return f"{coverage}, {ratio}"


@dataclass(frozen=True)
class Replay:
    """The model's curve, and its calibration by measure name and budget.

    `topic_error` is the RMS error of the differences between runs on a topic, over all budgets.
    """

    curve: AgreementCurve
    calibrations: dict[tuple[str, int], Calibration]
    topic_error: float


def replay_model(
    complete: Posterior,
    budgets: tuple[int, ...] = DEFAULT_BUDGETS,
    other_measures: list[Measure] | None = None,
    seed: int = 0,
) -> Replay:
    """Select items for AP, and estimate AP and `other_measures` from them."""
    all_measures = [AP, *(other_measures or [])]
    truths = estimate_scores(complete, all_measures)
    taus, topic_errors, calibrations = [], [], {}
    replayed_grades = replay_judging(complete, AP, DEFAULT_ADAPTIVE_METHOD, budgets, seed)
    for budget, grades in zip(budgets, replayed_grades, strict=True):
        measures = all_measures if budget in INTERVAL_BUDGETS else [AP]
        estimates = estimate_scores(replace(complete, grades=grades), measures)
        taus.append(compute_agreement(estimates["AP"].topic_mean, truths["AP"].topic_mean))
        topic_variances = (estimates["AP"].topic_mean - truths["AP"].topic_mean).var(axis=0)
        topic_errors.append(max(np.sqrt(topic_variances.mean()), 1e-12))
        for name, estimate in estimates.items():
            truth = truths[name].mean
            is_covered = (estimate.low - 1e-12 <= truth) & (truth <= estimate.high + 1e-12)
            error = max(np.sqrt(np.mean((estimate.mean - truth) ** 2)), 1e-12)
            half_width = np.mean(estimate.high - estimate.low) / 2
            calibrations[name, budget] = Calibration(is_covered.mean(), half_width / error)
    curve = AgreementCurve(DEFAULT_ADAPTIVE_METHOD, budgets, tuple(taus))
    return Replay(curve, calibrations, geometric_mean(topic_errors))


def _replay_campaign(name: str) -> tuple[Replay, list[AgreementCurve]]:
    complete = load_campaign(name).build_complete_posterior()
    published_curves = [
        simulate_method(complete, AP, method)
        for method in ADAPTIVE_METHODS
        if method != DEFAULT_ADAPTIVE_METHOD
    ]
    return replay_model(complete, other_measures=OTHER_MEASURES), published_curves


def get_cost(curve: AgreementCurve, threshold: float) -> float:
    """Return the cost, or the largest budget, which is a lower bound, if it is not reached."""
    return curve.compute_cost(threshold) or curve.budgets[-1]


def measure_costs(executor: Executor, plot_path: Path) -> list[Table]:
    results = dict(zip(CAMPAIGNS, executor.map(_replay_campaign, CAMPAIGNS), strict=True))
    panels = {
        name: [results[name][0].curve, *results[name][1]]
        for name in (*MAIN_CAMPAIGNS, TEXT_CAMPAIGN)
    }
    plot_path.write_bytes(render_chart(AgreementChart(panels), "", "light", "png"))
    return [_tabulate_costs(results), _tabulate_intervals(results)]


def _tabulate_costs(results: dict[str, tuple[Replay, list[AgreementCurve]]]) -> Table:
    header = ["Campaign", "Tau", "Depth-k", "Best published", "Poolhouse", "Saving"]
    table, savings = Table("Judgments per topic", header), {}
    for name, (replay, curves) in results.items():
        depth_curve = next(curve for curve in curves if curve.method == "rank")
        for threshold in TAU_THRESHOLDS:
            best = min(curves, key=lambda curve: get_cost(curve, threshold))
            saving = get_cost(best, threshold) / get_cost(replay.curve, threshold)
            savings[name, threshold] = saving
            table.rows.append(
                [
                    name,
                    f"{threshold:.2f}",
                    depth_curve.format_cost(threshold),
                    f"{best.format_cost(threshold)} ({ADAPTIVE_METHODS[best.method]})",
                    replay.curve.format_cost(threshold),
                    table.mark_target(f"{saving:.1f}x", saving >= 1 / MAX_COST_RATIO),
                ]
            )
    for label, names in (("The first two", MAIN_CAMPAIGNS), ("All five", CAMPAIGNS)):
        mean = geometric_mean(saving for (name, _), saving in savings.items() if name in names)
        cell = table.mark_target(f"{mean:.1f}x", mean >= MIN_MEAN_SAVING)
        table.rows.append([f"{label}, geometric mean", "", "", "", "", cell])
    return table


def _tabulate_intervals(results: dict[str, tuple[Replay, list[AgreementCurve]]]) -> Table:
    header = ["Campaign", "Measure", *(f"At {budget}" for budget in INTERVAL_BUDGETS)]
    table = Table("Coverage, and half-width over RMS error", header)
    for measure in (AP, *OTHER_MEASURES):
        for name in CAMPAIGNS if measure is AP else MAIN_CAMPAIGNS:
            calibrations = results[name][0].calibrations
            cells = [
                calibrations[measure.name, budget].format(table) for budget in INTERVAL_BUDGETS
            ]
            table.rows.append([name, measure.name, *cells])
    return table
