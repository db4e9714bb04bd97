"""A candidate prior's evidence, posterior and kernel weights, against dense normal formulae."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from spline_bases import sample_positive_definite

from fdmean.estimators.spline.gaussian import Information
from fdmean.estimators.spline.priors import evidence, extension_search
from fdmean.estimators.spline.priors.candidate import Candidate, Extensions
from fdmean.estimators.spline.priors.evidence import CurveLikelihood, find_mode
from fdmean.estimators.spline.priors.kernel_weights import (
    MAX_LOG_STEP,
    KernelPrior,
    compute_newton_step,
)

SIZE = 8
KERNEL_COUNT = 3
EXTENSION_COUNT = 4


class Regression(NamedTuple):
    """The model y = design @ coefficients + standard normal noise."""

    design: np.ndarray
    y: np.ndarray

    def build_likelihood(self):
        return CurveLikelihood(Information(self.design.T @ self.design, self.y @ self.design))

    def build_marginal_covariance(self, covariance):
        return self.design @ covariance @ self.design.T + np.eye(len(self.y))

    def compute_log_evidence(self, mean, covariance):
        marginal_covariance = self.build_marginal_covariance(covariance)
        return multivariate_normal.logpdf(self.y, self.design @ mean, marginal_covariance)

    def compute_posterior(self, mean, covariance):
        marginal_covariance = self.build_marginal_covariance(covariance)
        gain = np.linalg.solve(marginal_covariance, self.design @ covariance).T
        posterior_mean = mean + gain @ (self.y - self.design @ mean)
        return posterior_mean, covariance - gain @ self.design @ covariance

    def compute_log_posterior(self, candidate, log_weights):
        prior = candidate.kernel_prior
        log_prior = multivariate_normal.logpdf(log_weights, prior.mean, prior.covariance)
        covariance = candidate.fixed_covariance + np.tensordot(
            np.exp(log_weights), prior.kernels, 1
        )
        return log_prior + self.compute_log_evidence(candidate.mean, covariance)


def sample_regression(rng, row_count):
    design = rng.normal(size=(row_count, SIZE))
    return Regression(design, design @ rng.normal(0, 2, SIZE) + rng.normal(size=row_count))


def sample_candidate(rng):
    """Return a candidate with singular kernels, whose first two extensions have offsets."""
    factors = rng.normal(size=(KERNEL_COUNT, SIZE, 3))
    kernel_prior = KernelPrior(
        ("a", "b", "c"),
        factors @ factors.mT,
        rng.normal(-1, 0.5, KERNEL_COUNT),
        sample_positive_definite(rng, KERNEL_COUNT) / 2,
    )
    offsets, directions = rng.normal(size=(2, EXTENSION_COUNT, SIZE))
    offsets[2:] = 0
    extensions = Extensions(offsets, directions, rng.uniform(0.01, 0.1, EXTENSION_COUNT))
    return Candidate(rng.normal(size=SIZE), np.ones((SIZE, SIZE)), kernel_prior, extensions)


@pytest.mark.parametrize("row_count", [5, 40])
def test_posterior_and_log_evidence_match_dense_formulae(row_count):
    rng = np.random.default_rng(0)
    regression = sample_regression(rng, row_count)
    likelihood = regression.build_likelihood()
    factors = rng.normal(size=(3, SIZE, 5))
    singular_covariances = factors @ factors.mT
    differences = []
    for mean in rng.normal(size=(2, SIZE)):
        actual = likelihood.compute_posterior(mean, singular_covariances)
        for index, covariance in enumerate(singular_covariances):
            expected_mean, expected_covariance = regression.compute_posterior(mean, covariance)
            assert_allclose(actual.mean[index], expected_mean, atol=1e-9)
            assert_allclose(actual.covariance[index], expected_covariance, atol=1e-9)
            expected_evidence = regression.compute_log_evidence(mean, covariance)
            differences.append(actual.log_evidence[index] - expected_evidence)
    # The log evidence omits a constant that does not depend on the prior.
    assert np.ptp(differences) < 1e-8


def test_expected_log_evidence_matches_dense_formula():
    rng = np.random.default_rng(1)
    regression = sample_regression(rng, 12)
    y_covariance = sample_positive_definite(rng, 12)
    score_covariance = regression.design.T @ y_covariance @ regression.design
    likelihood = CurveLikelihood(regression.build_likelihood().information, score_covariance)
    mean = rng.normal(size=SIZE)
    differences = []
    for covariance in sample_positive_definite(rng, 3, SIZE):
        marginal_covariance = regression.build_marginal_covariance(covariance)
        expected = regression.compute_log_evidence(mean, covariance)
        expected -= np.linalg.solve(marginal_covariance, y_covariance).trace() / 2
        differences.append(likelihood.compute_posterior(mean, covariance).log_evidence - expected)
    assert np.ptp(differences) < 1e-8


@pytest.mark.parametrize("row_count", [5, 40])
def test_newton_gradient_matches_finite_differences(row_count):
    rng = np.random.default_rng(2)
    regression = sample_regression(rng, row_count)
    candidate = sample_candidate(rng)
    likelihood = regression.build_likelihood()
    prior = candidate.kernel_prior
    log_weights = rng.normal(size=KERNEL_COUNT)
    posterior = likelihood.compute_posterior(
        candidate.mean, candidate.build_covariance(log_weights)
    )
    observed = prior.compute_traces(log_weights, likelihood.compute_score_products(posterior))
    expected = prior.compute_traces(log_weights, posterior.gain @ likelihood.information.matrix)

    def compute_dense_evidence(values):
        return regression.compute_log_evidence(candidate.mean, candidate.build_covariance(values))

    numerical_gradient = approx_fprime(log_weights, compute_dense_evidence, 1e-6)
    assert_allclose((observed - expected) / 2, numerical_gradient, atol=1e-4)


def test_newton_step_is_bounded_and_independent_across_problems():
    observed = np.array([[1e6, 0.0], [3.0, 1.0]])
    expected = np.array([[1.0, 1e6], [2.0, 2.0]])
    offsets = np.array([[-50.0, 50.0], [0.1, -0.2]])
    steps = compute_newton_step(offsets, 1e-6 * np.eye(2), observed, expected)
    assert_allclose(steps[0], [MAX_LOG_STEP, -MAX_LOG_STEP])
    assert_allclose(steps[1], -offsets[1], atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_mode_matches_numerical_optimum(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    regression = sample_regression(rng, 40)
    candidate = sample_candidate(rng)
    optimum = minimize(
        lambda log_weights: -regression.compute_log_posterior(candidate, log_weights),
        candidate.kernel_prior.mean,
    )
    default_mode = find_mode(regression.build_likelihood(), candidate)
    assert default_mode.converged
    shortfall = -optimum.fun - regression.compute_log_posterior(candidate, default_mode.log_weights)
    assert shortfall < 0.05

    monkeypatch.setattr(evidence, "STEP_TOLERANCE", 1e-12)
    precise_mode = find_mode(regression.build_likelihood(), candidate)
    assert_allclose(precise_mode.log_weights, optimum.x, atol=1e-3)


@pytest.mark.parametrize("row_count", [5, 40])
def test_extension_component_matches_dense_mixture(row_count, monkeypatch):
    rng = np.random.default_rng(3)
    regression = sample_regression(rng, row_count)
    candidate = sample_candidate(rng)
    likelihood = regression.build_likelihood()
    mode = find_mode(likelihood, candidate)
    monkeypatch.setattr(extension_search, "PROMISING_ODDS", np.inf)  # Keeps the kernel weights.
    (component,) = extension_search.search_extensions(likelihood, mode, -np.inf)

    covariance = candidate.build_covariance(mode.log_weights)
    offsets, directions, odds = candidate.extensions
    priors = [
        (candidate.mean + offset, covariance + np.outer(direction, direction))
        for offset, direction in zip(offsets, directions, strict=True)
    ]
    log_odds = np.log(odds) + [regression.compute_log_evidence(*prior) for prior in priors]
    log_odds -= regression.compute_log_evidence(candidate.mean, covariance)
    probabilities = softmax(log_odds)
    means, covariances = zip(
        *(regression.compute_posterior(*prior) for prior in priors), strict=True
    )
    expected_covariance = np.tensordot(probabilities, covariances, 1)
    expected_covariance += np.cov(means, rowvar=False, aweights=probabilities, ddof=0)

    assert component.log_evidence - mode.log_evidence == pytest.approx(logsumexp(log_odds))
    assert_allclose(component.posterior.mean, probabilities @ means, atol=1e-8)
    assert_allclose(component.posterior.covariance, expected_covariance, atol=1e-8)


def test_extension_set_has_order_independent_odds_and_at_most_one_offset():
    candidate = sample_candidate(np.random.default_rng(4))
    odds = candidate.extensions.odds
    with_offset = candidate.add_extension(0)
    assert len(with_offset.extensions.odds) == 2
    assert not with_offset.extensions.offsets.any()
    for extended in (with_offset.add_extension(1), candidate.add_extension(3).add_extension(0)):
        assert extended.log_odds == pytest.approx(np.log(2 * odds[0] * odds[3]))
        assert_allclose(extended.mean, candidate.mean + candidate.extensions.offsets[0])
