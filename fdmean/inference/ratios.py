"""The average ratio of two curves, as a ratio of averages.

A geometric mean gives a time without events the same weight as any other, although its ratio is
undetermined. Here a ratio is written N / D, and N and D are averaged separately. For an odds ratio,
N = p (1 - q) and D = q (1 - p), as in the Mantel-Haenszel estimator. A constant ratio is unchanged.
The definition is the same for every family, so it does not depend on the one that is selected.
"""

from dataclasses import replace

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.families import POISSON, Family
from fdmean.inference.curve import NumericCurve


def compute_log_ratio_weights(
    family: Family, scale: str, means: tuple[Floats, Floats], weights: Floats
) -> Floats:
    """Return the weight of each time's log ratio in the log of the average ratio. They sum to 1.

    `means` are the two groups' means at the times that `weights` averages over. The result is exact
    to first order at a constant ratio.
    """
    if scale == "difference":
        return weights
    terms = weights * _compute_ratio_terms(family, scale, np.array(means))
    return (terms / terms.sum(axis=1, keepdims=True)).mean(axis=0)


def compute_contrast_weights(curve: NumericCurve, t: Floats, weights: Floats) -> Floats:
    """Return `compute_log_ratio_weights` for the contrast `curve` at times `t`."""
    if curve.reference_curve is None:
        return weights
    mean_a = curve.family.inverse_link(curve.mean(t))
    mean_b = curve.family.inverse_link(curve.reference_curve.mean(t))
    return compute_log_ratio_weights(curve.family, curve.scale, (mean_a, mean_b), weights)


def build_ratio_of_averages(curve: NumericCurve, t: Floats, weights: Floats) -> NumericCurve:
    """Return a constant curve: the weighted mean of N over that of D, with delta-method errors."""
    from scipy.interpolate import BSpline

    assert curve.reference_curve is not None
    family = curve.family
    group_curves = curve, curve.reference_curve
    linear_predictors = np.array([group_curve.mean(t) for group_curve in group_curves])
    link_errors = np.array([group_curve.required_error_spline(t) for group_curve in group_curves])
    means = family.inverse_link(linear_predictors)  # (2, times)
    errors = family.inverse_link_derivatives(linear_predictors)[0][..., None] * link_errors
    if curve.scale == "odds":  # the product rule for N and D
        complements = family.bounds[1] - means
        errors = errors * complements[::-1, :, None] - means[:, :, None] * errors[::-1]
    averages = _compute_ratio_terms(family, curve.scale, means) @ weights
    log_errors = weights @ errors / averages[:, None]

    def build_constant_curve(index: int) -> NumericCurve:
        knots = np.array([0.0, 1.0])
        log_average = BSpline(knots, np.log([averages[index]]), 0)
        return NumericCurve(log_average, BSpline(knots, log_errors[index][None], 0), family=POISSON)

    return replace(
        build_constant_curve(0),
        reference_curve=build_constant_curve(1),
        scale="ratio",
        df=curve.compute_weighted_df(t, compute_contrast_weights(curve, t, weights)),
        correction_rank=curve.correction_rank,
    )


def _compute_ratio_terms(family: Family, scale: str, means: Floats) -> Floats:
    """Return N and D from the two groups' `means`. Both arrays have shape (2, times)."""
    return means * (family.bounds[1] - means[::-1]) if scale == "odds" else means
