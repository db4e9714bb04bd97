"""What the sources say about a further group's curve, before any of its rows is read."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.priors.kernel_weights import KernelPrior
from fdmean.estimators.spline.priors.kernels import build_deviation_prior


@dataclass(frozen=True, eq=False)
class SourcePrior:
    """The population curve and the variation of groups about it, as centered coefficients."""

    mean: Floats  # (size,) the posterior mean of the population curve
    covariance: Floats  # (size, size) its posterior covariance
    between_covariance: Floats  # (size, size) of the sources' deviations
    subject_covariance: Floats | None  # (size, size) of their subjects' curves, on any scale
    within_variance: float  # Of a source's row about its subject's level.
    # A typical source's log kernel weights, minus their prior mean in `build_group_prior`.
    log_weight_offsets: Floats
    log_scale_variance: float  # Between sources, of the factor that their weights share.
    source_count: int
    missing_se_fraction: float = 0.0  # Of `mean` that comes from references without errors.

    def rescale(self, factor: float) -> SourcePrior:
        """Return the prior for curves that are `factor` times as large."""
        return replace(
            self,
            mean=factor * self.mean,
            covariance=factor**2 * self.covariance,
            between_covariance=factor**2 * self.between_covariance,
            within_variance=factor**2 * self.within_variance,
        )


def build_group_prior(
    basis: SplineBasis, subject_covariance: Floats | None, within_variance: float, source_count: int
) -> KernelPrior:
    """Return `build_deviation_prior`, with smaller weights if there are few sources.

    Few sources cannot separate the population curve from their deviations, so the prior decides.
    """
    prior = build_deviation_prior(basis, subject_covariance, within_variance)
    shift = compute_novelty(source_count) * config.DEVIATION_LOG_SHIFT
    return replace(prior, mean=prior.mean + shift)


def compute_novelty(source_count: int) -> float:
    """Return the weight of what `source_count` sources do not show, against what they do."""
    return config.NOVELTY_PRIOR_COUNT / (config.NOVELTY_PRIOR_COUNT + source_count)


def blend_variances(source_count: int, default_sd: float, source_variance: float) -> float:
    """Return a target's prior variance, from `default_sd` and the variance between the sources."""
    novelty = compute_novelty(source_count)
    return float(np.average([default_sd**2, source_variance], weights=[novelty, 1 - novelty]))
