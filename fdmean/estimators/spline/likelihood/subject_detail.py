"""A target's covariance between subjects, where dense rows show more than the random effects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.likelihood.covariance import MIN_VARIANCE, SubjectCovariance
from fdmean.estimators.spline.likelihood.detailed_covariance import estimate_detailed_covariance
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices

MAX_DETAIL_RANK = 20  # It bounds the saved size, and the work for each subject's scores.


@dataclass(frozen=True, eq=False)
class SubjectDetail:
    """A subject's spline coefficients differ from the mean's by `factor` @ z, z standard normal."""

    factor: Floats  # (size, rank)
    noise_variance: float  # Of a row about that curve, apart from any sampling variance.

    def rescale(self, multiplier: float) -> SubjectDetail:
        """Return the detail of y times `multiplier`."""
        return SubjectDetail(multiplier * self.factor, multiplier**2 * self.noise_variance)

    def predict_coordinates(self, matrices: ModelMatrices, residual: Floats) -> Floats:
        """Return each subject's expected z given its `residual`, (subjects, rank)."""
        covariances, weighted_design = self.condition_on_rows(matrices)
        scores = matrices.block.sum_per_subject(weighted_design * residual[:, None])
        return np.einsum("iab,ib->ia", covariances, scores)

    def condition_on_rows(self, matrices: ModelMatrices) -> tuple[Floats, Floats]:
        """Return each subject's covariance of z given its rows, and R^-1 Z, (rows, rank)."""
        row_variance: Floats | float = self.noise_variance
        if matrices.sampling_variance is not None:
            row_variance = row_variance + matrices.sampling_variance
        row_scales = np.sqrt(matrices.row_weight / row_variance)
        design = row_scales[:, None] * matrices.basis.build_spline(self.factor)(matrices.block.t)
        designs = np.split(design, matrices.block.start[1:-1])
        precisions = np.array([rows.T @ rows for rows in designs]) + np.eye(design.shape[1])
        return np.linalg.inv(precisions), row_scales[:, None] * design


def estimate_subject_detail(
    matrices: ModelMatrices,
    coefficients: Floats,
    covariance: SubjectCovariance,
    explained_covariance: Floats,
) -> SubjectDetail | None:
    """Return the detail of one group, or None unless the random effects clearly miss some.

    They do if what they leave of a subject's consecutive rows is positively correlated.
    `explained_covariance`, at the random effects' knots, is added for terms such as the baseline.
    """
    block = matrices.block
    residual = matrices.compute_residuals(coefficients[None])
    _, scaled_leftovers = covariance.predict_random_effects(matrices, residual)
    leftovers = scaled_leftovers * covariance.compute_row_variance(matrices)
    has_next_row = np.ones(len(residual), bool)
    has_next_row[block.start[1:] - 1] = False
    next_leftovers = np.roll(leftovers, -1) * has_next_row
    lag_products = block.sum_per_subject(leftovers * next_leftovers)
    weighted_products = block.weight * lag_products
    se = np.linalg.norm(weighted_products - weighted_products.mean())
    if weighted_products.sum() <= config.DETAIL_Z_THRESHOLD * se:
        return None

    basis = matrices.basis
    relative = estimate_detailed_covariance(
        [matrices], [covariance], [residual], covariance, is_shrunk=False
    )
    linear_basis = basis.evaluate_linear_basis(basis.greville_abscissae)
    explained = linear_basis @ explained_covariance @ linear_basis.T
    eigenvalues, eigenvectors = np.linalg.eigh(covariance.total_variance[0] * relative + explained)
    retained = np.flatnonzero(eigenvalues > 0)[-MAX_DETAIL_RANK:]
    factor = eigenvectors[:, retained] * np.sqrt(eigenvalues[retained])

    noise_variance = np.mean((next_leftovers - leftovers)[has_next_row] ** 2) / 2
    if matrices.sampling_variance is not None:
        noise_variance -= matrices.sampling_variance.mean()
    return SubjectDetail(np.ascontiguousarray(factor), max(float(noise_variance), MIN_VARIANCE))
