"""Measures of diversity, on qrels by subtopic. Their reference is NIST's ndeval."""

import numpy as np

from cranfield.arrays import FloatArray, IntArray, compute_segment_positions, divide_or_zero
from cranfield.measures.details import JudgmentDetails
from cranfield.measures.judged import Hits, JudgedRankings
from cranfield.measures.registry import register_measure

# Bounds the terms of ERR_IA's divisor. Only an alpha below 0.0001 gives later ones any weight.
MAX_DIVISOR_TERMS = 10**6


@register_measure("alpha_nDCG", aliases=("alpha-nDCG",), detail="subtopics", reads="relevant")
def compute_alpha_ndcg(
    judged: JudgedRankings, *, k: int, alpha: float = 0.5, rel: int = 1
) -> FloatArray:
    """α-nDCG (Clarke and others, 2008). A document gains (1 - alpha)^n for each subtopic that it
    covers, where n documents above it cover that subtopic too. The sum of gain / log2(rank + 1) is
    divided by that of a greedy ideal ranking."""
    hits = _get_subtopic_hits(judged, k, rel)
    dcg = hits.sum_per_ranking((1 - alpha) ** hits.label / np.log2(hits.rank + 1))
    details, key = judged.get_details(), ("ideal alpha-DCG", k, alpha, rel)
    if key not in details.cache:
        details.cache[key] = _compute_ideal_dcg(details, k, alpha, rel)
    return divide_or_zero(dcg, judged.repeat_per_run(details.cache[key]))


@register_measure("ERR_IA", aliases=("ERR-IA",), detail="subtopics", reads="relevant")
def compute_intent_aware_err(
    judged: JudgedRankings, *, k: int, alpha: float = 0.5, rel: int = 1
) -> FloatArray:
    """Intent-aware ERR (Chapelle and others, 2009): the sum of alpha_nDCG's gain / rank, over that
    of a ranking in which every document covers every subtopic."""
    hits = _get_subtopic_hits(judged, k, rel)
    ranks = np.arange(1, min(k, MAX_DIVISOR_TERMS) + 1)
    return divide_or_zero(
        hits.sum_per_ranking((1 - alpha) ** hits.label / hits.rank),
        _count_subtopics(judged, rel) * np.sum((1 - alpha) ** (ranks - 1) / ranks),
    )


@register_measure("NRBP", detail="subtopics", reads="relevant", max_values={"beta": 1})
def compute_novelty_rbp(
    judged: JudgedRankings, *, alpha: float = 0.5, beta: float = 0.5, rel: int = 1
) -> FloatArray:
    """Novelty- and rank-biased precision (Clarke, Kolla and Vechtomova, 2009): the sum of
    alpha_nDCG's gain × beta^(rank - 1), times (1 - (1 - alpha) × beta) / the number of
    subtopics."""
    hits = _get_subtopic_hits(judged, None, rel)
    total = hits.sum_per_ranking((1 - alpha) ** hits.label * beta ** (hits.rank - 1))
    return divide_or_zero(total * (1 - (1 - alpha) * beta), _count_subtopics(judged, rel))


@register_measure("StRecall", aliases=("strec",), detail="subtopics", reads="relevant")
def compute_subtopic_recall(judged: JudgedRankings, *, k: int, rel: int = 1) -> FloatArray:
    """Subtopic recall (Zhai, Cohen and Lafferty, 2003): the share of the subtopics with a relevant
    document that the top k covers."""
    hits = _get_subtopic_hits(judged, k, rel)
    return divide_or_zero(hits.sum_per_ranking(hits.label == 0), _count_subtopics(judged, rel))


def _count_subtopics(judged: JudgedRankings, rel: int) -> IntArray:
    return judged.repeat_per_run(judged.get_details().get_coverage(rel).counts_by_topic)


def _get_subtopic_hits(judged: JudgedRankings, k: int | None, rel: int) -> Hits:
    """Return a hit for each subtopic that a document in the top `k` covers.

    Its label is the number of earlier documents in its ranking that cover the subtopic.
    """
    documents = judged.get_relevant_hits(rel).truncate_at_depth(k)
    indexes, subtopics = judged.get_details().get_coverage(rel).expand_rows(documents.get_rows())
    rankings = documents.ranking[indexes]
    keys = rankings << 32 | subtopics
    order = np.argsort(keys, kind="stable")
    group_starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    earlier_counts = np.empty(len(keys), np.int64)
    earlier_counts[order] = compute_segment_positions(np.diff(group_starts, append=len(keys))) - 1
    return Hits(documents.rankings, rankings, documents.rank[indexes], earlier_counts)


def _compute_ideal_dcg(details: JudgmentDetails, k: int, alpha: float, rel: int) -> FloatArray:
    """Return each topic's α-DCG for the ranking that always takes the largest remaining gain.

    All topics advance by one rank per step. As in ndeval, the greatest document id wins a tie.
    """
    coverage = details.get_coverage(rel)
    rows = np.flatnonzero(coverage.counts_by_row)
    documents = details.judgments["document"].gather(rows).cast(str)
    rows = rows[documents.arg_sort(descending=True).to_numpy()]
    rows = rows[np.argsort(details.topic[rows], kind="stable")]
    indexes, subtopics = coverage.expand_rows(rows)
    topics, starts, sizes = np.unique(details.topic[rows], return_index=True, return_counts=True)
    subtopic_gains = np.ones(coverage.counts_by_topic.sum())
    is_ranked, positions = np.zeros(len(rows), bool), np.arange(len(rows))
    ideal_dcg = np.zeros(details.topic_count)
    for rank in range(1, min(k, int(sizes.max(initial=0))) + 1):
        gains = np.bincount(indexes, subtopic_gains[subtopics], len(rows))
        gains[is_ranked] = 0
        best_gains = np.maximum.reduceat(gains, starts)
        ideal_dcg[topics] += best_gains / np.log2(rank + 1)
        is_best = gains == np.repeat(best_gains, sizes)
        is_chosen = np.zeros(len(rows), bool)
        is_chosen[np.minimum.reduceat(np.where(is_best, positions, len(rows)), starts)] = True
        subtopic_gains[subtopics[is_chosen[indexes]]] *= 1 - alpha
        is_ranked |= is_chosen
    return ideal_dcg
