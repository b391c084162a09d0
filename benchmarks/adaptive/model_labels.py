"""What simulated model labels save, and what misleading ones cost.

A label is drawn from the confusion matrix of one of LLMJudge's models, given the true grade. The
errors are independent of the runs, which flatters a real model; the favouring labels test that.
"""

from concurrent.futures import Executor
from functools import cache
from itertools import product
from statistics import geometric_mean

import numpy as np
import polars as pl
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from benchmarks.adaptive.campaigns import (
    AP,
    DATA_DIRECTORY,
    MAIN_CAMPAIGNS,
    POOL_DEPTH,
    build_judgments,
    load_campaign,
)
from benchmarks.adaptive.cost import (
    INTERVAL_BUDGETS,
    MAX_COST_RATIO,
    MIN_COVERAGE,
    Replay,
    get_cost,
    replay_model,
)
from benchmarks.adaptive.report import Table
from cranfield import read_qrels
from cranfield.adaptive import Posterior, estimate_scores
from cranfield.adaptive.simulation import DEFAULT_BUDGETS, TAU_THRESHOLDS, AgreementCurve

GRADES = (0, 1, 2, 3)
NO_LABELS, BEST, MEDIAN = "None", "The best model's", "The median model's"
RANDOM, FAVOURING = "Random", "Favouring one run"
CONDITIONS = (NO_LABELS, BEST, MEDIAN, RANDOM, FAVOURING)
# On ehealth2016, tau stays near 0.95 over a wide range of budgets, so one replay's cost is noisy.
SEED_COUNTS = {"tar2017": 3, "ehealth2016": 8}
BUDGETS = DEFAULT_BUDGETS[:7]


@cache
def _load_confusion_matrices() -> list[np.ndarray]:
    """Return the share of each label for each true grade, for all models, by descending kappa."""
    directory = DATA_DIRECTORY / "llmjudge"
    truth, results = read_qrels(directory / "qrels.txt.gz").judgments, []
    for path in sorted((directory / "models").iterdir()):
        pairs = truth.join(read_qrels(path).judgments, on=["topic", "document"])
        columns = pairs["grade"].to_numpy(), pairs["grade_right"].to_numpy()
        matrix = confusion_matrix(*columns, labels=GRADES, normalize="true")
        results.append((cohen_kappa_score(*columns), matrix))
    return [matrix for _, matrix in sorted(results, key=lambda result: -result[0])]


def _simulate_labels(complete: Posterior, condition: str, seed: int) -> pl.DataFrame:
    generator, matrices = np.random.default_rng(seed), _load_confusion_matrices()
    if condition == RANDOM:
        return build_judgments(complete, generator.choice(GRADES, len(complete.grades)))
    matrix = matrices[len(matrices) // 2 if condition == MEDIAN else 0]
    labels = generator.multinomial(1, matrix[complete.grades]).argmax(axis=1)
    if condition == FAVOURING:
        # Every pooled document of a run from the middle of the leaderboard gets the top label.
        pool = complete.pool
        order = np.argsort(estimate_scores(complete, [AP])["AP"].mean)
        hits = pool.hits.truncate_at_depth(POOL_DEPTH)
        is_favoured = hits.ranking // len(pool.topics) == order[len(order) // 2 + seed % 3]
        labels[hits.label[is_favoured]] = GRADES[-1]
    return build_judgments(complete, labels)


def _replay_condition(case: tuple[str, str, int]) -> Replay:
    name, condition, seed = case
    campaign, labels = load_campaign(name), None
    if condition != NO_LABELS:
        labels = _simulate_labels(campaign.build_complete_posterior(), condition, seed)
    return replay_model(campaign.build_complete_posterior(labels), BUDGETS, seed=seed)


def measure_model_labels(executor: Executor) -> list[Table]:
    cases = [
        (name, condition, seed)
        for name, condition in product(MAIN_CAMPAIGNS, CONDITIONS)
        for seed in range(SEED_COUNTS[name])
    ]
    results = dict(zip(cases, executor.map(_replay_condition, cases), strict=True))
    header = ["Campaign", "Simulated labels", *(f"Tau {tau:.2f}" for tau in TAU_THRESHOLDS)]
    table = Table("Human judgments per topic", [*header, "Cost", "Error", "Coverage"])
    for name in MAIN_CAMPAIGNS:
        costs, errors = {}, {}
        for condition in CONDITIONS:
            replays = [results[name, condition, seed] for seed in range(SEED_COUNTS[name])]
            taus = np.mean([replay.curve.taus for replay in replays], axis=0)
            curve = AgreementCurve(condition, BUDGETS, tuple(taus))
            costs[condition] = geometric_mean(get_cost(curve, tau) for tau in TAU_THRESHOLDS)
            ratio = costs[condition] / costs[NO_LABELS]
            errors[condition] = geometric_mean(replay.topic_error for replay in replays)
            coverage = np.mean(
                [
                    replay.calibrations["AP", budget].coverage
                    for replay, budget in product(replays, INTERVAL_BUDGETS)
                ]
            )
            table.rows.append(
                [
                    name,
                    condition,
                    *map(curve.format_cost, TAU_THRESHOLDS),
                    table.mark_target(f"{ratio:.2f}x", ratio <= MAX_COST_RATIO),
                    f"{errors[condition] / errors[NO_LABELS]:.2f}x",
                    table.mark_target(f"{coverage:.0%}", coverage >= MIN_COVERAGE),
                ]
            )
    return [table]
