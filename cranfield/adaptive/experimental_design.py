"""Values each unjudged item by how much its grade would reduce the leaderboard's uncertainty.

Scores are linearized around their expected values. A grade then helps in two ways: it settles the
item's own part in each score, and it corrects the weights that predict the other items.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cranfield.adaptive.posterior import Posterior
from cranfield.adaptive.regression import average_sigmoid, sum_outer_products
from cranfield.adaptive.sensitivity import SENSITIVITY_FUNCTIONS
from cranfield.arrays import BoolArray, FloatArray, IntArray
from cranfield.measures import Measure

# With more runs than this, their differences are summarized by a random projection.
MAX_CONTRAST_COUNT = 48
# The weight of the runs' mean score, where the differences between runs together weigh 1.
MEAN_SCORE_WEIGHT = 0.02
# Among leaderboards that share a pool, one with no close runs keeps this weight.
MIN_TIE_WEIGHT = 0.02
# What a grade says about other items holds only as far as the model does, so it is discounted.
SAME_TOPIC_DISCOUNT = 2 / 3
OTHER_TOPIC_DISCOUNT = 1 / 6
# A round is selected in this many steps, each of which accounts for the steps before it.
STEP_COUNT = 6
# This share of a round ignores the predicted probabilities, so that wrong ones come to light.
EXPLORATION_SHARE = 0.08
EXPLORED_DEPTH = 10


class ExperimentalDesign:
    """One leaderboard's linearized scores, to which planned judgments can be added."""

    def __init__(self, posterior: Posterior, measure: Measure) -> None:
        pool = self.pool = posterior.pool
        level = posterior.get_levels(measure)[0]
        self.features = posterior.get_features().matrix
        self.weights = posterior.get_weights(level)
        self.is_available = posterior.is_unjudged.copy()
        probabilities, slopes = average_sigmoid(
            *self.weights.predict_logits(self.features, pool.topic_slices)
        )
        probabilities = np.where(self.is_available, probabilities, posterior.grades >= level)
        # The derivative of each unjudged item's probability with respect to its log odds.
        self.slopes = (slopes * self.is_available).astype(np.float32)
        # The derivative of each contrast with respect to each item's relevance.
        # `tie_weight` is near 0 if all runs are far apart, and 1 if each is tied with another.
        self.gradients, self.tie_weight = _compute_gradients(posterior, measure, probabilities)
        # The derivative of each contrast with respect to each topic's weights.
        self.jacobians = self._sum_jacobians(np.flatnonzero(self.is_available))

    def _sum_jacobians(self, indexes: IntArray) -> FloatArray:
        blocks = (indexes[rows] for rows in self.pool.split_by_topic(indexes))
        return np.stack(
            [
                self.features[items].T @ (self.gradients[items] * self.slopes[items, None])
                for items in blocks
            ],
            dtype=float,
        )

    def add_judgments(self, indexes: IntArray) -> None:
        """Account for judgments of the items at the ascending `indexes`, whatever their grades."""
        indexes = indexes[self.is_available[indexes]]
        added_precisions = sum_outer_products(
            self.features[indexes].astype(float),
            self.slopes[indexes],
            self.pool.split_by_topic(indexes),
        )
        self.weights = replace(self.weights, precisions=self.weights.precisions + added_precisions)
        self.jacobians -= self._sum_jacobians(indexes)
        self.is_available[indexes] = False

    def compute_exploration_weights(self) -> FloatArray:
        """Return each item's weight for random selection, which ignores predicted relevance.

        Half of the weight follows the item's effect on the scores. The other half goes to the top
        items of the runs that have the fewest judged there, whatever other runs make of them.
        """
        top_hits = self.pool.hits.truncate_at_depth(EXPLORED_DEPTH)
        is_top_item = self.pool.build_run_matrix(np.ones(len(top_hits.rank)), top_hits)
        judged_counts = is_top_item @ (self.pool.is_pooled & ~self.is_available)
        parts = np.linalg.norm(self.gradients, axis=1), (1 + judged_counts) ** -2 @ is_top_item
        return np.sum([part / max(part @ self.is_available, 1e-30) for part in parts], axis=0)

    def compute_values(self, indexes: IntArray) -> FloatArray:
        """Return the variance that judging each item at the ascending `indexes` would remove."""
        weights = self.weights
        shared_jacobians = weights.loadings.mT @ self.jacobians
        other_jacobians = shared_jacobians.sum(axis=0) - shared_jacobians
        # The covariance of each topic's weights with each contrast.
        effects = (
            SAME_TOPIC_DISCOUNT * weights.covariances @ self.jacobians
            + OTHER_TOPIC_DISCOUNT * weights.cross_covariances @ other_jacobians
        ).astype(np.float32)
        features, changes = self.features[indexes], self.gradients[indexes]
        topic_slices = self.pool.split_by_topic(indexes)
        for topic, rows in enumerate(topic_slices):
            changes[rows] += features[rows] @ effects[topic]
        _, logit_variances = weights.predict_logits(features, topic_slices)
        slopes = self.slopes[indexes]
        return np.vecdot(changes, changes) * slopes / (1 + slopes * logit_variances)


# Each design, with the ascending positions of its items among the items of all designs.
type Designs = Sequence[tuple[ExperimentalDesign, IntArray]]


