"""A first mean for each group, from which the residuals for its covariance are taken."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.gaussian import Gaussian
from fdmean.estimators.spline.likelihood.covariance import MIN_VARIANCE
from fdmean.estimators.spline.likelihood.cross_products import compute_gram_matrices
from fdmean.estimators.spline.likelihood.linearization import (
    MAX_IRLS_ITERATIONS,
    LinearizationPoint,
)
from fdmean.estimators.spline.likelihood.model_matrices import SPLINE_ENTRY_COUNT, ModelMatrices
from fdmean.estimators.spline.priors.kernels import build_curve_prior, compute_distances

WORKING_MEAN_TOLERANCE = 1.0  # The chi-squared length of a step at which its reweighting ends.
_VARIANCE_RATIOS = np.exp(np.arange(-14.0, 24.0))[:, None]  # A grid of prior variance over noise.
_UNPENALIZED_SD = 30.0  # The relative prior SD of a term that is not to be shrunk.


class WorkingMeans(NamedTuple):
    """The first means of the groups in one `ModelMatrices`."""

    points: list[LinearizationPoint]
    mean_df: Floats  # (groups,)
    matrices: ModelMatrices  # Linearized at `points`.
    residual: Floats  # (rows,)


def fit_working_means(
    matrices: ModelMatrices, unpenalized_curves: Floats, are_targets: bool
) -> WorkingMeans:
    """Smooth each group's rows as if they were independent. No group depends on the others.

    The level, the covariates and the columns of `unpenalized_curves` are not shrunk. With a link,
    the result is only a starting point, so reweighting ends early unless `are_targets`.
    """
    factor = _build_prior_factor(matrices.basis, matrices.block.x.shape[1], unpenalized_curves)
    points = list(map(LinearizationPoint.from_coefficients, _compute_start(matrices)))
    mean_df = np.zeros(matrices.group_count)
    active_groups = set(range(matrices.group_count))
    for _ in range(MAX_IRLS_ITERATIONS):
        posteriors, used_df, information = _smooth_groups(matrices.linearize(points), factor)
        for group in sorted(active_groups):
            point, posterior = points[group], posteriors[group]
            mean_df[group] = used_df[group]
            if not matrices.has_link:
                points[group] = LinearizationPoint.from_coefficients(posterior.mean)
                active_groups.remove(group)
                continue
            points[group] = point.update(posterior)
            distance = point.compute_step_distance(posterior, information[group])
            is_linear = not are_targets and point.is_nearly_linear(posterior, information[group])
            if distance < WORKING_MEAN_TOLERANCE or is_linear:
                active_groups.remove(group)
        if not active_groups:
            break
    linearized = matrices.linearize(points)
    residual = linearized.compute_residuals(np.array([point.coefficients for point in points]))
    return WorkingMeans(points, mean_df, linearized, residual)


def _compute_start(matrices: ModelMatrices) -> Floats:
    """Return starting coefficients: with a link, that of the mean of y under each B-spline.

    From a flat curve, each step on a log link could go down by at most 1. One more row at the
    overall mean keeps the link finite.
    """
    start = np.zeros((matrices.group_count, matrices.column_count - 1))
    if not matrices.has_link:
        return start
    size = matrices.basis.size
    group_offsets = np.arange(matrices.group_count) * size
    indices = matrices.knot_interval + np.repeat(group_offsets, matrices.block.group_row_counts)

    def sum_by_spline(values: Floats | None) -> Floats:
        sums = np.bincount(indices, values, matrices.group_count * size)
        return np.convolve(sums, np.ones(SPLINE_ENTRY_COUNT))[: len(sums)]

    family = matrices.scalings[0].family
    centers = np.repeat([scaling.center for scaling in matrices.scalings], size)
    sums = sum_by_spline(matrices.block.y) + family.inverse_link(centers)
    means = sums / (sum_by_spline(None) + 1)
    start[:, :size] = (family.link(means) - centers).reshape(-1, size)
    return start


def _build_prior_factor(basis: SplineBasis, x_count: int, unpenalized_curves: Floats) -> Floats:
    """Return a factor of the prior covariance of the coefficients of [B, X], up to a scale."""
    unpenalized = _UNPENALIZED_SD * np.column_stack([unpenalized_curves, np.ones(basis.size)])
    curves = np.column_stack([_build_curve_factor(basis), unpenalized])
    factor = np.zeros((basis.size + x_count, curves.shape[1] + x_count))
    factor[: basis.size, : curves.shape[1]] = curves
    factor[basis.size :, curves.shape[1] :] = _UNPENALIZED_SD * np.eye(x_count)
    return factor


@lru_cache(maxsize=4)
def _build_curve_factor(basis: SplineBasis) -> Floats:
    """Return a factor of a Matern kernel, as smooth as a cubic spline, plus small visit effects."""
    distances = compute_distances(basis.mixed_positions, basis.is_periodic)
    distances /= config.WORKING_MEAN_LENGTH
    curve_prior = build_curve_prior(basis)
    visit_effects = curve_prior.kernels[curve_prior.names.index("visit effects")]
    kernel = (1 + distances) * np.exp(-distances) + config.WORKING_MEAN_VISIT_WEIGHT * visit_effects
    return np.linalg.cholesky(kernel + 1e-12 * np.eye(basis.size))


def _smooth_groups(
    matrices: ModelMatrices, factor: Floats
) -> tuple[list[Gaussian], Floats, Floats]:
    """Return each group's posterior, its degrees of freedom, and the information matrix.

    The prior's scale is averaged over a grid, in the coordinates that diagonalize the information.
    """
    from scipy.special import softmax

    gram = compute_gram_matrices(matrices, matrices.working_weight)
    row_counts = matrices.sum_by_group(matrices.row_weight)[:, None]
    # Rows without events have almost no residual, but they still have a sampling variance.
    mean_weights = matrices.sum_by_group(matrices.working_weight)[:, None] / row_counts
    min_variances = MIN_VARIANCE + 1 - mean_weights
    eigenvalues, eigenvectors = np.linalg.eigh(factor.T @ gram[:, :-1, :-1] @ factor)
    is_informative = (eigenvalues > 1e-14 * eigenvalues[:, -1:])[:, None]
    eigenvalues = eigenvalues[:, None] * is_informative
    directions = factor @ eigenvectors
    scores = gram[:, None, -1, :-1] @ directions * is_informative

    inflations = 1 + _VARIANCE_RATIOS * eigenvalues  # (groups, ratios, directions)
    gains = _VARIANCE_RATIOS / inflations
    residual_squares = np.maximum(gram[:, -1, -1:] - (gains @ scores.mT**2)[:, :, 0], 0)
    variances = np.maximum(residual_squares / row_counts, min_variances)
    deviances = np.log(inflations).sum(axis=2) + row_counts * np.log(variances)
    deviances += residual_squares / variances
    # A ratio counts by the squared fraction of rows that it leaves for the noise. Otherwise a
    # handful of rows would be taken as an exact curve.
    residual_fractions = np.maximum(1 - (gains * eigenvalues).sum(axis=2) / row_counts, 1e-100)
    probabilities = softmax(2 * np.log(residual_fractions) - deviances / 2, axis=1)

    gain = probabilities[:, None] @ gains
    variance = (probabilities * variances).sum(axis=1)[:, None, None]
    means = (gain * scores @ directions.mT)[:, 0]
    covariances = directions * (variance * gain * is_informative) @ directions.mT
    mean_df = (gain * eigenvalues).sum(axis=(1, 2))
    return list(map(Gaussian, means, covariances)), mean_df, gram[:, :-1, :-1] / variance
