"""Measures of a ranking in which a document is relevant or not."""

import numpy as np

from cranfield.arrays import FloatArray, divide_or_zero
from cranfield.measures.judged import JudgedRankings
from cranfield.measures.registry import register_measure

ELEVEN_RECALL_POINTS = tuple(tenths / 10 for tenths in range(11))


@register_measure("AP", aliases=("MAP",), trec_name="map", trec_series="map_cut", reads="relevant")
def compute_average_precision(
    judged: JudgedRankings, *, k: int | None = None, rel: int = 1
) -> FloatArray:
    """Average precision: the precision at each relevant document retrieved, summed and divided
    by R, the number of relevant documents. Its mean over topics is MAP."""
    hits = judged.get_relevant_hits(rel).truncate_at_depth(k)
    return divide_or_zero(
        hits.sum_per_ranking(hits.ordinal / hits.rank), judged.get_relevant_counts(rel)
    )


@register_measure(
    "GMAP", trec_name="gm_map", summary="geometric mean", summary_only=True, reads="relevant"
)
def compute_geometric_average_precision(judged: JudgedRankings, *, rel: int = 1) -> FloatArray:
    """The geometric mean of AP over topics, each floored at 0.00001. It rewards doing tolerably
    on the hardest topics."""
    return compute_average_precision(judged, rel=rel)


@register_measure("P", aliases=("Precision",), trec_series="P", reads="relevant")
def compute_precision(judged: JudgedRankings, *, k: int, rel: int = 1) -> FloatArray:
    """Precision: the relevant documents in the top k, over k, even if fewer were retrieved."""
    return judged.get_relevant_hits(rel).truncate_at_depth(k).count / k


@register_measure("R", aliases=("Recall",), trec_series="recall", reads="relevant")
def compute_recall(judged: JudgedRankings, *, k: int, rel: int = 1) -> FloatArray:
    """Recall: the share of all relevant documents that are in the top k."""
    return divide_or_zero(
        judged.get_relevant_hits(rel).truncate_at_depth(k).count, judged.get_relevant_counts(rel)
    )


@register_measure("Rprec", aliases=("R-prec", "R-precision"), trec_name="Rprec", reads="relevant")
def compute_r_precision(judged: JudgedRankings, *, rel: int = 1) -> FloatArray:
    """R-precision: precision at rank R, the number of relevant documents."""
    return compute_precision_at_multiple(judged, multiple=1, rel=rel)


@register_measure(
    "RprecMult",
    trec_series="Rprec_mult",
    trec_cutoffs=tuple(fifths / 5 for fifths in range(1, 11)),
    reads="relevant",
)
def compute_precision_at_multiple(
    judged: JudgedRankings, *, multiple: float, rel: int = 1
) -> FloatArray:
    """Precision at a multiple of R: at rank trunc(multiple × R + 0.9)."""
    depth = (multiple * judged.get_relevant_counts(rel) + 0.9).astype(np.int64)
    return divide_or_zero(judged.get_relevant_hits(rel).truncate_at_depth(depth).count, depth)


@register_measure("RelativeP", trec_series="relative_P", reads="relevant")
def compute_relative_precision(judged: JudgedRankings, *, k: int, rel: int = 1) -> FloatArray:
    """Precision at k as a share of the best possible: the relevant documents in the top k, over
    the smaller of k and R."""
    return divide_or_zero(
        judged.get_relevant_hits(rel).truncate_at_depth(k).count,
        np.minimum(judged.get_relevant_counts(rel), k),
    )


@register_measure("RR", aliases=("MRR",), trec_name="recip_rank", reads="relevant")
def compute_reciprocal_rank(
    judged: JudgedRankings, *, k: int | None = None, rel: int = 1
) -> FloatArray:
    """Reciprocal rank: one over the rank of the first relevant document; 0 if none is retrieved."""
    hits = judged.get_relevant_hits(rel).truncate_at_depth(k)
    return hits.max_per_ranking(1 / hits.rank)


@register_measure("Success", trec_series="success", trec_cutoffs=(1, 5, 10), reads="relevant")
def compute_success(judged: JudgedRankings, *, k: int, rel: int = 1) -> FloatArray:
    """1 if the top k holds a relevant document, and otherwise 0."""
    return (judged.get_relevant_hits(rel).truncate_at_depth(k).count > 0).astype(float)


@register_measure(
    "IPrec", trec_series="iprec_at_recall", trec_cutoffs=ELEVEN_RECALL_POINTS, reads="relevant"
)
def compute_interpolated_precision(
    judged: JudgedRankings, *, recall: float, rel: int = 1
) -> FloatArray:
    """Interpolated precision, as in a recall-precision graph: the best precision at or after the
    c-th relevant document, where c = trunc(recall × R + 0.9)."""
    hits = judged.get_relevant_hits(rel)
    rounding = 0.5 if judged.settings.recall_cutoffs == "round" else 0.9
    required_counts = (recall * judged.get_relevant_counts(rel) + rounding).astype(np.int64)
    return hits.max_per_ranking(
        (hits.ordinal >= required_counts[hits.ranking]) * hits.ordinal / hits.rank
    )


@register_measure("IPrecAvg", trec_name="11pt_avg", trec_parameter="points", reads="relevant")
def compute_average_interpolated_precision(
    judged: JudgedRankings, *, points: tuple[float, ...] = ELEVEN_RECALL_POINTS, rel: int = 1
) -> FloatArray:
    """The mean of interpolated precision at several recall points, by default 0, 0.1, ..., 1."""
    descending_points = sorted(points, reverse=True)
    values = [
        compute_interpolated_precision(judged, recall=point, rel=rel) for point in descending_points
    ]
    return np.sum(values, axis=0) / len(points)


@register_measure(
    "RBP", trec_name="rbp", trec_parameter="p", in_trec_eval_9=False, reads="relevant"
)
def compute_rank_biased_precision(
    judged: JudgedRankings, *, k: int | None = None, p: float = 0.9, rel: int = 1
) -> FloatArray:
    """Rank-biased precision (Moffat and Zobel, 2008), for a reader who goes on to the next
    document with probability p: (1 - p) × the sum of p^(rank - 1) over relevant documents."""
    hits = judged.get_relevant_hits(rel).truncate_at_depth(k)
    return (1 - p) * hits.sum_per_ranking(p ** (hits.rank - 1))
