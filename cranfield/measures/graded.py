"""Measures of graded relevance. The relevance level does not affect them."""

from dataclasses import replace

import numpy as np

from cranfield.arrays import FloatArray, IntArray, compute_segment_starts, divide_or_zero
from cranfield.measures.judged import Hits, JudgedRankings
from cranfield.measures.registry import MeasureError, register_measure


@register_measure(
    "nDCG", trec_name="ndcg", trec_parameter="gains", trec_series="ndcg_cut", reads="relevant"
)
def compute_normalized_dcg(
    judged: JudgedRankings,
    *,
    k: int | None = None,
    dcg: str = "log2",
    gains: dict[int, float] | None = None,
) -> FloatArray:
    """Normalized discounted cumulative gain (Järvelin and Kekäläinen, 2002): the sum of
    gain / log2(rank + 1), over that of the ideal ranking of all judged documents. The gain is the
    grade, or 2^grade - 1 with dcg=exp-log2, or as given for each grade with gains={1:1,2:5}."""

    def compute_gains(grades: IntArray) -> FloatArray:
        values = (
            _compute_exponential_gain(grades, _get_max_grade(judged))
            if dcg == "exp-log2"
            else grades * 1.0
        )
        for grade, custom_gain in (gains or {}).items():
            values[grades == grade] = custom_gain
        return values

    def compute_dcg(hits: Hits) -> FloatArray:
        hits = hits.truncate_at_depth(k)
        return hits.sum_per_ranking(compute_gains(hits.label) / np.log2(hits.rank + 1))

    ideal = judged.ideal
    if gains:
        if dcg != "log2":
            raise MeasureError("nDCG takes either gains or dcg=exp-log2. Leave one out.")
        ideal = ideal.filter_by_mask(compute_gains(ideal.label) > 0)
        best_first = np.lexsort((-compute_gains(ideal.label), ideal.ranking))
        ideal = replace(ideal, label=ideal.label[best_first]).renumber_ranks()
    run_dcg = compute_dcg(judged.get_relevant_hits(0 if gains else 1))
    return divide_or_zero(run_dcg, judged.repeat_per_run(compute_dcg(ideal)))


@register_measure("ERR", reads="relevant")
def compute_expected_reciprocal_rank(judged: JudgedRankings, *, k: int | None = None) -> FloatArray:
    """Expected reciprocal rank (Chapelle and others, 2009) of the document at which a reader
    stops. Each satisfies with probability (2^grade - 1) / 2^top, where top is the scale's highest
    grade, by default the highest in the qrels."""
    hits = judged.get_relevant_hits(1).truncate_at_depth(k)
    return _compute_cascade(hits, _compute_exponential_gain(hits.label, _get_top_grade(judged)))


@register_measure("Q", aliases=("Q-measure", "QMeasure"), reads="relevant")
def compute_q_measure(
    judged: JudgedRankings,
    *,
    k: int | None = None,
    beta: float = 1,
    gains: dict[int, float] | None = None,
) -> FloatArray:
    """NTCIR's Q-measure (Sakai, 2004). Each relevant document adds (relevant documents so far +
    beta × gain so far) / (rank + beta × the ideal ranking's gain so far), and the sum is divided by
    the smaller of R and k. The gain is the grade, or as given with gains={1:1,2:3}."""
    hits, ideal = judged.get_relevant_hits(1).truncate_at_depth(k), _sort_ideal(judged, gains)
    topics = hits.ranking % ideal.rankings
    ideal_indexes = (
        compute_segment_starts(ideal.count)[topics] + np.minimum(hits.rank, ideal.count[topics]) - 1
    )
    ratios = (hits.ordinal + beta * _accumulate_gains(hits, gains)) / (
        hits.rank + beta * _accumulate_gains(ideal, gains)[ideal_indexes]
    )
    divisors = judged.repeat_per_run(ideal.truncate_at_depth(k).count)
    return divide_or_zero(hits.sum_per_ranking(ratios), divisors)


