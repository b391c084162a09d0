"""Replays judging on known grades, to measure how many judgments a method needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import kendalltau

from cranfield.adaptive.blas_threads import limit_blas_threads
from cranfield.adaptive.estimation import Estimate, estimate_scores
from cranfield.adaptive.experimental_design import ExperimentalDesign, select_by_model
from cranfield.adaptive.posterior import Posterior
from cranfield.adaptive.published_methods import select_by_published_method
from cranfield.adaptive.selection import DEFAULT_ADAPTIVE_METHOD, check_method, get_round_size
from cranfield.arrays import FloatArray, IntArray
from cranfield.measures import Measure

# Mean numbers of judgments per topic.
DEFAULT_BUDGETS = (5, 10, 20, 30, 50, 75, 100, 150, 200, 300)
TAU_THRESHOLDS = (0.9, 0.95)
TOPIC_SAMPLE_COUNT = 60


@dataclass(frozen=True)
class AgreementCurve:
    """A method's Kendall's tau with the full pool's order of runs, at each of `budgets`."""

    method: str
    budgets: tuple[int, ...]
    taus: tuple[float, ...]

    def compute_cost(self, threshold: float) -> float | None:
        """Return the budget from which tau stays at `threshold` or above, or None if none does."""
        last_below = max((i for i, tau in enumerate(self.taus) if tau < threshold), default=None)
        if last_below is None:
            return self.budgets[0]
        if last_below == len(self.taus) - 1:
            return None
        pair = slice(last_below, last_below + 2)
        return float(np.interp(threshold, self.taus[pair], self.budgets[pair]))

    def format_cost(self, threshold: float) -> str:
        cost = self.compute_cost(threshold)
        return f">{self.budgets[-1]}" if cost is None else f"{cost:.0f}"


@limit_blas_threads
def _select_round(posterior: Posterior, measure: Measure, count: int, seed: int) -> IntArray:
    item_count = len(posterior.grades)
    designs = [(ExperimentalDesign(posterior, measure), np.arange(item_count))]
    return select_by_model(designs, item_count, count, seed)[0]


def replay_judging(
    complete: Posterior, measure: Measure, method: str, budgets: Sequence[int], seed: int = 0
) -> Iterator[IntArray]:
    """Yield the grades that `method` has asked for at each of the ascending `budgets`.

    `complete` has the grade of every item. Items that were not asked for have the grade -1.
    `seed` varies the items that the model selects at random.
    """
    check_method(method)
    pool, topic_count = complete.pool, len(complete.pool.topics)
    counts = [min(budget * topic_count, int(pool.is_pooled.sum())) for budget in budgets]
    grades, judged_count = np.full(len(pool.items), -1), 0
    if method != DEFAULT_ADAPTIVE_METHOD:
        outcomes = (complete.grades >= complete.get_levels(measure)[0]).astype(int)
        order = select_by_published_method(pool, method, outcomes, pool.is_pooled, counts[-1])
    for count in counts:
        while judged_count < count:
            if method == DEFAULT_ADAPTIVE_METHOD:
                size = min(get_round_size(judged_count, topic_count), count - judged_count)
                indexes = _select_round(replace(complete, grades=grades), measure, size, seed)
            else:
                indexes = order[judged_count:count]
            grades[indexes] = complete.grades[indexes]
            judged_count += len(indexes)
        yield grades.copy()


def score_as_method(posterior: Posterior, measure: Measure, method: str) -> Estimate:
    """Return the model's estimate, or for another `method` the scores with unjudged items at 0."""
    if method != DEFAULT_ADAPTIVE_METHOD:
        posterior = replace(posterior, grades=np.maximum(posterior.grades, 0))
    return estimate_scores(posterior, [measure])[measure.name]


def compute_agreement(scores: FloatArray, true_scores: FloatArray) -> float:
    """Return the mean Kendall's tau over random halves of the topics, which are the columns."""
    topic_count, generator = scores.shape[1], np.random.default_rng(0)
    halves = np.array(
        [generator.permutation(topic_count) < topic_count / 2 for _ in range(TOPIC_SAMPLE_COUNT)]
    )
    means, true_means = ((halves @ values.T).round(12) for values in (scores, true_scores))
    # Tau is undefined where a side ties all runs. That is agreement only if both sides do.
    taus = kendalltau(means, true_means, axis=1).statistic
    is_all_tied = (np.ptp(means, axis=1) == 0) & (np.ptp(true_means, axis=1) == 0)
    return float(np.where(np.isnan(taus), is_all_tied, taus).mean())


def simulate_method(
    complete: Posterior, measure: Measure, method: str, budgets: Sequence[int] = DEFAULT_BUDGETS
) -> AgreementCurve:
    """Return the agreement of `method` with the scores under `complete`, which has every grade."""
    true_scores = score_as_method(complete, measure, method).topic_mean
    taus = [
        compute_agreement(
            score_as_method(replace(complete, grades=grades), measure, method).topic_mean,
            true_scores,
        )
        for grades in replay_judging(complete, measure, method, budgets)
    ]
    return AgreementCurve(method, tuple(budgets), tuple(taus))