def _compute_gradients(
    posterior: Posterior, measure: Measure, probabilities: FloatArray
) -> tuple[FloatArray, float]:
    pool = posterior.pool
    hits = pool.get_scored_rankings(posterior.settings).pooled
    hits = hits.truncate_at_depth(measure.arguments.get("k"))
    sensitivity = SENSITIVITY_FUNCTIONS[measure.definition.name](pool, hits, probabilities, measure)
    scores = sensitivity.scores.reshape(len(pool.runs), -1)
    closeness, variances = _compare_runs(scores)
    contrasts = _build_contrasts(closeness / np.sqrt(variances)).astype(np.float32)
    gradients = pool.build_run_matrix(sensitivity.hit_terms.astype(np.float32), hits).T @ contrasts
    topic_contrasts = scores.T.astype(np.float32) @ contrasts
    gradients -= topic_contrasts[pool.item_topics] * sensitivity.item_terms[:, None]
    return gradients, max(float(closeness.max(axis=1).mean()), MIN_TIE_WEIGHT)


def _compare_runs(scores: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each pair's closeness, from 0 to 1, and the variance of its difference.

    Both suppose that the topics, which are the columns of `scores`, are sampled again.
    """
    topic_count = scores.shape[1]
    means = scores.mean(axis=1)
    deviations = scores - means[:, None]
    covariances = deviations @ deviations.T / topic_count**2
    variances = covariances.diagonal()[:, None] + covariances.diagonal() - 2 * covariances
    # The floor keeps near-identical runs from taking the whole budget. With one topic there is no
    # variance, and the spread of the runs stands in for it.
    variances += max(variances.mean() / 10, means.var() / topic_count**2, 1e-12)
    closeness = np.exp(-0.5 * (means[:, None] - means) ** 2 / variances)
    np.fill_diagonal(closeness, 0)
    return closeness, variances


def _build_contrasts(tie_densities: FloatArray) -> FloatArray:
    """Return weighted sums of runs, as columns, whose variances add up to the cost of an error.

    The cost is the variance of each pair's difference, weighted by the density of a tie.
    """
    run_count = len(tie_densities)
    pair_weights = tie_densities / max(float(tie_densities.sum()), 1e-300)
    costs = np.diag(pair_weights.sum(axis=1) + 1e-9) - pair_weights
    contrasts = np.linalg.cholesky(costs + MEAN_SCORE_WEIGHT / run_count**2)
    if run_count <= MAX_CONTRAST_COUNT:
        return contrasts
    directions = np.random.default_rng(0).standard_normal((run_count, MAX_CONTRAST_COUNT))
    return contrasts @ np.linalg.qr(directions).Q * np.sqrt(run_count / MAX_CONTRAST_COUNT)


def select_by_model(
    designs: Designs, item_count: int, count: int, seed: int = 0
) -> tuple[IntArray, FloatArray]:
    """Return up to `count` of `item_count` items, and their descending values.

    A few are selected at random, and take the value of the item before them.
    """
    is_candidate = np.zeros(item_count, bool)
    for design, positions in designs:
        is_candidate[positions] |= design.is_available
    count = min(count, int(is_candidate.sum()))
    if not count:
        return np.zeros(0, int), np.zeros(0)
    # The state is part of the seed, so that each round draws anew and can still be repeated.
    generator = np.random.default_rng([seed, int(is_candidate.sum())])
    is_random = generator.random(count) < EXPLORATION_SHARE
    selected, selected_values = np.empty(count, int), np.full(count, np.inf)
    selected[is_random] = _sample_for_exploration(
        designs, is_candidate, int(is_random.sum()), generator
    )
    is_candidate[selected[is_random]] = False
    _add_judgments(designs, selected[is_random])
    for slots in filter(len, np.array_split(np.flatnonzero(~is_random), STEP_COUNT)):
        values = np.zeros(item_count)
        for design, positions in designs:
            indexes = np.flatnonzero(is_candidate[positions] & design.is_available)
            values[positions[indexes]] += design.tie_weight * design.compute_values(indexes)
        candidates = np.flatnonzero(is_candidate)
        candidates = candidates[np.argsort(-values[candidates], kind="stable")]
        selected[slots] = candidates[: len(slots)]
        selected_values[slots] = values[selected[slots]]
        is_candidate[selected[slots]] = False
        # Later steps only reorder the best candidates, which saves most of their time.
        is_candidate[candidates[5 * count + 1000 :]] = False
        _add_judgments(designs, selected[slots])
    top_value = selected_values[~is_random].max(initial=0)
    return selected, np.minimum.accumulate(np.minimum(selected_values, top_value))


def _sample_for_exploration(
    designs: Designs, is_candidate: BoolArray, count: int, generator: np.random.Generator
) -> IntArray:
    """Sample `count` candidates by their exploration weights."""
    weights = np.full(len(is_candidate), 1e-30)
    for design, positions in designs:
        weights[positions] += design.compute_exploration_weights()
    probabilities = weights[is_candidate] / weights[is_candidate].sum()
    return generator.choice(np.flatnonzero(is_candidate), count, False, probabilities)


def _add_judgments(designs: Designs, selected: IntArray) -> None:
    for design, positions in designs:
        design.add_judgments(np.flatnonzero(np.isin(positions, selected)))
