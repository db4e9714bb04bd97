"""Estimating equations for the pooled rate: total events over total exposure.

Generalized least squares weights a row by its precision. The pooled rate needs the weight to be the
row's exposure, so its score is s = sum W' P r, with a diagonal P and the derivative H = sum W' P W.
The subject covariance V gives that score the variance M = sum W' P V P W. Multiplied by
A = H M^-1, the score has equal variance and derivative, so the solver can use it as information.
"""

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.cross_products import (
    compute_gram_matrices,
    compute_random_cross_products,
)
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.inference.sandwich import accumulate_meat

_RANK_TOLERANCE = 1e-11  # The relative eigenvalue below which the equilibrated M is singular.


def compute_row_weights(matrices: ModelMatrices) -> Floats:
    """Return the diagonal of P: each row's expected count, differentiated on the link scale."""
    return matrices.trials * matrices.inverse_link_slope * (matrices.row_weight > 0)


def compute_moments(matrices: ModelMatrices, covariance: SubjectCovariance) -> Floats:
    """Return one group's H and M, stacked. Both have a last column for the working response."""
    row_weights = compute_row_weights(matrices)
    # `compute_gram_matrices` multiplies by the subject weights, which the row weights replace.
    precision = row_weights / matrices.block.expand_to_rows(matrices.block.weight)
    derivative = compute_gram_matrices(matrices, precision)[0]
    loadings = compute_random_cross_products(matrices, row_weights)
    scaled_loadings = covariance.random_covariance[0] @ loadings
    random_variance = np.tensordot(loadings, scaled_loadings, ((0, 1), (0, 1)))
    noise_weights = precision * row_weights * covariance.compute_row_variance(matrices)
    noise_variance = compute_gram_matrices(matrices, noise_weights)[0]
    return np.array([derivative, random_variance + noise_variance])


def compute_score_transform(moments: Floats) -> Floats:
    """Return A = H M^-1, from the sum of a group's `compute_moments`."""
    derivative, variance = moments[:, :-1, :-1]
    sd = np.sqrt(variance.diagonal())
    scale = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
    inverse = np.linalg.pinv(scale[:, None] * variance * scale, _RANK_TOLERANCE, hermitian=True)
    return derivative * scale @ inverse * scale


def convert_to_cross_products(moments: Floats) -> Floats:
    """Return the information A H and the score A s, in the layout of `compute_cross_products`."""
    upper_rows = compute_score_transform(moments) @ moments[0, :-1]
    cross_products = np.vstack([upper_rows, np.append(upper_rows[:, -1], 0)])
    return (cross_products + cross_products.T) / 2


def compute_subject_scores(matrices: ModelMatrices, transform: Floats, columns: Floats) -> Floats:
    """Return A W_i' P_i `columns`, (subjects, columns, coefficients), where A is `transform`."""
    weighted = compute_row_weights(matrices)[:, None] * columns
    return matrices.compute_subject_products(weighted)[:, :-1].swapaxes(1, 2) @ transform.T


def compute_meat(matrices: ModelMatrices, transform: Floats, coefficients: Floats) -> Floats:
    """Return one group's sum of squared subject scores about `coefficients`."""
    residual = matrices.compute_residuals(coefficients[None])
    return accumulate_meat(compute_subject_scores(matrices, transform, residual[:, None])[:, 0])
