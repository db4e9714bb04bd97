"""The joint posterior of the sources' curves: a population curve plus a deviation for each."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.gaussian import Gaussian, Information
from fdmean.estimators.spline.priors.kernel_weights import (
    MAX_LOG_STEP,
    KernelPrior,
    compute_curvature,
    compute_newton_step,
    measure_step,
)

MAX_ITERATIONS = 200
STEP_TOLERANCE = 0.05  # The chi-squared length of a step, per curve, at which the mode is reached.
TYPICAL_WEIGHT_TOLERANCE = 0.1  # The same for each typical log weight, in absolute terms.


@dataclass(frozen=True, eq=False)
class PopulationWeights:
    """The kernels of the population curve and of the deviations, and their log weights.

    `deviation_prior` is the prior of `typical`, about which each source has its own log weights.
    """

    population_prior: KernelPrior
    deviation_prior: KernelPrior
    population: Floats
    typical: Floats
    by_source: Floats  # (source_count, kernel_count)
    # Between sources, of the log scale that one source's weights share. A source that is unlike
    # the rest gets a large scale, and so stops influencing the population curve.
    log_scale_variance: float
    converged: bool = False


class PopulationPosterior:
    """The posterior for fixed `weights`, at a cost that is linear in the number of sources.

    `matrices`, (source_count, size, size), and `scores` are the sources' information.
    """

    def __init__(self, weights: PopulationWeights, matrices: Floats, scores: Floats) -> None:
        self.weights = weights
        deviation_covariances = weights.deviation_prior.build_covariance(weights.by_source)
        deviation_covariances += config.LEVEL_PRIOR_VARIANCE
        gains = np.linalg.inv(np.eye(scores.shape[1]) + matrices @ deviation_covariances)
        # What each source says about the population curve, with its deviation integrated out.
        self.marginal_matrices = gains @ matrices
        self._marginal_scores = (gains @ scores[:, :, None])[:, :, 0]
        self.total = Information(self.marginal_matrices.sum(0), self._marginal_scores.sum(0))
        covariance = weights.population_prior.build_covariance(weights.population)
        self.prior = Gaussian.from_covariance(covariance)
        self.population = self.prior.update(self.total)
        self.residual_scores = self._marginal_scores - self.marginal_matrices @ self.population.mean
        self.deviations = (deviation_covariances @ self.residual_scores[:, :, None])[:, :, 0]
        # How much each source reduces the uncertainty of the population curve.
        contributions = np.tensordot(self.marginal_matrices, self.population.covariance, 2)
        self.contributions = np.maximum(contributions, 1e-100)

    def compute_population(self, is_included: Bools) -> Gaussian:
        """Return the posterior of the population curve given only the included sources."""
        if is_included.all():
            return self.population
        matrix = self.total.matrix - self.marginal_matrices[~is_included].sum(axis=0)
        score = self.total.score - self._marginal_scores[~is_included].sum(axis=0)
        return self.prior.update(Information(matrix, score))


def fit_population(
    population_prior: KernelPrior, deviation_prior: KernelPrior, matrices: Floats, scores: Floats
) -> PopulationPosterior:
    """Estimate all the kernel weights, and return the posterior at their mode."""
    weights = PopulationWeights(
        population_prior,
        deviation_prior,
        population=population_prior.mean + 1,  # A high start lets the shared curve form first.
        typical=deviation_prior.mean,
        by_source=np.tile(deviation_prior.mean, (len(scores), 1)),
        log_scale_variance=config.SOURCE_LOG_SCALE_SD**2,
    )
    for _ in range(MAX_ITERATIONS):
        weights = _update_weights(PopulationPosterior(weights, matrices, scores))
        if weights.converged:
            break
    return PopulationPosterior(weights, matrices, scores)


def _update_weights(posterior: PopulationPosterior) -> PopulationWeights:
    """Take one Newton step in the weights of the population curve and of the deviations."""
    weights = _update_deviation_weights(posterior)
    prior = weights.population_prior
    total_matrix = posterior.total.matrix
    score = posterior.residual_scores.sum(axis=0)
    system = np.eye(len(score)) + total_matrix @ posterior.prior.covariance
    observed = prior.compute_traces(weights.population, np.outer(score, score))
    expected = prior.compute_traces(weights.population, np.linalg.solve(system, total_matrix))
    step = compute_newton_step(
        weights.population - prior.mean, prior.covariance, observed, expected
    )
    converged = weights.converged and measure_step(step, observed, expected) < STEP_TOLERANCE
    return replace(weights, population=weights.population + step, converged=bool(converged))


def _update_deviation_weights(posterior: PopulationPosterior) -> PopulationWeights:
    """Take a joint Newton step in the deviations' weights, and an EM step in their spread."""
    weights = posterior.weights
    prior = weights.deviation_prior
    matrices = posterior.marginal_matrices
    scores = posterior.residual_scores
    expected_products = matrices - matrices @ posterior.population.covariance @ matrices
    observed = prior.compute_traces(weights.by_source, scores[:, :, None] * scores[:, None])
    expected = prior.compute_traces(weights.by_source, expected_products)
    identity = np.eye(len(prior.names))
    spread = weights.log_scale_variance + config.SOURCE_LOG_WEIGHT_SD**2 * identity

    # With a source's own log weights integrated out, its likelihood is normal in the typical ones.
    curvatures = compute_curvature(observed, expected)
    gains = np.linalg.inv(identity + curvatures[:, :, None] * spread)
    precisions = gains * curvatures[:, None]
    gradients = (observed - expected) / 2 + curvatures * (weights.by_source - weights.typical)
    gradients = (gains @ gradients[:, :, None])[:, :, 0]
    step_prior = Gaussian(prior.mean - weights.typical, prior.covariance)
    step_information = Information(precisions.sum(axis=0), gradients.sum(axis=0))
    typical_step = step_prior.update(step_information).mean.clip(-MAX_LOG_STEP, MAX_LOG_STEP)
    typical = weights.typical + typical_step
    steps = compute_newton_step(weights.by_source - typical, spread, observed, expected)

    variance = weights.log_scale_variance
    scale_means = variance * (gradients - precisions @ typical_step).sum(axis=1)
    scale_variances = variance - variance**2 * precisions.sum(axis=(1, 2))
    squares = (scale_means**2 + scale_variances).sum()
    squares += config.SPREAD_PRIOR_COUNT * config.SOURCE_LOG_SCALE_SD**2
    is_typical_stable = np.abs(typical_step).max() < TYPICAL_WEIGHT_TOLERANCE
    are_sources_stable = measure_step(steps, observed, expected).mean() < STEP_TOLERANCE
    return replace(
        weights,
        typical=typical,
        by_source=weights.by_source + steps,
        log_scale_variance=float(squares / (config.SPREAD_PRIOR_COUNT + len(scores))),
        converged=bool(is_typical_stable and are_sources_stable),
    )
