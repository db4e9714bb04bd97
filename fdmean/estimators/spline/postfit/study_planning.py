"""The expected precision of a future study, with a pilot study's fit taken as the truth."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.blas_threads import limit_blas_threads
from fdmean.core.block import Block
from fdmean.estimators.estimates import ExpectedPrecision
from fdmean.estimators.spline import config
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.estimators.spline.gaussian import Information
from fdmean.estimators.spline.likelihood.cross_products import compute_cross_products
from fdmean.estimators.spline.priors.curve_prior import CurvePrior
from fdmean.estimators.spline.subject_sandwich import compute_band_df

SIMULATED_ROW_COUNT = 8000  # Random visits that represent those of any independent design.
GRID_SIZE = 101


@limit_blas_threads
def compute_expected_precision(
    fit: SplineFit, subject_count: int, visit_count: int, is_common_design: bool, borrow: bool
) -> ExpectedPrecision:
    """Run the estimator on the study's expected information, without simulating any outcome.

    That determines how much it would smooth and borrow, and its error then has a closed form.
    """
    from scipy.special import stdtrit

    basis = fit.basis
    truth = fit.coefficients[: basis.size]
    truth_factor = config.PILOT_ERROR_FRACTION * fit.covariance_factor[: basis.size]
    prior, subject_information = _compute_subject_information(fit, visit_count, is_common_design)
    information_matrix = subject_count * subject_information
    information = Information(information_matrix, information_matrix @ truth)
    score_factor = information_matrix @ truth_factor
    score_covariance = information_matrix + score_factor @ score_factor.T
    mixture = (prior if borrow else replace(prior, sources=None)).update(
        information, score_covariance
    )

    grid = np.linspace(basis.start, basis.end, GRID_SIZE)
    jacobian = basis.build_spline(np.eye(basis.size))(grid)  # Of the mean, by the coefficients.
    jacobian *= fit.scaling.compute_mean_derivative(jacobian @ truth)[:, None]
    if basis.is_periodic:  # A cycle ends where it starts, so its change is from trough to peak.
        means = fit.curve(grid)
        change_contrast = jacobian[means.argmax()] - jacobian[means.argmin()]
    else:
        change_contrast = jacobian[-1] - jacobian[0]
    covariance = mixture.compute_moments().covariance
    mean_se = np.sqrt(np.maximum((jacobian @ covariance * jacobian).sum(axis=1), 0)).mean()
    change_se = np.sqrt(max(change_contrast @ covariance @ change_contrast, 0))

    selected_prior = mixture.components[mixture.probabilities.argmax()].prior
    gain = jacobian @ selected_prior.update(information).covariance
    smoother = gain @ information_matrix
    bias = (jacobian - smoother) @ np.column_stack([truth - selected_prior.mean, truth_factor])
    mean_squared_error = float((bias**2).sum() + (smoother * gain).sum()) / GRID_SIZE

    critical_value, power_quantile = stdtrit(compute_band_df(subject_count, 0), [0.975, 0.8])
    return ExpectedPrecision(
        mean_squared_error,
        band_width=float(2 * critical_value * mean_se),
        detectable_change=float((critical_value + power_quantile) * change_se),
    )


@lru_cache(maxsize=32)
def _compute_subject_information(
    fit: SplineFit, visit_count: int, is_common_design: bool
) -> tuple[CurvePrior, Floats]:
    """Return the curve's prior, and the expected information matrix of one subject."""
    basis = fit.basis
    relative_times = _build_visit_times(visit_count, is_common_design)
    subject_count = len(relative_times)
    t = basis.start + (basis.end - basis.start) * relative_times.ravel()
    block = Block(
        group=np.zeros(subject_count, np.intp),
        weight=np.full(subject_count, 1 / subject_count),
        start=np.arange(subject_count + 1) * visit_count,
        t=t,
        y=np.zeros(len(t)),
        x=np.tile(fit.scaling.x_center, (len(t), 1)),
        exposure=np.full(len(t), fit.scaling.typical_exposure),
    )
    # The pilot study's visit counts do not cap the weight of a future subject.
    uncapped_fit = replace(fit, scaling=replace(fit.scaling, max_effective_visits=np.inf))
    matrices = uncapped_fit.build_matrices(block)
    cross_products = compute_cross_products(matrices, fit.subject_covariance)[0]
    return fit.build_curve_prior(t, borrow=True), cross_products[: basis.size, : basis.size]


def _build_visit_times(visit_count: int, is_common_design: bool) -> Floats:
    """Return times in [0, 1], (subjects, visits): one even schedule, or stratified random ones."""
    if is_common_design:
        return np.linspace(0, 1, visit_count)[None]
    subject_count = int(np.clip(SIMULATED_ROW_COUNT // visit_count, 20, 1000))
    row_count = subject_count * visit_count
    times = (np.random.default_rng(0).permutation(row_count) + 0.5) / row_count
    return np.sort(times.reshape(subject_count, visit_count), axis=1)
