"""Detect where the estimated mean differs from the mean of the subjects still observed."""

from functools import partial

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.blas_threads import limit_blas_threads
from fdmean.core.block import Block
from fdmean.core.block_collection import add_tuples
from fdmean.core.sample import Sample
from fdmean.estimators.estimates import DropoutDiagnostic
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.inference.curve import NumericCurve
from fdmean.inference.sandwich import accumulate_meat

MIN_DIFFERENCE = 0.15  # That is reported, in standard deviations of a row about the curve.
DIFFERENCE_Z_THRESHOLD = 3.5  # At which a difference is reported without other evidence.
SELECTION_Z_THRESHOLD = 2.8  # At which dropout is taken to depend on the last value.
STRATUM_COUNT = 24  # Time bins within which dropouts are compared with the remaining subjects.
_COARSE_BASIS_SIZE = 5
_GRID_SIZE = 201


@limit_blas_threads
def detect_dropout_gap(target: Sample, fit: SplineFit) -> DropoutDiagnostic | None:
    """Return a diagnostic if the observed rows are clearly on one side of the curve, else None.

    The difference is a heavily smoothed fit to the residuals. Few subjects remain where it is
    largest, so it is seldom significant. It is therefore also reported if dropout is selective.
    """
    statistics = target.statistics
    # A pooled rate already describes the observed rows.
    if fit.basis.is_periodic or statistics.is_pooled.any() or statistics.subject_counts[0] == 1:
        return None
    coarse_basis = _build_coarse_basis(fit.basis)
    gram, score, meat, stratum_sums, row_count = target.blocks.reduce(
        partial(_sum_residual_statistics, fit, coarse_basis), add_tuples
    )
    second_differences = np.diff(np.eye(_COARSE_BASIS_SIZE), 2, axis=0)
    penalty = 1e-4 * second_differences.T @ second_differences + 1e-8 * np.eye(_COARSE_BASIS_SIZE)
    bread = np.linalg.inv(gram + gram.trace() * penalty)
    grid = np.linspace(statistics.start[0], statistics.end[0], _GRID_SIZE)
    gain = fit.basis.build_spline(coarse_basis)(grid) @ bread
    magnitude = np.abs(gain @ score)
    sampling_variance = row_count / stratum_sums[0].sum() - 1
    row_sd = np.sqrt(fit.subject_covariance.total_variance[0] + sampling_variance)
    is_different = magnitude > MIN_DIFFERENCE * row_sd
    if is_different.any() and not _is_dropout_selective(target, fit, stratum_sums):
        sandwich_se = np.sqrt(np.maximum((gain @ meat * gain).sum(axis=1), 0))
        # The meat of a few subjects can be small by chance.
        mean_weight = statistics.weight_sums[0] / statistics.effective_sizes[0]
        model_se = row_sd * np.sqrt((gain @ gram * gain).sum(axis=1) * mean_weight)
        is_different &= magnitude > DIFFERENCE_Z_THRESHOLD * np.maximum(sandwich_se, model_se)
    if not is_different.any() or not fit.scaling.scale:
        return None
    return DropoutDiagnostic(
        observed_mean=_build_observed_mean(fit, coarse_basis @ bread @ score),
        start=float(grid[is_different][0]),
        end=float(grid[is_different][-1]),
        max_gap_time=float(grid[np.argmax(magnitude * is_different)]),
    )


def _build_coarse_basis(basis: SplineBasis) -> Floats:
    """Return five cubic B-splines on the target's range, as columns of coefficients on `basis`."""
    relative_times = (basis.greville_abscissae - basis.start) / (basis.end - basis.start)
    positions = (_COARSE_BASIS_SIZE - 3) * np.clip(relative_times, 0, 1)[:, None]
    distances = np.abs(positions - np.arange(-1, _COARSE_BASIS_SIZE - 1))
    return (np.maximum(2 - distances, 0) ** 3 - 4 * np.maximum(1 - distances, 0) ** 3) / 6


def _build_observed_mean(fit: SplineFit, residual_coefficients: Floats) -> NumericCurve:
    """Return the fitted curve plus the standardized residual curve, inside the family's bounds."""
    family = fit.curve.family
    link_values = fit.curve.mean.c
    means = family.inverse_link(link_values)
    # Working residuals are linear in y, so they are added on that scale.
    mean_derivative = family.inverse_link_derivatives(link_values)[0]
    observed = means + mean_derivative * fit.scaling.scale * residual_coefficients
    minimum, maximum = (0.99 * bound + 0.01 * means for bound in family.bounds)
    spline = fit.basis.build_spline(family.link(np.clip(observed, minimum, maximum)))
    return NumericCurve(spline, family=family)


def _is_dropout_selective(target: Sample, fit: SplineFit, stratum_sums: Floats) -> bool:
    """Test whether a row's residual predicts dropout, by a score test as in Cox regression."""
    stratum_weights = stratum_sums[0]
    stratum_means = stratum_sums[1:] / np.where(stratum_weights > 0, stratum_weights, 1)
    sum_scores = partial(_sum_selection_scores, fit, stratum_means)
    score, variance = target.blocks.reduce(sum_scores, add_tuples)
    return bool(score**2 > SELECTION_Z_THRESHOLD**2 * variance)


def _sum_residual_statistics(
    fit: SplineFit, coarse_basis: Floats, block: Block
) -> tuple[Floats, ...]:
    """Return the residuals' Gram matrix, score and meat, the stratum sums, and the row count.

    The stratum sums are of the weights, and of the weighted `_build_selection_variables`.
    """
    matrices = fit.build_matrices(block)
    residual = matrices.compute_residuals(fit.coefficients[None])
    subject_weights = block.expand_to_rows(block.weight)
    row_count = subject_weights @ matrices.row_weight
    weights = subject_weights * matrices.working_weight
    curves = np.pad(coarse_basis.T, ((0, 0), (0, block.x.shape[1])))
    design = np.array([matrices.compute_linear_predictor(curve[None]) for curve in curves])
    weighted_design = design * weights
    scores = block.sum_per_subject((weighted_design * residual).T)
    strata, variables = _build_selection_variables(block, fit.basis, residual)
    stratum_sums = np.array(
        [np.bincount(strata, weights * values, STRATUM_COUNT + 1) for values in (1, *variables)]
    )
    gram = weighted_design @ design.T
    return gram, scores.sum(axis=0), accumulate_meat(scores), stratum_sums, row_count


def _sum_selection_scores(
    fit: SplineFit, stratum_means: Floats, block: Block
) -> tuple[float, float]:
    """Return the sums of the subjects' scores in the selection test, and of their squares."""
    residual = fit.build_matrices(block).compute_residuals(fit.coefficients[None])
    strata, variables = _build_selection_variables(block, fit.basis, residual)
    centered = variables - stratum_means.take(strata, axis=1)
    scores = block.weight * block.sum_per_subject(centered.prod(axis=0))
    return float(scores.sum()), float(scores @ scores)


def _build_selection_variables(
    block: Block, basis: SplineBasis, residual: Floats
) -> tuple[Ints, Floats]:
    """Return each row's stratum, and [is the subject's last row, damped residual], (2, rows)."""
    relative_times = (block.t - basis.start) / (basis.end - basis.start)
    strata = (relative_times * STRATUM_COUNT + 1e-6).astype(np.intp)
    is_last = np.zeros(len(block.t))
    is_last[block.start[1:] - 1] = 1
    return strata, np.array([is_last, np.arcsinh(residual)])
