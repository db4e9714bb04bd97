"""Estimate the subjects' covariance from their residuals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.linalg import compute_psd_power
from fdmean.estimators.spline import config
from fdmean.estimators.spline.likelihood.covariance import MIN_VARIANCE, SubjectCovariance
from fdmean.estimators.spline.likelihood.covariance_scores import CovarianceScores, GroupResiduals
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.estimators.spline.likelihood.noise import NoiseModel
from fdmean.estimators.spline.likelihood.pooled_residuals import PooledResiduals
from fdmean.estimators.spline.priors.kernel_weights import KernelPrior, compute_newton_step
from fdmean.estimators.spline.priors.kernels import build_subject_kernels

MAX_ITERATIONS = 200
# The relative change at which iteration ends. The sources' covariance needs less precision.
TARGET_TOLERANCE = 0.04
SOURCE_TOLERANCE = 0.15

Residuals = GroupResiduals | PooledResiduals


@dataclass(frozen=True, eq=False)
class SubjectPrior:
    """The covariance of the sources' subjects, which a target's subjects are expected to share."""

    covariance: SubjectCovariance  # Of one group.
    # Of the log of the target's scale about that. None if `covariance` gives only a shape.
    log_scale_variance: float | None
    novelty: float = 1.0  # Its square multiplies the prior weights of the other kernels.

    @property
    def df(self) -> float:
        """The degrees of freedom that the prior adds to the estimate of a variance."""
        return 2 / self.log_scale_variance if self.log_scale_variance else 0.0


class CovarianceEstimate(NamedTuple):
    """The result of `estimate_covariance`."""

    covariance: SubjectCovariance
    kernel_variances: list[dict[str, float]]  # By group, from the first stage.
    converged: bool


def estimate_target_covariance(
    matrices: ModelMatrices, residual: Floats, mean_df: Floats, prior: SubjectPrior | None
) -> CovarianceEstimate:
    """Estimate each group's covariance from residuals whose means used `mean_df` each.

    A group of one subject, whose mean absorbs its random effects, takes that of `prior`.
    """
    if prior and matrices.block.weight.sum() < 1.5 and matrices.subject_count == 1:
        variance = float(prior.covariance.random_covariance[0].diagonal().mean())
        return CovarianceEstimate(prior.covariance, [{"sources' subjects": variance}], True)
    residuals = GroupResiduals(matrices, residual, mean_df)
    estimate = estimate_covariance(
        residuals, config.STRUCTURED_COVARIANCE_PRIOR_COUNT, TARGET_TOLERANCE, prior
    )
    return estimate._replace(covariance=replace_eventless_groups(matrices, estimate.covariance))


def estimate_covariance(
    residuals: Residuals, prior_count: float, tolerance: float, prior: SubjectPrior | None = None
) -> CovarianceEstimate:
    """Estimate each group's covariance in two stages, to a relative change of `tolerance`.

    The first estimates the weights of the kernels. The second frees the random effects' whole
    matrix, under an inverse Wishart prior that is centered on that sum and is worth `prior_count`
    subjects.
    """
    kernel_prior, noise_model = _build_priors(residuals, prior)
    log_weights = kernel_prior.mean.copy()

    def update_weights(_: Floats, scores: CovarianceScores) -> Floats:
        observed = kernel_prior.compute_traces(log_weights, scores.observed)
        expected = kernel_prior.compute_traces(log_weights, scores.expected)
        offsets = log_weights - kernel_prior.mean
        log_weights[:] += compute_newton_step(offsets, kernel_prior.covariance, observed, expected)
        return kernel_prior.build_covariance(log_weights)

    def update_matrix(random_covariance: Floats, scores: CovarianceScores) -> Floats:
        # The step is taken in coordinates in which the current covariance is the identity.
        factor = np.linalg.cholesky(random_covariance)
        inverse = np.linalg.inv(factor)
        observed = factor.mT @ scores.observed @ factor
        observed += prior_count * inverse @ structured.random_covariance @ inverse.mT
        expected = factor.mT @ scores.expected @ factor + prior_count * np.eye(factor.shape[1])
        factor = factor @ compute_psd_power(expected, -0.5)
        return factor @ observed @ factor.mT

    start_matrices = _add_jitter(kernel_prior.build_covariance(log_weights))
    start = SubjectCovariance(start_matrices, noise_model.median)
    structured, weights_converged = _iterate(
        residuals, start, update_weights, noise_model, tolerance
    )
    unstructured, converged = _iterate(residuals, structured, update_matrix, noise_model, tolerance)
    kernel_variances = list(map(kernel_prior.compute_variances, log_weights))
    return CovarianceEstimate(unstructured, kernel_variances, weights_converged and converged)


def replace_eventless_groups(
    matrices: ModelMatrices, covariance: SubjectCovariance
) -> SubjectCovariance:
    """Make each subject count as one trial in groups where no event shows how its visits agree."""
    if matrices.sampling_variance is None:
        return covariance
    first_rows = matrices.block.start[matrices.group_offsets[:-1]]
    y = matrices.block.y
    is_constant = np.maximum.reduceat(y, first_rows) == np.minimum.reduceat(y, first_rows)
    level = np.ones_like(covariance.random_covariance)
    one_trial = _add_jitter(matrices.typical_sampling_variance[:, None, None] * level)
    random = np.where(is_constant[:, None, None], one_trial, covariance.random_covariance)
    return SubjectCovariance(random, covariance.noise_variance)


def _build_priors(
    residuals: Residuals, prior: SubjectPrior | None
) -> tuple[KernelPrior, NoiseModel]:
    """Return the priors of the kernel weights and of the noise, with the sources' as one kernel."""
    basis = residuals.matrices.basis
    kernels = build_subject_kernels(basis)
    if residuals.matrices.scalings[0].family.has_trials:
        # A trial's variance is fixed by its mean, but those who stay can vary less. A covariance
        # that followed them would carry too little of the dropouts' values forward.
        kernels = {name: k for name, k in kernels.items() if np.ptp(k.diagonal()) < 1e-9}
        prior = None
    fractions = np.full(len(kernels), config.SUBJECT_KERNEL_FRACTION)
    fractions[0] = config.SUBJECT_LEVEL_FRACTION
    variances = residuals.variances[:, None]

    def build_kernel_prior(weights: Floats) -> KernelPrior:
        covariance = config.SUBJECT_LOG_WEIGHT_SD**2 * np.eye(len(kernels))
        matrices = np.array(list(kernels.values()))
        return KernelPrior(tuple(kernels), matrices, np.log(weights), covariance)

    if prior is None:
        noise = config.SUBJECT_LEVEL_FRACTION * variances * np.ones(len(basis.breaks))
        noise_model = NoiseModel(residuals, noise, config.NOISE_LOG_SD)
        return build_kernel_prior(variances * fractions), noise_model

    source = prior.covariance
    scales = variances / source.total_variance
    scale_sd = config.SUBJECT_LOG_WEIGHT_SD
    if prior.log_scale_variance is not None:
        scales = np.ones_like(variances)
        scale_sd = np.sqrt(prior.log_scale_variance)
    # Where subjects differ mostly in level, little is left for the other kernels.
    fractions[0] *= source.total_variance[0]
    fractions[1:] *= max(source.within_variance, MIN_VARIANCE)
    kernel_prior = build_kernel_prior(prior.novelty**2 * scales * fractions).append_kernel(
        "sources' subjects",
        source.random_covariance[0],
        np.log(scales[:, 0]),
        np.hypot(scale_sd, prior.novelty * config.SUBJECT_LOG_WEIGHT_SD),  # So that it can vanish.
    )
    noise = np.maximum(scales * source.noise_variance, MIN_VARIANCE)
    return kernel_prior, NoiseModel(residuals, noise, scale_sd)


