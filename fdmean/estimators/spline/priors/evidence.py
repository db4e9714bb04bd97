"""The marginal likelihood of a candidate prior, and its kernel weights integrated out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline.gaussian import Gaussian, Information
from fdmean.estimators.spline.priors.candidate import Candidate
from fdmean.estimators.spline.priors.kernel_weights import compute_newton_step, measure_step

MAX_ITERATIONS = 200
STEP_TOLERANCE = 0.01  # The chi-squared length of a Newton step at which the mode is reached.
MAX_DRAW_PAIRS = 16  # Antithetic pairs of kernel weights over which a posterior is averaged.
MAX_DRAW_OPERATIONS = 2e7  # Limits the pair count times the cubed basis size, and so the time.
NEGLIGIBLE_PROBABILITY = 1e-3  # Below it, a candidate is evaluated at its mode only.


class Component(NamedTuple):
    """One term of a curve's posterior mixture."""

    log_evidence: float  # Including the prior odds.
    posterior: Gaussian
    prior: Gaussian  # With the kernel weights and feature heights that the rows favor.
    kernel_variances: dict[str, float]
    converged: bool


class ConditionalPosterior(NamedTuple):
    """The posterior for fixed kernel weights. Any leading axis indexes sets of weights."""

    log_evidence: Floats
    mean: Floats
    covariance: Floats
    gain: Floats  # The inverse of 1 + information @ prior covariance.
    residual_score: Floats  # The score at the posterior mean.


@dataclass(frozen=True, eq=False)
class CurveLikelihood:
    """The information of some rows about a curve.

    For rows that are yet to be collected, the score is its expectation, `score_covariance` is its
    covariance, and every log evidence is an expectation too.
    """

    information: Information
    score_covariance: Floats | None = None

    @cached_property
    def _origin(self) -> Floats:
        """A curve that fits the rows. Measuring from it avoids cancellation in the evidence."""
        matrix = self.information.matrix
        ridge = 1e-3 + 1e-10 * matrix.trace()
        return np.linalg.solve(matrix + ridge * np.eye(len(matrix)), self.information.score)

    def compute_posterior(self, mean: Floats, covariance: Floats) -> ConditionalPosterior:
        """Return the posterior under N(`mean`, `covariance`), for one covariance or a stack."""
        matrix = self.information.matrix
        score = self.information.score - matrix @ self._origin
        offset = mean - self._origin
        system = np.eye(len(mean)) + matrix @ covariance
        gain = np.linalg.inv(system)
        posterior_covariance = covariance @ gain
        residual_score = gain @ (score - matrix @ offset)
        posterior_offset = offset @ gain + posterior_covariance @ score
        quadratic_form = posterior_offset @ score + residual_score @ offset
        if self.score_covariance is not None:
            quadratic_form += (posterior_covariance * self.score_covariance).sum(axis=(-2, -1))
        return ConditionalPosterior(
            (quadratic_form - np.linalg.slogdet(system)[1]) / 2,
            self._origin + posterior_offset,
            posterior_covariance,
            gain,
            residual_score,
        )

    def compute_score_products(self, posterior: ConditionalPosterior) -> Floats:
        """Return the outer product of the residual score, or its expectation."""
        products = np.outer(posterior.residual_score, posterior.residual_score)
        if self.score_covariance is None:
            return products
        return products + posterior.gain @ self.score_covariance @ posterior.gain.T


class CandidateMode(NamedTuple):
    """A candidate at the posterior mode of its log kernel weights."""

    candidate: Candidate
    log_weights: Floats
    covariance_factor: Floats  # Of the Laplace approximation to their posterior.
    log_evidence: float  # By that approximation, including the candidate's prior odds.
    posterior: ConditionalPosterior
    converged: bool


def find_mode(
    likelihood: CurveLikelihood, candidate: Candidate, start: Floats | None = None
) -> CandidateMode:
    """Estimate the log kernel weights of `candidate`, from `start` or else their prior mean."""
    prior = candidate.kernel_prior
    next_log_weights = prior.mean if start is None else start
    for _ in range(MAX_ITERATIONS):
        log_weights = next_log_weights
        covariance = candidate.build_covariance(log_weights)
        posterior = likelihood.compute_posterior(candidate.mean, covariance)
        marginal_information = posterior.gain @ likelihood.information.matrix
        observed = prior.compute_traces(log_weights, likelihood.compute_score_products(posterior))
        expected = prior.compute_traces(log_weights, marginal_information)
        step = compute_newton_step(log_weights - prior.mean, prior.covariance, observed, expected)
        converged = bool(measure_step(step, observed, expected) < STEP_TOLERANCE)
        if converged:
            break
        next_log_weights = log_weights + step

    products = marginal_information @ (prior.kernels * np.exp(log_weights)[:, None, None])
    kernel_count = len(products)
    fisher_information = (
        products.reshape(kernel_count, -1) @ products.mT.reshape(kernel_count, -1).T
    )
    eigenvalues, eigenvectors = np.linalg.eigh(fisher_information / 2 + prior.precision)
    eigenvalues = np.maximum(eigenvalues, 1 / prior.covariance.trace())  # Guards against rounding.
    factor = eigenvectors / np.sqrt(eigenvalues) @ eigenvectors.T
    log_evidence = posterior.log_evidence + prior.compute_log_density(log_weights)
    log_evidence += candidate.log_odds - np.log(eigenvalues).sum() / 2
    return CandidateMode(candidate, log_weights, factor, float(log_evidence), posterior, converged)


def average_over_weights(
    likelihood: CurveLikelihood, mode: CandidateMode, best_log_evidence: float
) -> Component:
    """Integrate the kernel weights out, by importance sampling around their `mode`.

    The mode alone is used if it is negligible beside `best_log_evidence`, or the basis is large.
    """
    from scipy.special import softmax

    candidate = mode.candidate
    prior = candidate.kernel_prior
    pair_count = min(MAX_DRAW_PAIRS, int(MAX_DRAW_OPERATIONS / len(candidate.mean) ** 3))
    is_negligible = mode.log_evidence < best_log_evidence + np.log(NEGLIGIBLE_PROBABILITY)
    normal_draws: Floats = np.zeros((1, len(mode.log_weights)))
    if pair_count and not is_negligible:
        normal_draws = _draw_normals(pair_count, len(mode.log_weights))
    log_weights = mode.log_weights + normal_draws @ mode.covariance_factor
    draws = likelihood.compute_posterior(candidate.mean, candidate.build_covariance(log_weights))
    log_posterior = draws.log_evidence + prior.compute_log_density(log_weights)
    probabilities = softmax(log_posterior + (normal_draws**2).sum(axis=1) / 2)

    within = Gaussian.from_covariance(np.tensordot(probabilities, draws.covariance, 1))
    mean_log_weights = np.log(probabilities @ np.exp(log_weights))
    return Component(
        mode.log_evidence,
        Gaussian.from_points(probabilities, draws.mean) + within,
        Gaussian(candidate.mean, candidate.build_covariance(mean_log_weights)),
        prior.compute_variances(mean_log_weights),
        mode.converged,
    )


@cache
def _draw_normals(pair_count: int, dimension: int) -> Floats:
    """Return fixed antithetic standard normal draws, stratified in each coordinate."""
    from scipy.special import ndtri

    rng = np.random.default_rng(0)
    quantiles = ndtri((np.arange(pair_count) + 0.5) / pair_count / 2)
    draws = rng.permuted(np.tile(quantiles, (dimension, 1)), axis=1).T
    draws *= rng.choice([-1, 1], draws.shape)
    return np.vstack([draws, -draws])
