"""Estimates from a stratified sample of the pool. Their reference is NIST's sample_eval."""

from collections.abc import Iterator

import numpy as np

from cranfield.arrays import BoolArray, FloatArray, compute_segment_positions, divide_or_zero
from cranfield.measures.details import JudgmentDetails
from cranfield.measures.judged import Hits, JudgedRankings
from cranfield.measures.registry import register_measure

# The length of a TREC run, to which sample_eval cuts rankings and the ideal ranking.
DEFAULT_DEPTH = 1000
# With no judged document of a stratum above a rank, a third of the stratum counts as relevant.
RELEVANT_SMOOTHING, JUDGED_SMOOTHING = 0.00001, 0.00003


@register_measure("xinfAP", detail="stratum", is_estimate=True)
def compute_extended_inferred_ap(
    judged: JudgedRankings, *, k: int = DEFAULT_DEPTH, rel: int = 1
) -> FloatArray:
    """An estimate of AP from a stratified sample of the pool (Yilmaz, Kanoulas and Aslam, 2008).
    Each judged document stands for its stratum's size over the number judged there. k is 1000 by
    default."""
    details, pooled = judged.get_details(), judged.pooled.truncate_at_depth(k)
    is_relevant, is_judged = pooled.label >= rel, pooled.label >= 0
    hits = pooled.filter_by_mask(is_relevant)
    relevant_above = np.zeros(len(hits.rank))
    for is_in_stratum in _iterate_stratum_masks(details, pooled):
        pooled_count, judged_count, relevant_count = (
            pooled.count_above(is_in_stratum & mask)[is_relevant]
            for mask in (True, is_judged, is_relevant)
        )
        relevant_above += (
            pooled_count * (relevant_count + RELEVANT_SMOOTHING) / (judged_count + JUDGED_SMOOTHING)
        )
    weights = _get_weights(details)
    relevant_counts = np.bincount(
        details.topic, weights * (details.grade >= rel), details.topic_count
    )
    return divide_or_zero(
        hits.sum_per_ranking(weights[hits.get_rows()] * (1 + relevant_above) / hits.rank),
        judged.repeat_per_run(relevant_counts),
    )


@register_measure("infNDCG", detail="stratum", is_estimate=True)
def compute_inferred_ndcg(judged: JudgedRankings, *, k: int = DEFAULT_DEPTH) -> FloatArray:
    """An estimate of nDCG from the same sample. In each stratum, the ranking's judged documents
    stand for all that it retrieved there, and the ideal ranking has each grade's estimated number
    of documents. k is 1000 by default. The estimate can exceed 1."""
    details, pooled = judged.get_details(), judged.pooled.truncate_at_depth(k)
    dcg = np.zeros(pooled.rankings)
    for is_in_stratum in _iterate_stratum_masks(details, pooled):
        hits = pooled.filter_by_mask(is_in_stratum)
        sample = hits.filter_by_mask(hits.label >= 0)
        sample_dcg = sample.sum_per_ranking(sample.label / np.log2(sample.rank + 1))
        dcg += divide_or_zero(sample_dcg * hits.count, sample.count)
    if (key := ("inferred ideal DCG", k)) not in details.cache:
        details.cache[key] = _estimate_ideal_dcg(details, k)
    return divide_or_zero(dcg, judged.repeat_per_run(details.cache[key]))


def _iterate_stratum_masks(details: JudgmentDetails, hits: Hits) -> Iterator[BoolArray]:
    strata = details.stratum[hits.get_rows()]
    return (strata == stratum for stratum in np.flatnonzero(np.bincount(strata)))


def _count_by_stratum(details: JudgmentDetails, mask: BoolArray) -> FloatArray:
    """Return the number of judgments in `mask`, with a row per topic and a column per stratum."""
    width = int(details.stratum.max()) + 1
    cells = details.topic * width + details.stratum
    return np.bincount(cells, mask, details.topic_count * width).reshape(-1, width)


def _get_stratum_sizes(details: JudgmentDetails) -> tuple[FloatArray, FloatArray]:
    """Return `_count_by_stratum` of all documents, and of the judged ones."""
    if (key := ("stratum sizes",)) not in details.cache:
        masks = np.ones(len(details.grade), bool), details.grade >= 0
        details.cache[key] = tuple(_count_by_stratum(details, mask) for mask in masks)
    return details.cache[key]


def _get_weights(details: JudgmentDetails) -> FloatArray:
    """Return, for each judgment, the number of its stratum's documents that it stands for."""
    return divide_or_zero(*_get_stratum_sizes(details))[details.topic, details.stratum]


def _estimate_ideal_dcg(details: JudgmentDetails, k: int) -> FloatArray:
    sizes, judged_sizes = _get_stratum_sizes(details)
    ideal_dcg, filled_counts = np.zeros(details.topic_count), np.zeros(details.topic_count, int)
    for grade in np.unique(details.grade[details.grade > 0])[::-1]:
        sample_counts = _count_by_stratum(details, details.grade == grade)
        estimates = divide_or_zero(sample_counts * sizes, judged_sizes).cumsum(axis=1)[:, -1]
        counts = (estimates + 0.5).astype(int)
        # sample_eval tests the depth after it adds a rank, so each grade past k still adds one.
        kept_counts = np.minimum(counts, np.maximum(k - filled_counts, 1))
        topics = np.repeat(np.arange(details.topic_count), kept_counts)
        ranks = filled_counts[topics] + compute_segment_positions(kept_counts)
        ideal_dcg += np.bincount(topics, grade / np.log2(ranks + 1), details.topic_count)
        filled_counts += counts
    return ideal_dcg
