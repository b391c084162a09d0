"""Bayesian logistic regression whose weights vary by topic around shared ones.

A topic's weights are the shared weights plus a Gaussian deviation. Expectation propagation (Minka,
2001) approximates the posterior, and MacKay's (1992) updates fit the prior variances to the data.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit, softmax

from cranfield.adaptive.features import Features
from cranfield.adaptive.indexed_pool import split_by_topic
from cranfield.arrays import BoolArray, FloatArray, IntArray

# Gauss-Hermite quadrature for expectations over a standard normal variable.
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(16)
NODE_WEIGHTS /= NODE_WEIGHTS.sum()
ITERATION_COUNT = 14
# The share of each update of the sites that is applied. Undamped parallel updates oscillate.
STEP_SIZE = 0.7
# A feature group's default variance counts as much as this many well-determined weights.
HYPERPRIOR_STRENGTH = 4.0


@dataclass(frozen=True, eq=False)
class WeightPosterior:
    """The Gaussian posterior of the weights. Arrays with a leading axis have one entry per topic.

    It is defined by the prior variances and by the evidence in natural parameters: `precisions`
    is X'WX and `shifts` is X'z for each topic's judged items.
    """

    prior_mean: FloatArray
    shared_variances: FloatArray
    topic_variances: FloatArray
    precisions: FloatArray
    shifts: FloatArray

    @cached_property
    def conditional_covariances(self) -> FloatArray:
        """The covariance of each topic's weights, if the shared weights were known."""
        return np.linalg.inv(self.precisions + np.diag(1 / self.topic_variances))

    @cached_property
    def loadings(self) -> FloatArray:
        """The derivative of each topic's mean weights with respect to the shared weights."""
        return self.conditional_covariances / self.topic_variances

    @cached_property
    def shared_covariance(self) -> FloatArray:
        width = len(self.prior_mean)
        evidence = self.precisions.reshape(-1, width).T @ self.loadings.reshape(-1, width)
        return np.linalg.inv((evidence + evidence.T) / 2 + np.diag(1 / self.shared_variances))

    @cached_property
    def shared_mean(self) -> FloatArray:
        evidence = np.vecmat(self.shifts, self.loadings).sum(axis=0)
        return self.shared_covariance @ (evidence + self.prior_mean / self.shared_variances)

    @cached_property
    def means(self) -> FloatArray:
        shifts = self.shifts + self.shared_mean / self.topic_variances
        return np.matvec(self.conditional_covariances, shifts)

    @cached_property
    def cross_covariances(self) -> FloatArray:
        """The covariance of each topic's weights with the shared weights."""
        return self.loadings @ self.shared_covariance

    @cached_property
    def covariances(self) -> FloatArray:
        return self.conditional_covariances + self.cross_covariances @ self.loadings.mT

    def predict_logits(
        self, matrix: FloatArray, topic_slices: list[slice]
    ) -> tuple[FloatArray, FloatArray]:
        """Return the mean and the variance of the log odds of each row of `matrix`."""
        means, variances = np.empty((2, len(matrix)))
        for topic, rows in enumerate(topic_slices):
            block = matrix[rows]
            means[rows] = block @ self.means[topic].astype(block.dtype)
            variances[rows] = np.vecdot(block @ self.covariances[topic].astype(block.dtype), block)
        return means, np.maximum(variances, 1e-12)

    def draw_weights(self, draw_count: int, generator: np.random.Generator) -> FloatArray:
        """Return joint draws of all topics' weights, indexed by topic, feature and draw."""
        topic_count, width = self.means.shape
        shared = np.linalg.cholesky(self.shared_covariance) @ generator.standard_normal(
            (width, draw_count)
        )
        deviations = np.linalg.cholesky(self.conditional_covariances) @ generator.standard_normal(
            (topic_count, width, draw_count)
        )
        return self.means[..., None] + self.loadings @ shared + deviations


def sum_outer_products(
    matrix: FloatArray, weights: FloatArray, topic_slices: list[slice]
) -> FloatArray:
    """Return X'WX for each topic's rows of `matrix`."""
    weighted = matrix * weights[:, None]
    return np.stack([weighted[rows].T @ matrix[rows] for rows in topic_slices])


