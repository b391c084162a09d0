"""Measures for incomplete judgments, and measures of how incomplete they are."""

import numpy as np

from cranfield.arrays import FloatArray, divide_or_zero
from cranfield.measures.binary import compute_rank_biased_precision
from cranfield.measures.judged import JudgedRankings
from cranfield.measures.registry import register_measure

SMOOTHING = 0.00001


@register_measure("Bpref", trec_name="bpref")
def compute_binary_preference(judged: JudgedRankings, *, rel: int = 1) -> FloatArray:
    """Binary preference (Buckley and Voorhees, 2004), which ignores unjudged documents. Each
    relevant document retrieved adds 1 - min(n, R) / min(N, R), where n counts the judged
    non-relevant above it and N all of them; the sum is divided by R."""
    hits, judged_hits = judged.get_relevant_hits(rel), judged.get_relevant_hits(0)
    relevant_counts = judged.get_relevant_counts(rel)
    nonrelevant_above = judged_hits.ordinal[judged_hits.label >= rel] - hits.ordinal
    max_penalized = np.minimum(judged.get_relevant_counts(0) - relevant_counts, relevant_counts)
    penalty = divide_or_zero(
        np.minimum(nonrelevant_above, relevant_counts[hits.ranking]), max_penalized[hits.ranking]
    )
    return divide_or_zero(hits.sum_per_ranking(1 - penalty), relevant_counts)


@register_measure("GMBpref", trec_name="gm_bpref", summary="geometric mean", summary_only=True)
def compute_geometric_binary_preference(judged: JudgedRankings, *, rel: int = 1) -> FloatArray:
    """The geometric mean of Bpref over topics, each floored at 0.00001."""
    return compute_binary_preference(judged, rel=rel)


@register_measure("infAP", trec_name="infAP")
def compute_inferred_average_precision(judged: JudgedRankings, *, rel: int = 1) -> FloatArray:
    """Inferred AP (Yilmaz and Aslam, 2006), for a pool of which only a random sample was judged.
    A negative grade marks a document that was pooled but not judged."""
    hits, judged_hits, pooled = (
        judged.get_relevant_hits(rel),
        judged.get_relevant_hits(0),
        judged.pooled,
    )
    pooled_above = pooled.ordinal[pooled.label >= rel] - 1
    judged_above = judged_hits.ordinal[judged_hits.label >= rel] - 1
    relevant_fraction = (hits.ordinal - 1 + SMOOTHING) / (judged_above + 2 * SMOOTHING)
    expected_precision = 1 / hits.rank + pooled_above / hits.rank * relevant_fraction
    return divide_or_zero(hits.sum_per_ranking(expected_precision), judged.get_relevant_counts(rel))


@register_measure("Judged", reads="top")
def compute_judged_share(judged: JudgedRankings, *, k: int | None = None) -> FloatArray:
    """The judged share of the documents retrieved in the top k. A low value warns that the
    other measures may underrate the run."""
    return divide_or_zero(
        judged.get_relevant_hits(0).truncate_at_depth(k).count, judged.get_retrieved_counts(k)
    )


@register_measure(
    "Unjudged",
    trec_series="unj",
    trec_cutoffs=(5, 10, 20),
    in_trec_eval_9=False,
    higher_is_better=False,
    reads="top",
)
def compute_unjudged_share(judged: JudgedRankings, *, k: int) -> FloatArray:
    """The unjudged documents in the top k, over k."""
    return (
        judged.get_retrieved_counts(k) - judged.get_relevant_hits(0).truncate_at_depth(k).count
    ) / k


@register_measure(
    "RBPResidual",
    aliases=("RBP_resid",),
    trec_name="rbp_resid",
    trec_parameter="p",
    in_trec_eval_9=False,
    higher_is_better=False,
)
def compute_rbp_residual(judged: JudgedRankings, *, p: float = 0.9) -> FloatArray:
    """What RBP would gain if every unjudged document, and every rank beyond the run's end, were
    relevant."""
    return np.maximum(1 - compute_rank_biased_precision(judged, p=p, rel=0), 0)
