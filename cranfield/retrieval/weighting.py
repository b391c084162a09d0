"""Retrieval models: a term's weight in each document that contains it, and in the query."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import log as ln
from numpy import log2 as lg

from cranfield.arrays import FloatArray, IntArray, divide_or_zero
from cranfield.registry import MethodRegistry, SerializableSettings, check_argument
from cranfield.retrieval.index import Index

MODELS: MethodRegistry[Callable[[Postings, Weighting], FloatArray]] = MethodRegistry("model")


@dataclass(frozen=True)
class Weighting(SerializableSettings):
    """Settings: `k1` and `b` for okapi and lemur-tfidf, `c` for prosit, `slope` for lnu-ltc."""

    model: str = "okapi"
    k1: float = 1.2
    b: float = 0.75
    c: float = 1.5
    slope: float = 0.2

    def validate_fields(self) -> None:
        MODELS.validate_name(self.model)
        check_argument(
            self.b <= 1 and self.slope <= 1,
            f"b and slope must be from 0 to 1, got {self.b} and {self.slope}.",
        )
        check_argument(self.c > 0, f"c must be above 0, got {self.c}.")


class Postings:
    """One term's statistics in standard notation. `tf` and `dl` have a value per document."""

    def __init__(self, index: Index, column: int) -> None:
        self.index = index
        self.rows, self.tf = index.get_postings(column)
        self.dl, self.avdl = index.lengths[self.rows], index.mean_length
        self.n, self.df, self.cf = len(index), len(self.rows), self.tf.sum()


def _compute_saturated_tf(p: Postings, w: Weighting) -> FloatArray:
    return p.tf / (p.tf + w.k1 * (1 - w.b + w.b * p.dl / p.avdl))


def _compute_normalized_tf(p: Postings, c: float) -> FloatArray:
    """Return tf scaled to a document of average length (Amati's normalization 2)."""
    return p.tf * lg(1 + c * p.avdl / p.dl)


def _compute_after_effect(p: Postings, t: FloatArray) -> FloatArray:
    return (p.cf + 1) / (p.df * (t + 1))


@MODELS.add("okapi")
def score_okapi(p: Postings, w: Weighting) -> FloatArray:
    """BM25 (Robertson and others, 1994), with an idf that is never negative."""
    return ln(1 + (p.n - p.df + 0.5) / (p.df + 0.5)) * (w.k1 + 1) * _compute_saturated_tf(p, w)


@MODELS.add("prosit")
def score_prosit(p: Postings, w: Weighting) -> FloatArray:
    """Divergence from a geometric distribution (Amati and van Rijsbergen, 2002)."""
    rate, t = p.cf / p.n, _compute_normalized_tf(p, w.c)
    return (lg(1 + rate) + t * lg((1 + rate) / rate)) * _compute_after_effect(p, t)


@MODELS.add("lnu-ltc")
def score_lnu(p: Postings, w: Weighting) -> FloatArray:
    """Logarithmic tf over a pivoted count of distinct terms (Singhal, Buckley and Mitra, 1996)."""
    distinct = p.index.distinct[p.rows]
    pivoted = (1 - w.slope) * p.index.mean_distinct + w.slope * distinct
    return (1 + ln(p.tf)) / (1 + ln(p.dl / distinct)) / pivoted


@MODELS.add("ntc-ntc")
def score_ntc(p: Postings, w: Weighting) -> FloatArray:
    """The cosine of tf-idf vectors (Salton and Buckley, 1988)."""
    return divide_or_zero(p.tf * ln(p.n / p.df), p.index.norms[p.rows])


@MODELS.add("bnn-bnn")
def score_bnn(p: Postings, w: Weighting) -> FloatArray:
    """The number of query terms that a document has."""
    return np.ones(p.df)


@MODELS.add("dlh13")
def score_dlh13(p: Postings, w: Weighting) -> FloatArray:
    """Hypergeometric divergence from randomness, which has no parameter (Amati, 2006)."""
    share = np.minimum(p.tf / p.dl, 0.99999)
    information = p.tf * lg(p.tf * p.avdl / p.dl * p.n / p.cf)
    return (information + 0.5 * lg(2 * np.pi * p.tf * (1 - share))) / (p.tf + 0.5)


@MODELS.add("bb2")
def score_bb2(p: Postings, w: Weighting) -> FloatArray:
    """Divergence from Bose-Einstein statistics (Amati and van Rijsbergen, 2002)."""

    def approximate_stirling(n: Any, m: FloatArray) -> Any:
        return (m + 0.5) * lg(n / m) + (n - m) * lg(n)

    # The formula is undefined for a single document, or if t >= cf.
    n, t = max(p.n, 2), _compute_normalized_tf(p, 1)
    t = np.where(t < p.cf, t, p.cf - 0.5)
    arrangements = approximate_stirling(n + p.cf - 1, (n - 2) + (p.cf - t)) - approximate_stirling(
        p.cf, p.cf - t
    )
    return _compute_after_effect(p, t) * (arrangements - lg(n - 1) - lg(np.e))


@MODELS.add("lemur-tfidf")
def score_lemur_tfidf(p: Postings, w: Weighting) -> FloatArray:
    """Okapi's tf times the square of idf, as in the Lemur toolkit (Zhai, 2001)."""
    return w.k1 * _compute_saturated_tf(p, w) * lg(p.n / p.df) ** 2


def normalize_vector(vector: FloatArray) -> FloatArray:
    return divide_or_zero(vector, float(np.linalg.norm(vector)))


def compute_query_weights(
    index: Index, columns: IntArray, tf: FloatArray, model: str
) -> FloatArray:
    """Return the query term weights: `tf`, unless the name `model` has a SMART query scheme.

    A synonym or one of several translations has a tf below 1, to which no logarithm is applied.
    """
    logarithmic = np.minimum(tf, 1) + ln(np.maximum(tf, 1))
    return {
        "lnu-ltc": normalize_vector(logarithmic * index.idf[columns]),
        "ntc-ntc": normalize_vector(tf * index.idf[columns]),
        "bnn-bnn": np.minimum(tf, 1),
    }.get(model, tf)
