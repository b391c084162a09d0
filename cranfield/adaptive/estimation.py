"""Estimates of the scores that runs would get if the whole pool were judged.

Plausible grades are drawn for the unjudged items, and the ordinary measures score each draw.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cranfield.adaptive.blas_threads import limit_blas_threads
from cranfield.adaptive.posterior import Posterior
from cranfield.adaptive.sensitivity import SENSITIVITY_FUNCTIONS
from cranfield.arrays import BoolArray, FloatArray, IntArray, compute_segment_positions
from cranfield.measures import Measure, MeasureError
from cranfield.measures.judged import Hits, JudgedRankings

DRAW_COUNT = 200
INTERVAL_QUANTILES = (0.025, 0.975)
# The draws assume that the model's form and its fitted variances are right. This allows for both.
INTERVAL_WIDENING = 1.15


@dataclass(frozen=True, eq=False)
class Estimate:
    """One measure's full-pool scores, with 95% intervals from `low` to `high`.

    `mean`, `low` and `high` have an entry per run, and the `topic_` arrays a row per run and a
    column per topic. `samples` has a row of plausible scores of all runs for each draw.
    """

    runs: list[str]
    topics: list[str]
    mean: FloatArray
    low: FloatArray
    high: FloatArray
    topic_mean: FloatArray
    topic_low: FloatArray
    topic_high: FloatArray
    samples: FloatArray

    def compute_win_probability(self, run_index: int, other_index: int) -> float:
        """Return the probability that the first run scores higher. A tie counts as a half."""
        return float(self.compute_win_probabilities(run_index)[other_index])

    def compute_win_probabilities(self, run_index: int) -> FloatArray:
        """Return `compute_win_probability` of one run against each run."""
        differences = self.samples[:, [run_index]] - self.samples
        return (np.sign(differences.round(12)).mean(axis=0) + 1) / 2

    @cached_property
    def expected_tau(self) -> float:
        """The expected Kendall's tau between the order of `mean` and the full pool's order."""
        return compute_expected_tau(self.mean, self.samples)


def compute_expected_tau(scores: FloatArray, samples: FloatArray) -> float:
    """Return 1 minus twice the mean share of pairs that `scores` and a sample order oppositely."""
    ordered = samples[:, np.argsort(scores, kind="stable")].round(12)
    run_count = len(scores)
    discordant_count = sum(
        np.count_nonzero(ordered[:, offset:] < ordered[:, :-offset])
        for offset in range(1, run_count)
    )
    return float(1 - 4 * discordant_count / max(len(samples) * run_count * (run_count - 1), 1))


def is_estimable(measure: Measure) -> bool:
    """Return whether `measure` is AP, P, RBP or nDCG, with no argument that reads grade 0."""
    return (
        measure.definition.name in SENSITIVITY_FUNCTIONS
        and not measure.judged_only
        and measure.arguments.get("rel") != 0
        and not measure.arguments.get("gains", {}).get(0)
    )


def check_estimable(measure: Measure) -> None:
    if not is_estimable(measure):
        raise MeasureError(f"{measure.name} cannot be estimated. Use AP, P@k, RBP or nDCG@k.")


@limit_blas_threads
def estimate_scores(
    posterior: Posterior,
    measures: Sequence[Measure],
    draw_count: int = DRAW_COUNT,
    *,
    drop_topics_without_relevant: bool = False,
) -> dict[str, Estimate]:
    """Return each measure's estimate by name. The same input always gives the same result.

    With `drop_topics_without_relevant`, each draw's mean is over the topics in which it has a grade
    that reaches the relevance level of `posterior.settings`.
    """
    for measure in measures:
        check_estimable(measure)
    estimates = {}
    topic_level = posterior.settings.relevance_level if drop_topics_without_relevant else 0
    for levels in dict.fromkeys(map(posterior.get_levels, measures)):
        group = [measure for measure in measures if posterior.get_levels(measure) == levels]
        drawn_levels = tuple(sorted({*levels, topic_level or levels[0]}))
        draws, top_grades = _draw_scores(posterior, group, drawn_levels, draw_count)
        for measure, scores in zip(group, draws, strict=True):
            estimates[measure.name] = _summarize_draws(
                posterior, measure, scores, top_grades >= topic_level
            )
    return {measure.name: estimates[measure.name] for measure in measures}


def _draw_scores(
    posterior: Posterior, measures: list[Measure], levels: tuple[int, ...], draw_count: int
) -> tuple[FloatArray, IntArray]:
    """Return scores by measure, draw, run and topic, and the top grade by draw and topic."""
    pool = posterior.pool
    rankings = pool.get_scored_rankings(posterior.settings)
    if None not in (cutoffs := [measure.arguments.get("k") for measure in measures]):
        depth = max(filter(None, cutoffs))
        rankings = replace(rankings, pooled=rankings.pooled.truncate_at_depth(depth))
    if posterior.is_unjudged.any():
        draws = posterior.draw_grades(levels, draw_count, np.random.default_rng(0))
    else:
        draws, draw_count = iter([np.maximum(posterior.grades, 0)]), 1
    scores = np.empty((len(measures), draw_count, len(pool.runs) * len(pool.topics)))
    top_grades = np.empty((draw_count, len(pool.topics)), int)
    # A draw has few relevant items, so their hits are looked up instead of filtering all hits.
    hit_rows = np.arange(len(rankings.pooled.rank), dtype=np.uint32)
    hit_rows_by_item = pool.build_run_matrix(hit_rows, rankings.pooled).tocsc()
    for index, grades in enumerate(draws):
        items = np.flatnonzero(grades >= levels[0])
        rows = np.sort(hit_rows_by_item[:, items].data).astype(np.intp)
        judged = _apply_grades(rankings, rows, items, pool.item_topics, grades)
        scores[:, index] = [measure.score(judged) for measure in measures]
        top_grades[index] = judged.ideal.max_per_ranking(judged.ideal.label)
    return scores.reshape(len(measures), draw_count, len(pool.runs), -1), top_grades


def _apply_grades(
    rankings: JudgedRankings,
    rows: IntArray,
    items: IntArray,
    item_topics: IntArray,
    grades: IntArray,
) -> JudgedRankings:
    """Return `rankings` with only the relevant `items`, whose hits are at `rows`, graded."""
    hits = rankings.pooled
    items = items[np.lexsort((-grades[items], item_topics[items]))]
    ideal_ranks = compute_segment_positions(np.bincount(item_topics[items]))
    return replace(
        rankings,
        pooled=Hits(
            hits.rankings, hits.ranking[rows], hits.rank[rows], grades.take(hits.label[rows])
        ),
        ideal=Hits(rankings.ideal.rankings, item_topics[items], ideal_ranks, grades[items]),
    )


def _summarize_draws(
    posterior: Posterior, measure: Measure, scores: FloatArray, is_counted: BoolArray
) -> Estimate:
    samples = np.stack(
        [
            measure.summarize(draw[:, topics]) if topics.any() else np.zeros(len(draw))
            for draw, topics in zip(scores, is_counted, strict=True)
        ]
    )
    return Estimate(
        posterior.pool.runs,
        posterior.pool.topics,
        *_compute_interval(samples),
        *_compute_interval(scores),
        samples,
    )


def _compute_interval(draws: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the mean over the first axis, and the bounds of an interval that includes it."""
    # Summing differences keeps a score that no draw changes exact.
    mean = draws[0] + (draws - draws[0]).mean(axis=0)
    quantiles = np.quantile(draws, INTERVAL_QUANTILES, axis=0, method="weibull")
    low, high = np.clip(
        mean + INTERVAL_WIDENING * (quantiles - mean), draws.min(axis=0), draws.max(axis=0)
    )
    return mean, np.minimum(low, mean), np.maximum(high, mean)
