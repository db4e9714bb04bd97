"""The spline's sandwich covariance when subjects are independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.linalg import compute_psd_power
from fdmean.core.terms import BASELINE
from fdmean.estimators.spline import config
from fdmean.estimators.spline.design import EFFECTS_TERM, SplineDesign
from fdmean.estimators.spline.gaussian import Information
from fdmean.estimators.spline.solver import combine_information
from fdmean.inference.sandwich import (
    compute_sandwich_correction,
    compute_welch_df,
    correct_meat_hc1,
)


@dataclass(frozen=True, eq=False)
class CoefficientUncertainty:
    """The coefficients' errors are `covariance_factor` @ z, with z standard multivariate t."""

    covariance_factor: Floats
    df: Floats  # (targets,)
    effects_df: float
    # Takes a contrast matrix and weights for its rows, and returns the df of their average.
    compute_welch_df: Callable[[Floats, Floats], float]
    influence: Floats | None = None  # (clusters, len(z)): each cluster's contribution to z

    @classmethod
    def from_model(cls, covariance: Floats, df: float) -> "CoefficientUncertainty":
        """Return one target's uncertainty from its modelled `covariance`, without a sandwich."""
        return cls(compute_psd_power(covariance), np.array([df]), df, lambda *_: df)


def compute_subject_sandwich(
    design: SplineDesign,
    statistics: GroupStatistics,
    by_target: Sequence[Information],
    meats: Sequence[Floats],
    bread: Floats,
    model_covariance: Floats,
) -> CoefficientUncertainty:
    """Correct `model_covariance` by each target's meat, the sum of its subjects' squared scores.

    The meat of few subjects is noisy, so it is shrunk toward its expectation, the information in
    `by_target`.
    """
    covariance = model_covariance
    sampling_covariances = []
    sandwich_variances = np.zeros(len(bread))
    bread = _bound_gain(bread, combine_information(design, by_target).matrix)
    bread_factor = compute_psd_power(bread)
    effects_per_target = _count_effects(design, by_target) / len(by_target)
    for target, (information, meat) in enumerate(zip(by_target, meats, strict=True)):
        contrast = design.build_coefficient_contrast(target)
        gain = bread @ contrast.T  # Maps the target's score to the coefficients.
        size = statistics.effective_sizes[target]
        row_count = statistics.row_counts[target] * size / statistics.subject_counts[target]
        row_leverage = np.vdot(contrast @ gain, information.matrix) / row_count
        leverage = max((1 + effects_per_target) / size, row_leverage)
        corrected_meat = correct_meat_hc1(meat, leverage)
        model_sampling_covariance = gain @ information.matrix @ gain.T

        widening_weight = size / (size + config.MODEL_PRIOR_COUNT)
        if len(by_target) > 1:  # A test that could only widen its errors would reject too seldom.
            target_covariance = contrast @ model_sampling_covariance @ contrast.T
            narrowing_weight = widening_weight * compute_narrowing_weight(design, target_covariance)
        elif design.scaling.family.is_identity:  # An interval has about 1 / leverage subjects.
            narrowing_weight = 1 / (1 + config.MODEL_PRIOR_COUNT * leverage)
        else:  # Under a link, small scores in an interval are often due to chance.
            narrowing_weight = 0.0
        excess_meat = contrast.T @ (corrected_meat - information.matrix) @ contrast
        correction = compute_sandwich_correction(
            bread_factor, excess_meat, widening_weight, narrowing_weight
        )
        covariance = covariance + correction
        sampling_covariances.append(model_sampling_covariance + correction)
        sandwich_variances += (gain @ corrected_meat * gain).sum(axis=1)

    # The working covariance ignores effects that vary between subjects, and the meat of a factor
    # level rests on few subjects. An effect therefore gets the larger of the two variances.
    min_variances = np.maximum(sandwich_variances, model_covariance.diagonal())
    is_effect = design[EFFECTS_TERM].sum(axis=0)
    shortfall = np.maximum(min_variances - covariance.diagonal(), 0) * is_effect
    target_sizes = statistics.effective_sizes[: len(by_target)]
    df = np.array([compute_band_df(size, effects_per_target) for size in target_sizes])
    return CoefficientUncertainty(
        compute_psd_power(covariance + np.diag(shortfall)),
        df,
        float(df.sum()),
        partial(_compute_contrast_df, np.array(sampling_covariances), df),
    )


def _bound_gain(bread: Floats, information: Floats) -> Floats:
    """Return `bread`, reduced where it would move the estimate further than least squares does.

    The covariance of a mixture can exceed the inverse of `information` while the rows leave a
    feature in doubt. As a bread, it would extrapolate that local sensitivity to a whole outlier.
    """
    factor = compute_psd_power(bread)
    gains, directions = np.linalg.eigh(factor @ information @ factor)
    bounded_factor = factor @ directions / np.sqrt(np.maximum(gains, 1))
    return bounded_factor @ bounded_factor.T


def compute_narrowing_weight(design: SplineDesign, sampling_covariance: Floats) -> float:
    """Return the weight in [0, 1] of a meat that is smaller than the information.

    An interval without events has small scores. Under a link a coefficient's variance is about
    1 / events, so the weight falls with the largest variance in `sampling_covariance`.
    """
    if design.scaling.family.is_identity:
        return 1.0
    indices_in_range = np.flatnonzero(design.basis.averaging_weights)
    max_variance = float(sampling_covariance.diagonal()[indices_in_range].max())
    return max(1 - max_variance**2, 0.0)


def compute_band_df(effective_size: float, effect_count: float) -> float:
    """Return the degrees of freedom of a band's t quantile."""
    return max(effective_size - 1 - effect_count, min(effective_size - 1, 2.0), 1.0)


def _count_effects(design: SplineDesign, by_target: Sequence[Information]) -> int:
    """Return the number of effects that cost a degree of freedom.

    A factor level that only sources have is a constant column and costs none. The baseline costs
    one, since it has one slope at any time.
    """
    diagonals = [information.matrix.diagonal()[design.basis.size :] for information in by_target]
    varying_count = int(np.count_nonzero((np.array(diagonals) > 0).any(axis=0)))
    return varying_count - max(design.terms[BASELINE].width - 1, 0)


def _compute_contrast_df(
    sampling_covariances: Floats, df: Floats, contrast: Floats, weights: Floats
) -> float:
    """Return Welch's df for the rows of `contrast`, from each target's share of the covariance."""
    variances = (contrast @ sampling_covariances * contrast).sum(axis=2) @ weights
    return float(compute_welch_df(np.maximum(variances, 1e-100), df))
