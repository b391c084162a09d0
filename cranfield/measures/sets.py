"""Counts, and measures of the retrieved documents as a set."""

import numpy as np

from cranfield.arrays import FloatArray, IntArray, divide_or_zero
from cranfield.measures.judged import JudgedRankings
from cranfield.measures.registry import MeasureError, register_measure


@register_measure("SetP", trec_name="set_P")
def compute_set_precision(
    judged: JudgedRankings, *, k: int | None = None, rel: int = 1
) -> FloatArray:
    """The relevant share of the documents retrieved."""
    return divide_or_zero(
        judged.get_relevant_hits(rel).truncate_at_depth(k).count, judged.get_retrieved_counts(k)
    )


@register_measure("SetR", trec_name="set_recall")
def compute_set_recall(judged: JudgedRankings, *, k: int | None = None, rel: int = 1) -> FloatArray:
    """The retrieved share of the relevant documents."""
    return divide_or_zero(
        judged.get_relevant_hits(rel).truncate_at_depth(k).count, judged.get_relevant_counts(rel)
    )


@register_measure("SetRelativeP", trec_name="set_relative_P")
def compute_set_relative_precision(judged: JudgedRankings, *, rel: int = 1) -> FloatArray:
    """SetP as a share of the best possible for a set of that size."""
    max_relevant_counts = np.minimum(judged.retrieved, judged.get_relevant_counts(rel))
    return divide_or_zero(judged.get_relevant_hits(rel).count, max_relevant_counts)


@register_measure("SetAP", trec_name="set_map")
def compute_set_average_precision(judged: JudgedRankings, *, rel: int = 1) -> FloatArray:
    """SetP times SetR: AP with every retrieved document at the last rank."""
    return divide_or_zero(
        judged.get_relevant_hits(rel).count ** 2, judged.retrieved * judged.get_relevant_counts(rel)
    )


@register_measure("SetF", trec_name="set_F", trec_parameter="beta")
def compute_f_measure(
    judged: JudgedRankings, *, k: int | None = None, beta: float = 1, rel: int = 1
) -> FloatArray:
    """(beta + 1)PR / (beta × P + R), of set precision P and set recall R. As in trec_eval, beta
    stands for the square of the textbook's β."""
    precision, recall = (
        compute_set_precision(judged, k=k, rel=rel),
        compute_set_recall(judged, k=k, rel=rel),
    )
    return divide_or_zero((beta + 1) * precision * recall, beta * precision + recall)


@register_measure("F_alpha", aliases=("Falpha", "F-alpha"))
def compute_weighted_f_measure(
    judged: JudgedRankings, *, k: int | None = None, alpha: float = 0.5, rel: int = 1
) -> FloatArray:
    """1 / (alpha / P + (1 - alpha) / R), of set precision P and set recall R."""
    precision, recall = (
        compute_set_precision(judged, k=k, rel=rel),
        compute_set_recall(judged, k=k, rel=rel),
    )
    return divide_or_zero(precision * recall, alpha * recall + (1 - alpha) * precision)


@register_measure("E", higher_is_better=False)
def compute_e_measure(
    judged: JudgedRankings, *, k: int | None = None, b: float = 1, rel: int = 1
) -> FloatArray:
    """Van Rijsbergen's E: 1 - (1 + b²)PR / (b²P + R), of set precision P and set recall R. Lower
    is better, and a topic that the run lacks gets the worst value, 1."""
    return 1 - compute_f_measure(judged, k=k, beta=b * b, rel=rel)


@register_measure("Utility", trec_name="utility", trec_parameter="weights")
def compute_utility(
    judged: JudgedRankings, *, weights: tuple[float, ...] = (1, -1, 0, 0), rel: int = 1
) -> FloatArray:
    """A weighted sum of four counts: relevant retrieved, others retrieved, relevant missed and
    others not retrieved. A fourth weight needs the size of the collection (-N)."""
    size = judged.settings.collection_size
    if weights[3] and size is None:
        raise MeasureError("Utility's fourth weight needs the collection's size. Give it with -N.")
    relevant_retrieved = judged.get_relevant_hits(rel).count
    relevant_missed = judged.get_relevant_counts(rel) - relevant_retrieved
    counts = (
        relevant_retrieved,
        judged.retrieved - relevant_retrieved,
        relevant_missed,
        (size or 0) - judged.retrieved - relevant_missed,
    )
    total = sum(float(weight) * count for weight, count in zip(weights, counts, strict=True))
    return np.where(judged.answered, total, 0.0)


@register_measure("NumQ", trec_name="num_q", summary="sum", summary_only=True)
def count_topics(judged: JudgedRankings) -> IntArray:
    """The number of topics scored, which is every judged topic."""
    return np.ones_like(judged.retrieved)


@register_measure("NumRet", trec_name="num_ret", summary="sum", reads="relevant")
def count_retrieved(judged: JudgedRankings, *, rel: int | None = None) -> IntArray:
    """The number of documents retrieved; with rel, of those with at least that grade."""
    return judged.retrieved if rel is None else judged.get_relevant_hits(rel).count


@register_measure("NumRel", trec_name="num_rel", summary="sum", reads="relevant")
def count_relevant(judged: JudgedRankings, *, rel: int = 1) -> IntArray:
    """The number of relevant documents, retrieved or not."""
    return judged.get_relevant_counts(rel)


@register_measure("NumRelRet", trec_name="num_rel_ret", summary="sum")
def count_relevant_retrieved(judged: JudgedRankings, *, rel: int = 1) -> IntArray:
    """The number of relevant documents retrieved."""
    return judged.get_relevant_hits(rel).count


@register_measure(
    "NumNonrelRet", trec_name="num_nonrel_judged_ret", summary="sum", higher_is_better=False
)
def count_nonrelevant_retrieved(judged: JudgedRankings, *, rel: int = 1) -> IntArray:
    """The number of documents retrieved that were judged not relevant."""
    return judged.get_relevant_hits(0).count - judged.get_relevant_hits(rel).count
