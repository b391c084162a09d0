"""Measures of a ranking that mixes languages."""

from dataclasses import replace

import numpy as np

from cranfield.arrays import FloatArray, IntArray, compute_segment_starts, divide_or_zero
from cranfield.measures.judged import Hits, JudgedRankings
from cranfield.measures.registry import MeasureError, register_measure


@register_measure("P_LD", needs_languages=True, reads="relevant")
def compute_language_distribution_precision(
    judged: JudgedRankings, *, k: int, lang: str | None = None, rel: int = 1
) -> FloatArray:
    """Precision at k weighted by language distribution. Each language adds first / last × its
    relevant documents in the top k, over k, where first and last are the ranks of its first and
    last document there, relevant or not; lang gives one language's term. It reflects how languages
    are arranged as much as relevance: a perfect ranking in one language scores only 1/k, so read
    it beside P@k."""
    total = np.zeros(len(judged.retrieved))
    for language in judged.language_names if lang is None else [lang]:
        language_hits = _get_language_hits(judged, language).truncate_at_depth(k)
        first_ranks = language_hits.sum_per_ranking(
            language_hits.rank * (language_hits.ordinal == 1)
        )
        last_ranks = language_hits.max_per_ranking(language_hits.rank)
        total += (
            divide_or_zero(first_ranks, last_ranks)
            * _get_relevant_language_hits(judged, language, rel, k).count
        )
    return total / k


@register_measure("Share", needs_languages=True, reads="relevant")
def compute_language_share(judged: JudgedRankings, *, k: int, lang: str) -> FloatArray:
    """One language's share of the documents retrieved in the top k."""
    return divide_or_zero(
        _get_language_hits(judged, lang).truncate_at_depth(k).count, judged.get_retrieved_counts(k)
    )


@register_measure("LangP", needs_languages=True, reads="relevant")
def compute_language_precision(
    judged: JudgedRankings, *, k: int, lang: str, rel: int = 1
) -> FloatArray:
    """The relevant share of one language's documents in the top k."""
    return divide_or_zero(
        _get_relevant_language_hits(judged, lang, rel, k).count,
        _get_language_hits(judged, lang).truncate_at_depth(k).count,
    )


@register_measure("LangR", needs_languages=True, reads="relevant")
def compute_language_recall(
    judged: JudgedRankings, *, k: int, lang: str, rel: int = 1
) -> FloatArray:
    """The share of one language's relevant documents that are in the top k."""
    return divide_or_zero(
        _get_relevant_language_hits(judged, lang, rel, k).count,
        _count_relevant_in_language(judged, lang, rel),
    )


@register_measure("LangAP", needs_languages=True, reads="relevant")
def compute_language_average_precision(
    judged: JudgedRankings, *, lang: str, rel: int = 1
) -> FloatArray:
    """AP on one language alone, with the other languages' documents taken out of the ranking and
    of the judgments."""
    hits = _get_relevant_language_hits(judged, lang, rel, None)
    in_language = judged.by_language.label == _get_language_index(judged, lang)
    rank = judged.by_language.count_above(in_language)[_get_language_rows(judged, hits)] + 1
    return divide_or_zero(
        hits.sum_per_ranking(hits.ordinal / rank), _count_relevant_in_language(judged, lang, rel)
    )


# These divide by a language's relevant count, so every relevant document needs a language.
LANGUAGE_RECALL_MEASURES = (compute_language_recall, compute_language_average_precision)


def _get_language_index(judged: JudgedRankings, language: str) -> int:
    for candidate in (language, language.lower()):
        if candidate in judged.language_names:
            return judged.language_names.index(candidate)
    known_languages = ", ".join(judged.language_names)
    raise MeasureError(f"No document has the language {language}. Choose from {known_languages}.")


def _get_language_hits(judged: JudgedRankings, language: str) -> Hits:
    return judged.by_language.filter_by_mask(
        judged.by_language.label == _get_language_index(judged, language)
    )


def _get_language_rows(judged: JudgedRankings, hits: Hits) -> IntArray:
    return compute_segment_starts(judged.by_language.count)[hits.ranking] + hits.rank - 1


def _get_relevant_language_hits(
    judged: JudgedRankings, language: str, rel: int, k: int | None
) -> Hits:
    hits = judged.get_relevant_hits(rel).truncate_at_depth(k)
    return hits.filter_by_mask(
        judged.by_language.label[_get_language_rows(judged, hits)]
        == _get_language_index(judged, language)
    )


def _count_relevant_in_language(judged: JudgedRankings, language: str, rel: int) -> IntArray:
    in_language = judged.ideal.filter_by_mask(
        judged.ideal_languages == _get_language_index(judged, language)
    )
    return replace(judged, ideal=in_language).get_relevant_counts(rel)