def _iterate(
    residuals: Residuals,
    covariance: SubjectCovariance,
    update_random_covariance: Callable[[Floats, CovarianceScores], Floats],
    noise_model: NoiseModel,
    tolerance: float,
) -> tuple[SubjectCovariance, bool]:
    """Return the covariance after repeated updates, and whether it converged.

    Each group stops by itself, so that none depends on the others.
    """
    is_active = np.ones(len(covariance.random_covariance), bool)
    for _ in range(MAX_ITERATIONS):
        scores = residuals.compute_scores(covariance)
        random = _add_jitter(update_random_covariance(covariance.random_covariance, scores))
        noise, noise_change = noise_model.update(covariance.noise_variance, scores)
        # The relative change in the variance of what the rows say about the random effects.
        products = scores.expected @ (random - covariance.random_covariance)
        squared_change = np.abs(np.einsum("gab,gba->g", products, products))
        random_change = np.sqrt(squared_change) / residuals.subject_counts
        covariance = SubjectCovariance(
            np.where(is_active[:, None, None], random, covariance.random_covariance),
            np.where(is_active[:, None], noise, covariance.noise_variance),
        )
        is_active &= np.maximum(random_change, noise_change) > tolerance
        if not is_active.any():
            return covariance, True
    return covariance, False


def _add_jitter(matrices: Floats) -> Floats:
    """Return `matrices`, made symmetric and far enough from singular to invert."""
    jitter = 1e-5 * np.einsum("gaa->ga", matrices) + 1e-2 * MIN_VARIANCE
    return (matrices + matrices.mT) / 2 + jitter[:, None] * np.eye(matrices.shape[1])
