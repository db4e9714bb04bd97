"""The population model of the sources, against one dense joint normal distribution."""

from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from spline_bases import sample_positive_definite

from fdmean.estimators.spline import config
from fdmean.estimators.spline.priors.kernel_weights import KernelPrior
from fdmean.estimators.spline.sources import population
from fdmean.estimators.spline.sources.population import PopulationPosterior, PopulationWeights

SIZE = 6
SOURCE_COUNT = 4
KERNEL_COUNT = 2


def sample_kernel_prior(rng):
    kernels = sample_positive_definite(rng, KERNEL_COUNT, SIZE) / SIZE
    covariance = sample_positive_definite(rng, KERNEL_COUNT)
    return KernelPrior(("a", "b"), kernels, rng.normal(size=KERNEL_COUNT), covariance)


def sample_problem(seed):
    """Return random weights, and the sources' information matrices and scores."""
    rng = np.random.default_rng(seed)
    weights = PopulationWeights(
        sample_kernel_prior(rng),
        sample_kernel_prior(rng),
        population=rng.normal(size=KERNEL_COUNT),
        typical=rng.normal(size=KERNEL_COUNT),
        by_source=rng.normal(size=(SOURCE_COUNT, KERNEL_COUNT)),
        log_scale_variance=1.0,
    )
    matrices = sample_positive_definite(rng, SOURCE_COUNT, SIZE)
    curves = rng.normal(0, 2, SIZE) + rng.normal(size=(SOURCE_COUNT, SIZE))
    return weights, matrices, np.einsum("sab,sb->sa", matrices, curves)


def build_joint_prior(weights):
    """Return the covariance of [population, deviations], and its map to the sources' curves."""
    population_covariance = weights.population_prior.build_covariance(weights.population)
    deviation_covariances = weights.deviation_prior.build_covariance(weights.by_source)
    deviation_covariances += config.LEVEL_PRIOR_VARIANCE
    design = np.hstack([np.tile(np.eye(SIZE), (SOURCE_COUNT, 1)), np.eye(SOURCE_COUNT * SIZE)])
    return block_diag(population_covariance, *deviation_covariances), design


def compute_log_posterior(weights, matrices, scores):
    """Return the log density of the sources' estimates and of all the log weights."""
    prior_covariance, design = build_joint_prior(weights)
    error_covariance = np.linalg.inv(block_diag(*matrices))
    marginal_covariance = design @ prior_covariance @ design.T + error_covariance
    log_density = multivariate_normal.logpdf(
        error_covariance @ scores.ravel(), cov=marginal_covariance
    )
    log_density += weights.population_prior.compute_log_density(weights.population)
    log_density += weights.deviation_prior.compute_log_density(weights.typical)
    spread = weights.log_scale_variance + config.SOURCE_LOG_WEIGHT_SD**2 * np.eye(KERNEL_COUNT)
    return (
        log_density + multivariate_normal.logpdf(weights.by_source, weights.typical, spread).sum()
    )


def test_posterior_matches_dense_joint_posterior():
    weights, matrices, scores = sample_problem(0)
    prior_covariance, design = build_joint_prior(weights)
    precision = np.linalg.inv(prior_covariance) + design.T @ block_diag(*matrices) @ design
    covariance = np.linalg.inv(precision)
    mean = covariance @ design.T @ scores.ravel()

    actual = PopulationPosterior(weights, matrices, scores)
    assert_allclose(actual.population.mean, mean[:SIZE], atol=1e-9)
    assert_allclose(actual.population.covariance, covariance[:SIZE, :SIZE], atol=1e-9)
    assert_allclose(actual.deviations.ravel(), mean[SIZE:], atol=1e-9)


def test_removing_a_source_equals_a_refit_at_the_same_weights():
    weights, matrices, scores = sample_problem(1)
    is_included = np.arange(SOURCE_COUNT) != 1
    posterior = PopulationPosterior(weights, matrices, scores)
    actual = posterior.compute_population(is_included)

    included_weights = replace(weights, by_source=weights.by_source[is_included])
    refit = PopulationPosterior(included_weights, matrices[is_included], scores[is_included])
    assert_allclose(actual.mean, refit.population.mean, atol=1e-8)
    assert_allclose(actual.covariance, refit.population.covariance, atol=1e-8)
    assert np.abs(actual.mean - posterior.population.mean).max() > 1e-3


def test_fitted_weights_are_a_stationary_point_of_the_dense_log_posterior(monkeypatch):
    monkeypatch.setattr(population, "STEP_TOLERANCE", 1e-10)
    start, matrices, scores = sample_problem(2)
    weights = population.fit_population(
        start.population_prior, start.deviation_prior, matrices, scores
    ).weights

    def evaluate_objective(parameters):
        rows = parameters.reshape(-1, KERNEL_COUNT)
        changed = replace(weights, population=rows[0], typical=rows[1], by_source=rows[2:])
        return compute_log_posterior(changed, matrices, scores)

    parameters = np.vstack([weights.population, weights.typical, weights.by_source]).ravel()
    assert weights.converged
    assert_allclose(approx_fprime(parameters, evaluate_objective, 1e-6), 0, atol=1e-3)
