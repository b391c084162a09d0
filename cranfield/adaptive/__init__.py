"""Adaptive judging: selects the items to judge, and estimates full-pool scores from few judgments.

One `IndexedPool` stands for one leaderboard. `fit_posterior` models the relevance of its unjudged
items, and `select_items`, `estimate_scores` and `forecast_precision` read that model.
"""

from cranfield.adaptive.estimation import Estimate, estimate_scores, is_estimable
from cranfield.adaptive.forecast import Forecast, forecast_precision
from cranfield.adaptive.indexed_pool import IndexedPool, index_pool
from cranfield.adaptive.posterior import Posterior, fit_posterior
from cranfield.adaptive.selection import (
    ADAPTIVE_METHODS,
    DEFAULT_ADAPTIVE_METHOD,
    get_round_size,
    select_items,
)
from cranfield.adaptive.text_features import embed_texts

__all__ = [
    "ADAPTIVE_METHODS",
    "DEFAULT_ADAPTIVE_METHOD",
    "Estimate",
    "Forecast",
    "IndexedPool",
    "Posterior",
    "embed_texts",
    "estimate_scores",
    "fit_posterior",
    "forecast_precision",
    "get_round_size",
    "index_pool",
    "is_estimable",
    "select_items",
]
