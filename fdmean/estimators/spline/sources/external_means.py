"""Convert a source without rows, which has means at some times, to a `SourceSummary`."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fdmean.core.arrays import Floats
from fdmean.core.families import GAUSSIAN, Family
from fdmean.estimators.estimates import ExternalMeans
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.design import SplineDesign
from fdmean.estimators.spline.gaussian import Information
from fdmean.estimators.spline.sources.summary import SourceSummary

DIFFERENCE_ORDER = 3  # Of the divided differences that measure the independent part of the errors.
MIN_INDEPENDENT_FRACTION = 1e-3  # Of each error's variance. It keeps the linear solves stable.
MIN_MEAN_VARIANCE = 1e-9  # Of a standardized mean whose standard error is zero.


class _ErrorModel(NamedTuple):
    """The errors of the standardized means. Factors have shape (time_count, rank)."""

    independent_variances: Floats
    correlated_factor: Floats
    irreducible_factor: Floats  # The part that no number of further times would average out.


def summarize_external_means(means: ExternalMeans, design: SplineDesign) -> SourceSummary:
    """Return the information in `means` about a curve on the basis and link of `design`."""
    basis = design.basis
    family, y, se = _constrain_to_family(means, design.scaling.family)
    linear_predictor = family.link(y)
    center = float(linear_predictor.mean())
    scale = 1.0
    if family.is_identity:
        scale = float(np.sqrt(linear_predictor.var() + np.mean(se**2)))
    mean_derivative = family.inverse_link_derivatives(linear_predictor)[0]
    z = (linear_predictor - center) / (scale or 1.0)
    z_se = se / mean_derivative / (scale or 1.0)

    errors = _build_error_model(means, basis, z, z_se)
    design_matrix = basis.build_design_matrix(means.t).toarray()
    misfit_variances = _estimate_misfit_variances(
        basis, means.t, design_matrix, z, errors.independent_variances
    )
    variances = errors.independent_variances + misfit_variances + MIN_MEAN_VARIANCE
    is_in_range = (means.t >= basis.start) & (means.t <= basis.end) | basis.is_periodic
    # An unknown size counts as the smallest from which everything is borrowed.
    subject_count = means.subject_count or config.MIN_COVARIANCE_SUBJECTS
    interval_counts = np.full(len(basis.random_knot_indices) - 1, subject_count)
    return SourceSummary(
        compute_gls_information(design_matrix, z, errors.correlated_factor, variances),
        center,
        scale,
        subject_count,
        interval_subject_counts=interval_counts,
        interval_row_counts=interval_counts,
        missed_variance=float(misfit_variances[is_in_range].mean()) if is_in_range.any() else 0.0,
        is_se_missing=means.se is None,
        irreducible_error_factor=_interpolate_columns(basis, means.t, errors.irreducible_factor),
        subject_covariance=_compute_subject_covariance(means, basis, mean_derivative),
    )


def _constrain_to_family(means: ExternalMeans, family: Family) -> tuple[Family, Floats, Floats]:
    """Return the family in which to read `means`, and its y and SE inside that family's range.

    As with rows, means that cannot have the target's `family` are Gaussian.
    """
    original_se = np.zeros(len(means.y)) if means.se is None else means.se
    y = means.y
    se = original_se
    lower_bound, upper_bound = family.bounds
    tolerance = config.REFERENCE_Z_THRESHOLD * se
    is_percent = upper_bound == 1 and (y - tolerance > 1).any() and y.max() <= 100
    if is_percent:
        y = y / 100
        se = se / 100
        tolerance = tolerance / 100
    distances = np.minimum(y - lower_bound, upper_bound - y)  # Negative outside the range.
    is_interior = distances > 0
    if family.is_identity or (distances < -tolerance).any() or not is_interior.any():
        return GAUSSIAN, means.y, original_se
    if means.has_link and is_interior.all():
        return family, y, se
    # A mean on a bound moves in by half the smallest distance observed, as half an event would.
    margins = np.where(is_interior, se / 2, np.maximum(se, distances[is_interior].min()) / 2)
    margins = np.minimum(margins, (upper_bound - lower_bound) / 4)
    constrained_y = np.clip(y, lower_bound + margins, upper_bound - margins)
    return family, constrained_y, np.maximum(se, 2 * margins)


def _build_error_model(
    means: ExternalMeans, basis: SplineBasis, z: Floats, z_se: Floats
) -> _ErrorModel:
    """Split the errors `z_se` of the standardized means `z` into independent and smooth parts."""
    if means.se is None:
        max_se = np.full(len(z), config.REFERENCE_MAX_NOISE_FRACTION * z.std())
        noise_fraction = estimate_independent_fraction(means.t, z, max_se, 0)
        zero_factor = np.zeros((len(z), 1))
        return _ErrorModel(noise_fraction * max_se**2 + z_se**2, zero_factor, zero_factor)
    if means.covariance_factor is not None:
        factor = means.covariance_factor * (z_se / (means.se + 1e-300))[:, None]
        return _ErrorModel(MIN_INDEPENDENT_FRACTION * z_se**2, factor, factor)
    # Use the upper limit, or half of all tables with independent errors would seem partly smooth.
    independent_fraction = estimate_independent_fraction(means.t, z, z_se, 2)
    smooth_se = np.sqrt(1 - independent_fraction) * z_se[:, None]
    correlated_range, irreducible_range = config.REFERENCE_CORRELATION_RANGES
    return _ErrorModel(
        independent_fraction * z_se**2,
        smooth_se * _build_correlation_factor(basis, means.t, correlated_range),
        smooth_se * _build_correlation_factor(basis, means.t, irreducible_range),
    )


def _compute_subject_covariance(
    means: ExternalMeans, basis: SplineBasis, mean_derivative: Floats
) -> Floats | None:
    """Return the subjects' covariance of coefficients, relative to the variance of a row.

    The subjects behind a table of means are assumed to vary in proportion to its errors.
    """
    factor = means.subject_covariance_factor
    if factor is None and means.se is not None:
        level_fraction = config.REFERENCE_BETWEEN_FRACTION
        correlation_range = config.REFERENCE_CORRELATION_RANGES[0]
        correlation_factor = _build_correlation_factor(basis, means.t, correlation_range)
        smooth_factor = np.sqrt(1 - level_fraction) * correlation_factor
        factor = means.se[:, None] * np.insert(smooth_factor, 0, np.sqrt(level_fraction), axis=1)
    if factor is None or not factor.any():
        return None
    factor = factor / mean_derivative[:, None]
    coefficients = _interpolate_columns(basis, means.t, factor / np.linalg.norm(factor))
    between_fraction = means.between_variance_fraction
    if between_fraction is None:
        between_fraction = config.REFERENCE_BETWEEN_FRACTION
    return between_fraction * len(factor) * coefficients @ coefficients.T


def _interpolate_columns(basis: SplineBasis, t: Floats, values: Floats) -> Floats:
    """Return coefficients that approximate the linear interpolant of each column of `values`."""
    period = basis.breaks[-1] if basis.is_periodic else None
    columns = [np.interp(basis.greville_abscissae, t, column, period=period) for column in values.T]
    return np.transpose(columns)


def estimate_independent_fraction(t: Floats, z: Floats, se: Floats, margin: float) -> float:
    """Estimate from the roughness of `z` what fraction of the variance `se`**2 is independent.

    Means of the same subjects have correlated errors, and so do points read from one smooth curve.
    The estimate is raised by `margin` of its standard errors.
    """
    window_size = DIFFERENCE_ORDER + 1
    if len(t) < window_size:
        return 1.0
    time_windows = sliding_window_view(t, window_size)
    spacings = time_windows[:, :, None] - time_windows[:, None, :] + np.eye(window_size)
    difference_weights = 1 / np.where(spacings == 0, 1e-12, spacings).prod(axis=2)
    observed_squares = (difference_weights * sliding_window_view(z, window_size)).sum(axis=1) ** 2
    weighted_se = difference_weights * sliding_window_view(se, window_size)
    expected_squares = (weighted_se**2).sum(axis=1)
    has_variance = expected_squares > 0
    ratios = observed_squares[has_variance] / expected_squares[has_variance]
    if not len(ratios):
        return 1.0
    upper_limit = ratios.mean() + margin * ratios.std() / len(ratios) ** 0.5
    return float(np.clip(upper_limit, MIN_INDEPENDENT_FRACTION, 1))


def _build_correlation_factor(basis: SplineBasis, t: Floats, correlation_range: float) -> Floats:
    """Return a factor of the correlation exp(-(distance / `correlation_range`)**2) at `t`.

    Distances are fractions of the range of `t`, or of the cycle.
    """
    step_count = round(2 / correlation_range)
    if basis.is_periodic:
        phases = t[:, None] / basis.breaks[-1] - np.arange(step_count) / step_count
        distances = np.sin(np.pi * phases) / np.pi
    else:
        centers = np.arange(-2, step_count + 3) / step_count
        distances = (t[:, None] - t[0]) / (t[-1] - t[0]) - centers
    kernels = np.exp(-2 * (distances / correlation_range) ** 2)
    return kernels / np.linalg.norm(kernels, axis=1, keepdims=True)


def _estimate_misfit_variances(
    basis: SplineBasis, t: Floats, design_matrix: Floats, z: Floats, noise_variances: Floats
) -> Floats:
    """Return, at each time, its knot interval's variance of detail that `basis` cannot follow."""
    residuals = z - design_matrix @ np.linalg.lstsq(design_matrix, z, 1e-3)[0]
    knot_intervals = basis.locate(t)[0]
    excess_sums = np.bincount(knot_intervals, residuals**2 - noise_variances)
    excess_variances = excess_sums / np.bincount(knot_intervals).clip(1)
    return np.maximum(excess_variances, 0)[knot_intervals]


def compute_gls_information(
    design_matrix: Floats, z: Floats, factor: Floats, variances: Floats
) -> Information:
    """Return the information about the coefficients of z = design_matrix @ coefficients + errors.

    The covariance of the errors is ``factor @ factor.T + diag(variances)``.
    """
    sd = np.sqrt(variances)[:, None]
    whitened = np.column_stack([design_matrix, z]) / sd
    directions, singular_values, _ = np.linalg.svd(factor / sd, full_matrices=False)
    shrinkage = 1 - 1 / np.hypot(1, singular_values)
    whitened -= directions * shrinkage @ (directions.T @ whitened)
    return Information.from_cross_products(whitened.T @ whitened)
