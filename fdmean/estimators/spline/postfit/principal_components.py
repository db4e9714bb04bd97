"""Functional principal components of the subjects' curves about their group's mean.

A subject departs from the mean by m'(t) f(t)' z, where m' is the slope of the inverse link and z is
standard normal. The curves f come from the fit's `SubjectDetail`, or else from its random effects.
The components are the eigenfunctions of that process's covariance over a range of time, and a
subject's scores are their expectations given its rows, as in PACE.
"""

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.blas_threads import limit_blas_threads
from fdmean.core.block import Block
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.estimators.spline.likelihood.cross_products import iter_subject_chunks
from fdmean.estimators.spline.likelihood.replicates import merge_replicates

QUADRATURE_POINT_COUNT = 400  # For inner products of curves, by the midpoint rule.
_RANK_TOLERANCE = 1e-6  # The relative SD below which a component is dropped.


@dataclass(frozen=True, eq=False)
class FpcaDecomposition:
    """Components by decreasing variance. Each has mean square 1, so scores are in units of y."""

    fit: SplineFit
    variances: Floats  # (components,)
    directions: Floats  # (rank, components): each component's unit vector in the space of z

    def __call__(self, t: Floats) -> Floats:
        """Return the components at the scaled times `t`, (times, components)."""
        factor = compute_subject_covariance_factor(self.fit, t)
        return factor @ self.directions / np.sqrt(self.variances)

    @limit_blas_threads
    def predict_scores(self, block: Block) -> Floats:
        """Return the scores of the subjects in `block`, (subjects, components)."""
        chunks = iter_subject_chunks(merge_replicates(block, self.fit.basis))
        coordinates = np.concatenate([_predict_coordinates(self.fit, chunk) for chunk in chunks])
        return coordinates @ self.directions * np.sqrt(self.variances)


@limit_blas_threads
def compute_fpca(fit: SplineFit, start: float, end: float) -> FpcaDecomposition:
    """Return all components on the scaled times `start` to `end`, each with a positive mean."""
    curves = compute_subject_covariance_factor(fit, _build_midpoints(start, end))
    process_factor = curves / np.sqrt(QUADRATURE_POINT_COUNT)
    left_vectors, sd, right_vectors = np.linalg.svd(process_factor, full_matrices=False)
    is_retained = sd > _RANK_TOLERANCE * sd[0]
    signs = np.where(left_vectors.sum(axis=0) < 0, -1, 1)[is_retained]
    return FpcaDecomposition(fit, sd[is_retained] ** 2, right_vectors[is_retained].T * signs)


def compute_subject_covariance_factor(fit: SplineFit, t: Floats) -> Floats:
    """Return a factor of the covariance of the subjects' curves at `t`, in units of y."""
    if fit.subject_detail:
        curves = fit.basis.build_spline(fit.subject_detail.factor)(t)
    else:
        cholesky_factor = np.linalg.cholesky(fit.subject_covariance.random_covariance[0])
        curves = _evaluate_smoothed_basis(fit.basis, t) @ cholesky_factor
    linear_predictor = fit.basis.build_spline(fit.coefficients[: fit.basis.size])(t)
    mean_derivative = fit.scaling.compute_mean_derivative(linear_predictor)
    return mean_derivative[:, None] * curves


def _predict_coordinates(fit: SplineFit, block: Block) -> Floats:
    """Return the expected z of each subject in `block`, (subjects, rank)."""
    matrices = fit.build_matrices(block)
    residual = matrices.compute_residuals(fit.coefficients[None])
    if fit.subject_detail:
        return fit.subject_detail.predict_coordinates(matrices, residual)
    blups, _ = fit.subject_covariance.predict_random_effects(matrices, residual)
    cholesky_factor = np.linalg.cholesky(fit.subject_covariance.random_covariance[0])
    return np.linalg.solve(cholesky_factor, blups).T


def _evaluate_smoothed_basis(basis: SplineBasis, t: Floats) -> Floats:
    """Evaluate the cubic splines whose least squares fits are the random effects' linear basis."""
    from scipy.interpolate import CubicSpline

    knots = basis.breaks[basis.random_knot_indices]
    if basis.is_periodic:
        knot_values = np.eye(len(knots) - 1)
        cubics = CubicSpline(knots, np.vstack([knot_values, knot_values[0]]), bc_type="periodic")
    else:
        cubics = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    grid = _build_midpoints(knots[0], knots[-1])
    projection = np.linalg.lstsq(basis.evaluate_linear_basis(grid), cubics(grid))[0]
    return cubics(t) @ np.linalg.pinv(projection)


def _build_midpoints(start: float, end: float) -> Floats:
    """Return the quadrature points from `start` to `end`."""
    midpoints = np.arange(QUADRATURE_POINT_COUNT) + 0.5
    return start + (end - start) * midpoints / QUADRATURE_POINT_COUNT
