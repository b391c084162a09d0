from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.special import expit

from cranfield.adaptive import estimate_scores, regression
from cranfield.adaptive.features import Features
from cranfield.adaptive.sensitivity import SENSITIVITY_FUNCTIONS
from cranfield.measures import parse_measures
from tests.cranfield.adaptive.campaigns import build_inputs, generate_campaign


def test_weight_posterior_equals_the_joint_gaussian():
    generator, topic_count, width = np.random.default_rng(0), 3, 4
    factors = generator.normal(size=(topic_count, width, 2))
    shifts = np.matvec(factors, generator.normal(size=(topic_count, 2)))
    prior_mean, shared_variances, topic_variances = generator.uniform(0.5, 2, (3, width))
    posterior = regression.WeightPosterior(
        prior_mean, shared_variances, topic_variances, factors @ factors.mT, shifts
    )
    prior = np.kron(np.ones((topic_count, topic_count)), np.diag(shared_variances))
    prior += np.diag(np.tile(topic_variances, topic_count))
    covariance = np.linalg.inv(np.linalg.inv(prior) + block_diag(*factors @ factors.mT))
    mean = covariance @ (shifts.ravel() + np.linalg.solve(prior, np.tile(prior_mean, topic_count)))
    assert posterior.means.ravel() == pytest.approx(mean)
    assert posterior.covariances[0] == pytest.approx(covariance[:width, :width])
    draws = posterior.draw_weights(50_000, generator).reshape(topic_count * width, -1)
    assert np.cov(draws) == pytest.approx(covariance, abs=0.05)


@pytest.mark.parametrize("relevant_count", [0, 3, 20])
def test_fit_matches_numerical_integration(relevant_count, monkeypatch):
    monkeypatch.setattr(regression, "HYPERPRIOR_STRENGTH", 1e9)
    count, one = 20, np.ones(1)
    features = Features(
        np.ones((count, 1)), np.zeros(count, int), 1, np.zeros(1, int), -one, one, one
    )
    posterior = regression.fit_weights(
        features, np.arange(count), np.arange(count) < relevant_count
    )
    logits = np.linspace(-12, 12, 4001)
    density = np.exp(-((logits + 1) ** 2) / 4)
    density *= expit(logits) ** relevant_count * expit(-logits) ** (count - relevant_count)
    mean = np.average(logits, weights=density)
    variance = np.average((logits - mean) ** 2, weights=density)
    assert posterior.means.item() == pytest.approx(mean, abs=0.02)
    assert posterior.covariances.item() == pytest.approx(variance, rel=0.1)


@pytest.mark.parametrize("name", ["AP", "AP@10", "P@5", "RBP(p=0.7)", "nDCG", "nDCG@10"])
def test_sensitivity_predicts_the_effect_of_one_grade(name):
    [measure] = parse_measures(name)
    qrels, runs = generate_campaign(1, topic_count=1, document_count=150, depth=80)
    posterior = build_inputs(qrels, runs, 80).read_posterior()
    pool, grades = posterior.pool, np.minimum(posterior.grades, 1)
    hits = pool.hits.truncate_at_depth(measure.arguments.get("k"))
    sensitivity = SENSITIVITY_FUNCTIONS[measure.definition.name](pool, hits, grades * 1.0, measure)
    predicted = pool.build_run_matrix(sensitivity.hit_terms, hits).toarray()
    predicted -= np.outer(sensitivity.scores, sensitivity.item_terms)

    def score(grades):
        return estimate_scores(replace(posterior, grades=grades), [measure])[name].mean

    assert sensitivity.scores == pytest.approx(score(grades))
    for item in np.flatnonzero(grades == 0)[:25]:
        change = score(grades + (np.arange(len(grades)) == item)) - score(grades)
        assert predicted[:, item] == pytest.approx(change, rel=0.1, abs=1e-9)
