"""The candidate priors that borrow: the population curve plus the target's deviation from it."""

from dataclasses import replace

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.priors.candidate import Candidate, Extensions
from fdmean.estimators.spline.priors.evidence import ConditionalPosterior, CurveLikelihood
from fdmean.estimators.spline.priors.kernel_weights import KernelPrior
from fdmean.estimators.spline.priors.kernels import compute_distances
from fdmean.estimators.spline.priors.lags import LAG_STEP, compute_slopes, list_lags, shift_curves
from fdmean.estimators.spline.priors.local_features import build_bumps
from fdmean.estimators.spline.priors.source_prior import (
    SourcePrior,
    blend_variances,
    build_group_prior,
    compute_novelty,
)


def build_borrowing_candidate(
    basis: SplineBasis, sources: SourcePrior, features: Extensions
) -> Candidate:
    """Return the prior of a further group like `sources`, which may also have local `features`.

    Its odds are the square of the number of sources. The more there are, the better their
    deviations show how far a group can stray, and the less a separate prior is needed.
    """
    extensions = Extensions.concatenate([features, build_bumps(basis), _build_lags(basis, sources)])
    novelty = compute_novelty(sources.source_count)
    return Candidate(
        sources.mean,
        sources.covariance + config.LEVEL_PRIOR_VARIANCE,
        _build_target_deviation_prior(basis, sources),
        extensions._replace(odds=novelty * extensions.odds),
        log_odds=2 * np.log(sources.source_count),
    )


def build_rescaled_candidate(
    basis: SplineBasis, sources: SourcePrior, features: Extensions, amplitude: float
) -> Candidate:
    """Return the prior of a group with the shape of `sources` at any size.

    The sources' errors and deviations are multiplied by `amplitude`, an estimate of that size.
    """
    candidate = build_borrowing_candidate(basis, sources.rescale(amplitude), features)
    shape = candidate.mean / np.sqrt(np.mean(candidate.mean**2))
    return replace(
        candidate,
        mean=np.zeros(basis.size),
        fixed_covariance=candidate.fixed_covariance + np.outer(shape, shape),
        extensions=features,
        log_odds=candidate.log_odds + np.log(config.RESCALING_ODDS),
    )


def estimate_other_amplitude(
    population: Floats, likelihood: CurveLikelihood, target_only: ConditionalPosterior
) -> float | None:
    """Return the multiple of `population` that the rows show, if it is neither 0 nor near 1.

    The rest of the curve is taken to have the prior that gave `target_only`.
    """
    information = population @ target_only.gain @ likelihood.information.matrix @ population
    precision = max(float(information), 0) + np.mean(population**2) + 1e-100
    amplitude = float(population @ target_only.residual_score / precision)
    # That prior already fits the curve, so on a few visits even an exact match gives z under 2.
    is_nonzero = amplitude**2 * precision > 1  # From which a free multiple raises the evidence.
    is_similar = 1 / config.MIN_RESCALING_RATIO < amplitude < config.MIN_RESCALING_RATIO
    return amplitude if is_nonzero and not is_similar else None


def _build_target_deviation_prior(basis: SplineBasis, sources: SourcePrior) -> KernelPrior:
    """Return the kernels of a source's deviation, and those that are made from the sources' curves.

    With many sources, the prior of the weights tends to their distribution over the sources.
    """
    count = sources.source_count
    source_prior = build_group_prior(
        basis, sources.subject_covariance, sources.within_variance, count
    )
    slope = compute_slopes(basis, sources.mean)
    distances = compute_distances(basis.mixed_positions, basis.is_periodic)
    further_kernels = {
        "amplitude": np.outer(sources.mean, sources.mean),
        "small lag": np.outer(slope, slope),
        "source differences": sources.between_covariance,
        "drift": sources.between_covariance * np.exp(-distances / config.DRIFT_LENGTH),
    }
    names = (*source_prior.names, *further_kernels)
    kernels = np.concatenate([source_prior.kernels, list(further_kernels.values())])

    novelty = compute_novelty(count)
    offsets = (1 - novelty) * sources.log_weight_offsets
    further_weights = [novelty**2 * config.DEVIATION_WEIGHTS[name] for name in further_kernels]
    mean = np.append(source_prior.mean + offsets, np.log(further_weights))
    weight_variance = blend_variances(
        count, config.DEVIATION_LOG_WEIGHT_SD, config.SOURCE_LOG_WEIGHT_SD**2
    )
    scale_variance = blend_variances(count, config.LOG_SCALE_SD, sources.log_scale_variance)
    return KernelPrior(names, kernels, mean, scale_variance + weight_variance * np.eye(len(mean)))


def _build_lags(basis: SplineBasis, sources: SourcePrior) -> Extensions:
    """Return the population curve at each nonzero lag. Its slope covers the lags in between."""
    lags, probabilities = list_lags()
    curves = shift_curves(basis, sources.mean, lags[lags != 0])
    directions = compute_slopes(basis, curves) * LAG_STEP / 2
    odds = config.LARGE_LAG_ODDS * probabilities[lags != 0]
    return Extensions(curves - sources.mean, directions, odds)
