"""Predict a subject's curve from the group's fit and that subject's rows."""

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.blas_threads import limit_blas_threads
from fdmean.core.block import Block
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.estimators.spline.likelihood.cross_products import (
    compute_random_cross_products,
    iter_subject_chunks,
)
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.estimators.spline.likelihood.replicates import merge_replicates


@limit_blas_threads
def predict_subject_curves(fit: SplineFit, block: Block, t: Floats) -> tuple[Floats, Floats]:
    """Return each subject's noise-free curve and its SE in units of y, each (subjects, times).

    Covariates are held at the subject's average. The SE includes the random effects' conditional
    variance, the errors of the group's curve and effects, and the variance between the knots.
    """
    from scipy.sparse import csr_array

    basis = fit.basis
    scaling = fit.scaling
    covariance = fit.subject_covariance
    splines = basis.build_spline(np.eye(basis.size))(t)
    linear_basis = basis.evaluate_linear_basis(t)
    random_basis = splines @ fit.subject_detail.factor if fit.subject_detail else linear_basis
    curve = splines @ fit.coefficients[: basis.size]
    random_interval, _ = basis.locate_random_intervals(*basis.locate(t))
    shared_variance = ((splines @ fit.covariance_factor[: basis.size]) ** 2).sum(axis=1)
    shared_variance += covariance.compute_interpolation_variance()[0].take(random_interval)
    between_variance = (linear_basis * (linear_basis @ covariance.random_covariance[0])).sum(axis=1)
    # The error at a time is the curve's, plus `subject_basis` times the subject's own errors. The
    # rest of its variance is therefore a sparse combination of their covariances.
    subject_basis = np.column_stack([random_basis, np.ones(len(t))])
    products = subject_basis[:, :, None] * np.column_stack([2 * splines, subject_basis])[:, None]
    variance_map = csr_array(products.reshape(len(t), -1))

    predictions = np.empty((2, len(block.weight), len(t)))
    start = 0
    for chunk in iter_subject_chunks(merge_replicates(block, basis)):
        blups, offsets, error_covariances = _predict_subject_effects(fit, chunk)
        subject_variance = error_covariances.reshape(len(blups), -1) @ variance_map.T
        link_se = scaling.scale * np.sqrt(np.maximum(subject_variance + shared_variance, 0))
        linear_predictor = curve + offsets[:, None]
        population_mean = scaling.compute_mean(linear_predictor)
        departure = scaling.compute_mean_derivative(linear_predictor) * (blups @ random_basis.T)
        stop = start + len(blups)
        predictions[:, start:stop] = scaling.family.constrain_prediction(
            population_mean + departure, population_mean, link_se, between_variance
        )
        start = stop
    return predictions[0], predictions[1]


def _condition_on_rows(fit: SplineFit, matrices: ModelMatrices) -> tuple[Floats, Floats]:
    """Return each subject's covariance of random effects given its rows, and its Z' R^-1 W.

    If `fit` has a `SubjectDetail`, its coordinates are the random effects.
    """
    if fit.subject_detail:
        conditional_covariance, weighted_design = fit.subject_detail.condition_on_rows(matrices)
        return conditional_covariance, matrices.compute_subject_products(weighted_design).mT
    covariance = fit.subject_covariance
    precision = covariance.compute_row_precision(matrices)
    gram_band = matrices.compute_random_gram_band(precision)
    factor = covariance.compute_conditional_factor(matrices, gram_band)
    conditional_covariance = np.einsum("abi,aci->ibc", factor, factor, order="C")
    return conditional_covariance, compute_random_cross_products(matrices, precision)


def _predict_subject_effects(fit: SplineFit, block: Block) -> tuple[Floats, Floats, Floats]:
    """Return each subject's standardized BLUPs, covariate offset, and error covariances.

    A subject's own errors are those of its BLUPs and its offset. The last result holds their
    covariances with the errors of the spline coefficients, and then with each other.
    """
    size = fit.basis.size
    matrices = fit.build_matrices(block)
    conditional_covariance, cross_products = _condition_on_rows(fit, matrices)
    column_blups = conditional_covariance @ cross_products  # Of each column of W = [B, X, y].
    blups = column_blups @ np.append(-fit.coefficients, 1.0)
    mean_x = block.sum_per_subject(matrices.x_entries.T) / block.row_counts[:, None]
    offset_contrast = np.pad(mean_x, ((0, 0), (size, 0)))

    jacobian = np.concatenate([-column_blups[:, :, :-1], offset_contrast[:, None]], axis=1)
    cross_covariance = jacobian @ (fit.covariance_factor @ fit.covariance_factor.T)
    subject_covariance = cross_covariance @ jacobian.swapaxes(1, 2)
    subject_covariance[:, :-1, :-1] += conditional_covariance
    error_covariances = np.concatenate([cross_covariance[:, :, :size], subject_covariance], axis=2)
    return blups, offset_contrast @ fit.coefficients, error_covariances