@register_measure("nERR", reads="relevant")
def compute_normalized_err(
    judged: JudgedRankings, *, k: int | None = None, gains: dict[int, float] | None = None
) -> FloatArray:
    """NTCIR's normalized ERR: ERR over that of the ideal ranking. A document satisfies with
    probability gain / (the top grade's gain + 1). The gain is the grade, unlike ERR's, or as given
    with gains={1:1,2:3}."""
    top_grade = _get_top_grade(judged)
    grades = [top_grade, *(grade for grade in gains or {} if 0 < grade < top_grade)]
    max_gain = _map_gains(np.append(grades, judged.ideal.label), gains).max()

    def compute_err(hits: Hits) -> FloatArray:
        hits = hits.truncate_at_depth(k)
        return _compute_cascade(hits, _map_gains(hits.label, gains) / (max_gain + 1))

    ideal_err = compute_err(_sort_ideal(judged, gains))
    return divide_or_zero(
        compute_err(judged.get_relevant_hits(1)), judged.repeat_per_run(ideal_err)
    )


def _map_gains(grades: IntArray, gains: dict[int, float] | None) -> FloatArray:
    """Return each grade's value in `gains`, or the grade itself if it has none."""
    values = grades.astype(float)
    for grade, gain in (gains or {}).items():
        values[grades == grade] = gain
    return values


def _sort_ideal(judged: JudgedRankings, gains: dict[int, float] | None) -> Hits:
    """Return each topic's relevant documents by descending gain, for Q and nERR."""
    if gains and (min(gains.values()) < 0 or gains.get(0)):
        raise MeasureError(f"Q and nERR take no negative gain and none for grade 0, got {gains}.")
    ideal = judged.ideal.filter_by_mask(judged.ideal.label > 0)
    if not gains:
        return ideal
    return ideal.take(np.lexsort((-_map_gains(ideal.label, gains), ideal.ranking))).renumber_ranks()


def _accumulate_gains(hits: Hits, gains: dict[int, float] | None) -> FloatArray:
    """Return, for each hit, the sum of the gains in its ranking down to and including it."""
    totals = np.zeros(len(hits.label))
    # Counts are exact, unlike a running sum of gains, so other runs cannot change the rounding.
    for grade in np.unique(hits.label).tolist():
        has_grade = hits.label == grade
        totals += (gains or {}).get(grade, grade) * (hits.count_above(has_grade) + has_grade)
    return totals


def _get_top_grade(judged: JudgedRankings) -> int:
    top_grade, max_grade = judged.settings.top_grade, _get_max_grade(judged)
    if top_grade is not None and top_grade < max_grade:
        raise MeasureError(
            f"The qrels hold grade {max_grade}, above the top grade {top_grade}. Raise it."
        )
    return max_grade if top_grade is None else top_grade


def _compute_cascade(hits: Hits, stop_probabilities: FloatArray) -> FloatArray:
    """Return the expected reciprocal rank of the hit at which a reader of each ranking stops."""
    expected, continue_probabilities = np.zeros(hits.rankings), np.ones(hits.rankings)
    # Process the first hit of every ranking at once, then the second hit, and so on.
    ordinal_order = np.argsort(hits.ordinal, kind="stable")
    for rows in np.split(ordinal_order, np.cumsum(np.bincount(hits.ordinal))[:-1]):
        ranking = hits.ranking[rows]
        expected[ranking] += (
            continue_probabilities[ranking] * stop_probabilities[rows] / hits.rank[rows]
        )
        continue_probabilities[ranking] *= 1 - stop_probabilities[rows]
    return expected


def _get_max_grade(judged: JudgedRankings) -> int:
    return int(judged.ideal.label.max(initial=0))


def _compute_exponential_gain(grades: IntArray, top_grade: int) -> FloatArray:
    """Return (2^grade - 1) / 2^top_grade, computed without overflow."""
    return np.exp2(grades - float(top_grade)) - np.exp2(-float(top_grade))
