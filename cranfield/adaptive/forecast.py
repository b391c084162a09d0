"""Forecasts of what more judgments would do to the estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cranfield.adaptive.blas_threads import limit_blas_threads
from cranfield.adaptive.estimation import estimate_scores
from cranfield.adaptive.posterior import Posterior
from cranfield.adaptive.selection import select_items
from cranfield.measures import Measure


@dataclass(frozen=True)
class Forecast:
    """After `extra_count` more judgments: the intervals' mean half-width, and the expected tau."""

    extra_count: int
    half_width: float
    expected_tau: float


@limit_blas_threads
def forecast_precision(
    posterior: Posterior, measure: Measure, extra_counts: Sequence[int]
) -> list[Forecast]:
    """Return a forecast for each of `extra_counts`, by judging on grades drawn from `posterior`."""
    items = select_items([(posterior, measure)], max(extra_counts, default=0))
    order = posterior.pool.find_item_indexes(items)["index"]
    drawn = next(posterior.draw_grades(posterior.get_levels(measure), 1, np.random.default_rng(0)))
    forecasts = []
    for extra_count in extra_counts:
        grades, indexes = posterior.grades.copy(), order[:extra_count].to_numpy()
        grades[indexes] = drawn[indexes]
        estimate = estimate_scores(replace(posterior, grades=grades), [measure], 64)[measure.name]
        half_width = float((estimate.high - estimate.low).mean() / 2)
        forecasts.append(Forecast(extra_count, half_width, estimate.expected_tau))
    return forecasts