def average_sigmoid(means: FloatArray, variances: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the expected p and p (1 - p), where the log odds of p are Gaussian."""
    probabilities = expit(means[:, None] + np.sqrt(variances)[:, None] * NODES)
    return probabilities @ NODE_WEIGHTS, (probabilities * (1 - probabilities)) @ NODE_WEIGHTS


def fit_weights(features: Features, indexes: IntArray, outcomes: BoolArray) -> WeightPosterior:
    """Fit the model to the `outcomes` of the items at the ascending `indexes`."""
    matrix = features.matrix[indexes].astype(float)
    topic_slices = split_by_topic(features.item_topics[indexes], features.topic_count)
    signs = np.where(outcomes, 1.0, -1.0)
    # Each outcome's Gaussian stand-in starts as the quadratic expansion at log odds of 0.
    site_precisions, site_shifts = np.full(len(indexes), 0.15), signs * 0.4
    variances = features.shared_variances, features.topic_variances

    def build_posterior() -> WeightPosterior:
        return WeightPosterior(
            features.prior_mean,
            *variances,
            sum_outer_products(matrix, site_precisions, topic_slices),
            np.stack([site_shifts[rows] @ matrix[rows] for rows in topic_slices]),
        )

    for iteration in range(ITERATION_COUNT if len(indexes) else 0):
        posterior = build_posterior()
        precisions, shifts = _update_sites(
            *posterior.predict_logits(matrix, topic_slices), site_precisions, site_shifts, signs
        )
        site_precisions += STEP_SIZE * (precisions - site_precisions)
        site_shifts += STEP_SIZE * (shifts - site_shifts)
        if iteration:
            variances = _update_variances(posterior, features)
    return build_posterior()


def _update_sites(
    means: FloatArray,
    variances: FloatArray,
    site_precisions: FloatArray,
    site_shifts: FloatArray,
    signs: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the sites that match the moments of each outcome's likelihood times its cavity."""
    cavity_variances = 1 / np.maximum(1 / variances - site_precisions, 1e-4)
    cavity_means = cavity_variances * (means / variances - site_shifts)
    logits = cavity_means[:, None] + np.sqrt(cavity_variances)[:, None] * NODES
    weights = softmax(log_expit(signs[:, None] * logits) + np.log(NODE_WEIGHTS), axis=1)
    tilted_means = np.vecdot(weights, logits)
    tilted_variances = np.vecdot(weights, (logits - tilted_means[:, None]) ** 2)
    # The curvature of the logistic log likelihood lies between 0 and 1/4.
    precisions = np.clip(1 / (tilted_variances + 1e-12) - 1 / cavity_variances, 0, 0.25)
    return precisions, tilted_means * precisions + (tilted_means - cavity_means) / cavity_variances


def _update_variances(
    posterior: WeightPosterior, features: Features
) -> tuple[FloatArray, FloatArray]:
    """Return the shared and the topic variances, scaled by one factor for each feature group."""

    def scale_variances(
        defaults: FloatArray, current: FloatArray, means: FloatArray, variances: FloatArray
    ) -> FloatArray:
        squares = np.bincount(features.groups, (means**2 / defaults).sum(axis=0))
        determined = np.bincount(features.groups, (1 - variances / current).sum(axis=0))
        factors = (squares + HYPERPRIOR_STRENGTH) / (determined + HYPERPRIOR_STRENGTH)
        return defaults * factors[features.groups]

    shared_diagonal = posterior.shared_covariance.diagonal()
    deviation_variances = (
        posterior.covariances.diagonal(axis1=1, axis2=2)
        - 2 * posterior.cross_covariances.diagonal(axis1=1, axis2=2)
        + shared_diagonal
    )
    return (
        scale_variances(
            features.shared_variances,
            posterior.shared_variances,
            (posterior.shared_mean - posterior.prior_mean)[None],
            shared_diagonal[None],
        ),
        scale_variances(
            features.topic_variances,
            posterior.topic_variances,
            posterior.means - posterior.shared_mean,
            deviation_variances,
        ),
    )
