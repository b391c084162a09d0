"""What the judgments so far say about the grades of a pool's unjudged items."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

import numpy as np
import polars as pl

from cranfield.adaptive.features import Features, build_features
from cranfield.adaptive.indexed_pool import IndexedPool
from cranfield.adaptive.regression import WeightPosterior, fit_weights
from cranfield.arrays import BoolArray, IntArray
from cranfield.measures import Measure
from cranfield.measures.judged import EvaluationSettings

# Grades are drawn this many sets at a time, which bounds memory at a large pool.
DRAW_BATCH_SIZE = 32


@dataclass(frozen=True, eq=False)
class Posterior:
    """`grades` has one entry per item of `pool`, and -1 where the item is unjudged.

    Features are built and models are fitted on first use, one model for each pair of grades that a
    measure tells apart.
    """

    pool: IndexedPool
    get_features: Callable[[], Features]
    grades: IntArray
    settings: EvaluationSettings = EvaluationSettings()
    _weights: dict[tuple[int, int], WeightPosterior] = field(default_factory=dict, init=False)

    @cached_property
    def is_unjudged(self) -> BoolArray:
        """Whether each item is in the pool and has no grade."""
        return self.pool.is_pooled & (self.grades < 0)

    def count_pool_items(self) -> tuple[int, int]:
        """Return the number of pooled items, and how many of them have a grade."""
        item_count = int(self.pool.is_pooled.sum())
        return item_count, item_count - int(self.is_unjudged.sum())

    def get_levels(self, measure: Measure) -> tuple[int, ...]:
        """Return the ascending grades at which the value of an item changes for `measure`."""
        if "rel" in measure.definition.parameters:
            return (measure.arguments.get("rel", self.settings.relevance_level),)
        return tuple(np.unique(self.grades[self.grades > 0]).tolist()) or (1,)

    def get_weights(self, level: int, lower_level: int = 0) -> WeightPosterior:
        """Return the model of whether a grade of at least `lower_level` reaches `level`."""
        if (lower_level, level) not in self._weights:
            # Documents outside the pool were found by other means, so they would bias the fit.
            indexes = np.flatnonzero(self.pool.is_pooled & (self.grades >= lower_level))
            self._weights[lower_level, level] = fit_weights(
                self.get_features(), indexes, self.grades[indexes] >= level
            )
        return self._weights[lower_level, level]

    def draw_grades(
        self, levels: tuple[int, ...], draw_count: int, generator: np.random.Generator
    ) -> Iterator[IntArray]:
        """Yield `draw_count` sets of grades for all items. A drawn grade is 0 or in `levels`."""
        models = [self.get_weights(*pair) for pair in zip(levels, (0, *levels), strict=False)]
        matrix = self.get_features().matrix
        for start in range(0, draw_count, DRAW_BATCH_SIZE):
            shape = min(DRAW_BATCH_SIZE, draw_count - start), len(self.grades)
            grades = np.broadcast_to(np.maximum(self.grades, 0), shape).copy()
            reaches_level = np.broadcast_to(self.is_unjudged, shape).copy()
            for level, model in zip(levels, models, strict=True):
                weights = model.draw_weights(shape[0], generator).astype(np.float32)
                logits = np.empty(shape, np.float32)
                for topic, items in enumerate(self.pool.topic_slices):
                    logits[:, items] = (matrix[items] @ weights[topic]).T
                if level > 0:
                    odds_against = np.exp(np.minimum(-logits, 80))
                    reaches_level &= generator.random(shape, np.float32) * (1 + odds_against) < 1
                grades[reaches_level] = level
            yield from grades


def fit_posterior(
    pool: IndexedPool,
    judgments: pl.DataFrame,
    settings: EvaluationSettings | None = None,
    model_labels: pl.DataFrame | None = None,
    text_coordinates: pl.DataFrame | None = None,
) -> Posterior:
    """Model the grades of `pool` on people's `judgments` (topic, document, grade).

    Judgments of documents that are not items of `pool` are ignored. `model_labels`, in the same
    form, are only a feature, whose weights are fitted to `judgments`. So are the
    `text_coordinates` from `embed_texts`.
    """
    return Posterior(
        pool,
        cache(partial(build_features, pool, model_labels, text_coordinates)),
        pool.align_grades(judgments),
        settings or EvaluationSettings(),
    )
