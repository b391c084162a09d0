"""How each method treats a run that alone finds relevant documents, a team that is left out of
the pool, and assessors who err."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy.stats import rankdata

from benchmarks.adaptive.campaigns import (
    AP,
    MAIN_CAMPAIGNS,
    POOL_DEPTH,
    Campaign,
    build_judgments,
    get_team,
    load_campaign,
)
from benchmarks.adaptive.report import Table
from cranfield.adaptive import ADAPTIVE_METHODS, DEFAULT_ADAPTIVE_METHOD, Posterior
from cranfield.adaptive.simulation import compute_agreement, replay_judging, score_as_method

METHODS = (DEFAULT_ADAPTIVE_METHOD, "rank", "mtf", "maxmean", "hedge")
METHOD_LABELS = [ADAPTIVE_METHODS[method] for method in METHODS]
BUDGETS = (20, 50)
ERROR_RATE = 0.1


def _add_unique_run(campaign: Campaign) -> Campaign:
    """Add a run of new documents, with half as many relevant ones as each topic's pool had."""
    complete, generator = campaign.build_complete_posterior(), np.random.default_rng(0)
    rank_weights = 1 / (np.arange(POOL_DEPTH) + 15)
    rows = []
    relevant_counts = complete.pool.sum_per_topic(complete.grades > 0)
    for topic, relevant_count in zip(complete.pool.topics, relevant_counts, strict=True):
        count = int(np.clip(relevant_count // 2, 1, 0.6 * POOL_DEPTH))
        indexes = generator.choice(POOL_DEPTH, count, False, rank_weights / rank_weights.sum())
        rows += [(topic, f"unique{i}", -float(i), int(i in indexes)) for i in range(POOL_DEPTH)]
    run = pl.DataFrame(rows, ["topic", "document", "score", "grade"], orient="row")
    judgments = pl.concat([campaign.judgments, run.drop("score")])
    return Campaign(judgments, {**campaign.runs, "unique": run.drop("grade")})


def _score_runs(complete: Posterior, grades: np.ndarray, method: str) -> np.ndarray:
    return score_as_method(replace(complete, grades=grades), AP, method).mean


def _measure_unique_run(name: str) -> list[list[str]]:
    complete = _add_unique_run(load_campaign(name)).build_complete_posterior()

    def describe_last_run(grades: np.ndarray, method: str) -> str:
        scores = _score_runs(complete, grades, method)
        return f"{rankdata(-scores, 'min')[-1]:.0f} ({scores[-1]:.3f})"

    truth = describe_last_run(complete.grades, DEFAULT_ADAPTIVE_METHOD)
    columns = [
        [
            describe_last_run(grades, method)
            for grades in replay_judging(complete, AP, method, BUDGETS)
        ]
        for method in METHODS
    ]
    return [
        [name, str(budget), truth, *cells] for budget, *cells in zip(BUDGETS, *columns, strict=True)
    ]


def _measure_left_out_team(name: str, team: str) -> np.ndarray:
    """Return, for each method and each run of `team`, how many places it falls when not pooled."""
    campaign = load_campaign(name)
    other_runs = {key: run for key, run in campaign.runs.items() if get_team(key) != team}
    complete = campaign.build_complete_posterior()
    reduced = replace(campaign, runs=other_runs).build_complete_posterior()
    true_ranks = rankdata(-_score_runs(complete, complete.grades, DEFAULT_ADAPTIVE_METHOD))
    is_left_out = np.array([key not in other_runs for key in complete.pool.runs])
    falls = []
    for method in METHODS:
        [reduced_grades] = replay_judging(reduced, AP, method, BUDGETS[:1])
        grades = complete.pool.align_grades(build_judgments(reduced, reduced_grades))
        falls.append((rankdata(-_score_runs(complete, grades, method)) - true_ranks)[is_left_out])
    return np.array(falls)


def _measure_assessor_error(name: str) -> list[list[str]]:
    complete = load_campaign(name).build_complete_posterior()
    true_scores = score_as_method(complete, AP, DEFAULT_ADAPTIVE_METHOD).topic_mean
    is_relevant = complete.grades > 0
    is_flipped = np.random.default_rng(0).random(len(is_relevant)) < ERROR_RATE
    noisy = replace(complete, grades=(is_relevant ^ is_flipped).astype(int))

    def describe_agreement(grades: np.ndarray, method: str) -> str:
        scores = score_as_method(replace(noisy, grades=grades), AP, method).topic_mean
        return f"{compute_agreement(scores, true_scores):.2f}"

    whole_pool = describe_agreement(noisy.grades, DEFAULT_ADAPTIVE_METHOD)
    columns = [
        [
            describe_agreement(grades, method)
            for grades in replay_judging(noisy, AP, method, BUDGETS)
        ]
        for method in METHODS
    ]
    return [
        [name, str(budget), whole_pool, *cells]
        for budget, *cells in zip(BUDGETS, *columns, strict=True)
    ]


def measure_fairness(executor: Executor) -> list[Table]:
    header = ["Campaign", "Budget", "Whole pool", *METHOD_LABELS]
    unique = Table("Rank (and AP) of a run that alone finds relevant documents", header)
    noise = Table(f"Tau with the true order, when {ERROR_RATE:.0%} of grades are flipped", header)
    for table, measure in ((unique, _measure_unique_run), (noise, _measure_assessor_error)):
        for rows in executor.map(measure, MAIN_CAMPAIGNS):
            table.rows += rows
    left_out = Table(
        f"Ranks lost by the runs of a team that is not pooled, at {BUDGETS[0]}: mean (worst)",
        ["Campaign", *METHOD_LABELS],
    )
    for name in MAIN_CAMPAIGNS:
        teams = sorted(set(map(get_team, load_campaign(name).runs)))
        falls = np.hstack(list(executor.map(partial(_measure_left_out_team, name), teams)))
        left_out.rows.append([name, *(f"{row.mean():z.1f} ({row.max():.0f})" for row in falls)])
    return [unique, left_out, noise]
