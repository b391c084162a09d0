"""How much each run's score on a topic changes with the relevance of each item.

These are derivatives of the expected score, with every item at its probability of relevance.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cranfield.adaptive.indexed_pool import IndexedPool
from cranfield.arrays import FloatArray, compute_segment_starts
from cranfield.measures import Measure
from cranfield.measures.judged import Hits


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """The derivative for a run and an item is `hit_terms` - `scores` * `item_terms`.

    `hit_terms` has an entry per hit, and is 0 for an item that the run lacks. `scores` has the
    expected score of each ranking, and `item_terms` each item's relative effect on the normalizer.
    """

    hit_terms: FloatArray
    scores: FloatArray
    item_terms: FloatArray


def _accumulate(hits: Hits, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the sum of `values` over the hits before each hit, and before each ranking.

    Both arrays end with one more entry, the sum of all values.
    """
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums, sums[np.append(compute_segment_starts(hits.count), len(values))]


def _differentiate_ap(
    pool: IndexedPool, hits: Hits, probabilities: FloatArray, measure: Measure
) -> Sensitivity:
    # A topic counts as having at least one relevant item, as it does if this item is one.
    relevant_counts = pool.sum_per_topic(probabilities)
    relevant_counts += np.exp(-relevant_counts)
    hit_probabilities = probabilities.take(hits.label)
    normalizers = np.tile(relevant_counts, len(pool.runs))
    # A relevant item adds the precision at its own rank.
    sums, bounds = _accumulate(hits, hit_probabilities)
    terms = sums[:-1]
    terms -= np.repeat(bounds[:-1] - 1, hits.count)
    terms /= hits.rank
    scores = hits.sum_per_ranking(hit_probabilities * terms) / normalizers
    # It also raises the precision at each relevant item below it.
    sums, bounds = _accumulate(hits, hit_probabilities / hits.rank)
    terms += np.repeat(bounds[1:], hits.count)
    terms -= sums[1:]
    terms /= np.repeat(normalizers, hits.count)
    return Sensitivity(terms, scores, 1 / relevant_counts[pool.item_topics])


def _build_linear_sensitivity(
    hits: Hits, probabilities: FloatArray, hit_terms: FloatArray, item_terms: FloatArray
) -> Sensitivity:
    scores = hits.sum_per_ranking(hit_terms * probabilities[hits.label])
    return Sensitivity(hit_terms, scores, item_terms)


def _differentiate_precision(
    pool: IndexedPool, hits: Hits, probabilities: FloatArray, measure: Measure
) -> Sensitivity:
    terms = np.full(len(hits.rank), 1 / measure.arguments["k"])
    return _build_linear_sensitivity(hits, probabilities, terms, np.zeros(len(probabilities)))


def _differentiate_rbp(
    pool: IndexedPool, hits: Hits, probabilities: FloatArray, measure: Measure
) -> Sensitivity:
    persistence = (measure.definition.parameters | measure.arguments)["p"]
    terms = (1 - persistence) * persistence ** (hits.rank - 1.0)
    return _build_linear_sensitivity(hits, probabilities, terms, np.zeros(len(probabilities)))


def _differentiate_ndcg(
    pool: IndexedPool, hits: Hits, probabilities: FloatArray, measure: Measure
) -> Sensitivity:
    """Differentiate nDCG as if all relevant items had the same grade."""
    relevant_counts = np.maximum(pool.sum_per_topic(probabilities), 1)
    cutoff = measure.arguments.get("k") or len(probabilities)
    ranks = np.arange(1, int(min(relevant_counts.max() + 1, cutoff)) + 1)
    ideal = np.interp(relevant_counts, ranks, np.cumsum(1 / np.log2(ranks + 1)))
    next_gains = np.where(relevant_counts < cutoff, 1 / np.log2(relevant_counts + 2), 0)
    terms = 1 / np.log2(hits.rank + 1) / ideal[hits.ranking % len(pool.topics)]
    item_terms = (next_gains / ideal)[pool.item_topics]
    return _build_linear_sensitivity(hits, probabilities, terms, item_terms)


# By the name of a measure's definition. The hits are already cut at the measure's cutoff.
SENSITIVITY_FUNCTIONS: dict[
    str, Callable[[IndexedPool, Hits, FloatArray, Measure], Sensitivity]
] = {
    "AP": _differentiate_ap,
    "P": _differentiate_precision,
    "RBP": _differentiate_rbp,
    "nDCG": _differentiate_ndcg,
}
