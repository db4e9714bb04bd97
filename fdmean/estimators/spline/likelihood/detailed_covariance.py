"""The covariance of the subjects' curves, in as much detail as their rows show.

A subject's curve is its BLUP plus its mean leftover near each break of the basis. Complete rows
thus give their sample covariance, and sparse rows little more than that of the random effects.
The result is saved with a fit, so no single subject may be recoverable from it.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints, compute_offsets
from fdmean.estimators.spline import config
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices

_CENTERING_ITERATIONS = 8  # Enough to remove an outlier from the center of a group of three.
_NEGLIGIBLE_SQUARED_NORM = 1e-12  # Of a subject's leftovers, over the variance of a row.
_LEVERAGE_RIDGE = 0.25  # Of the median squared norm. It makes the sum of products invertible.
_MIN_WEIGHT = 1e-12  # Keeps every group's center defined.


def estimate_detailed_covariance(
    batches: Sequence[ModelMatrices],
    covariances: Sequence[SubjectCovariance],
    residuals: Sequence[Floats],
    typical: SubjectCovariance,
    is_shrunk: bool = True,
) -> Floats:
    """Return the covariance of the subjects' spline coefficients, over the variance of a row.

    `covariances` and `residuals` have an entry for each of `batches`, whose groups are pooled.
    `typical` is the covariance of one such group. The result may have negative eigenvalues.
    If `is_shrunk`, the detail is shrunk toward none where there are few events.
    """
    basis = batches[0].basis
    predict_curves = partial(_predict_subject_curves, is_shrunk=is_shrunk)
    curves = np.concatenate(list(map(predict_curves, batches, covariances, residuals)))
    random_effect_count = batches[0].random_effect_count
    observed_breaks = np.unique(np.concatenate([batch.nearest_break for batch in batches]))
    curves[:, random_effect_count:] *= _find_usable_leftovers(batches)
    columns = np.append(np.arange(random_effect_count), random_effect_count + observed_breaks)
    curves = _standardize_curves(batches, curves[:, columns])
    blups, leftovers = np.split(curves, [random_effect_count], axis=1)

    break_times, _ = basis.bin_times(np.concatenate([batch.block.t for batch in batches]))
    cardinal_splines = basis.build_cardinal_splines(break_times)
    linear_basis = basis.evaluate_linear_basis(basis.greville_abscissae)
    cross_products = linear_basis @ (blups.T @ leftovers) @ cardinal_splines
    products = _remove_noise(leftovers.T @ leftovers)
    detail = cross_products + cross_products.T + cardinal_splines.T @ products @ cardinal_splines
    df = sum(batch.block.weight.sum() - batch.group_count for batch in batches)
    coarse = linear_basis @ typical.random_covariance[0] @ linear_basis.T
    return coarse / typical.total_variance[0] + detail / max(df, 1)


def count_subjects_by_interval(matrices: ModelMatrices) -> Floats:
    """Return the effective number of subjects, (groups, intervals of the random effects).

    It is Kish's (sum of w)^2 / sum of w^2, where w is a subject's weight in the interval.
    """
    block = matrices.block
    contributions = matrices.sum_by_interval(matrices.row_weight) * block.weight
    # A weight above 1 can stand for several identical subjects.
    squares = contributions**2 / np.maximum(block.weight, 1)
    indicator = matrices.group_indicator
    weight_sums = indicator @ contributions.T
    squared_weight_sums = indicator @ squares.T
    return weight_sums**2 / (squared_weight_sums + 1e-300)  # An empty interval gives 0.


def count_rows_by_interval(matrices: ModelMatrices) -> Floats:
    """Return the weighted number of rows, (groups, intervals of the random effects)."""
    contributions = matrices.sum_by_interval(matrices.row_weight) * matrices.block.weight
    return matrices.group_indicator @ contributions.T


def _predict_subject_curves(
    matrices: ModelMatrices, covariance: SubjectCovariance, residual: Floats, is_shrunk: bool
) -> Floats:
    """Return each subject's BLUPs and then its leftovers, (subjects, random effects + breaks).

    They are in units of the SD of a row of the subject's group.
    """
    block = matrices.block
    break_count = len(matrices.basis.breaks)
    blups, scaled_leftovers = covariance.predict_random_effects(matrices, residual)
    if is_shrunk:  # Without the part that is expected to be sampling error.
        leftovers = scaled_leftovers * covariance.noise_variance.take(matrices.group_break_index)
    else:
        leftovers = scaled_leftovers * covariance.compute_row_variance(matrices)
    subject_offsets = block.expand_to_rows(np.arange(matrices.subject_count) * break_count)
    indices = subject_offsets + matrices.nearest_break
    size = matrices.subject_count * break_count
    means = np.bincount(indices, leftovers, size) / np.bincount(indices, None, size).clip(1)
    curves = np.column_stack([blups.T, means.reshape(-1, break_count)])
    return curves / np.sqrt(covariance.total_variance @ matrices.group_indicator)[:, None]


def _find_usable_leftovers(batches: Sequence[ModelMatrices]) -> Bools:
    """Return whether each leftover, (subjects, breaks), has enough other subjects around it.

    A group of one or two neither contributes nor counts: two subjects' residuals are opposite, so
    each would pass for a second subject with the other's curve.
    """
    basis = batches[0].basis
    counts = np.concatenate(list(map(count_subjects_by_interval, batches)))
    is_usable = counts >= config.MIN_MEAN_SUBJECTS
    is_usable &= (counts * is_usable).sum(axis=0) >= config.MIN_COVARIANCE_SUBJECTS - 0.5
    break_intervals = basis.locate_random_intervals(*basis.locate(basis.breaks))[0]
    return np.repeat(is_usable[:, break_intervals], _get_group_sizes(batches), axis=0)


def _standardize_curves(batches: Sequence[ModelMatrices], curves: Floats) -> Floats:
    """Center `curves` within groups, and scale each by the root of its bounded weight.

    The bounds also apply to the center. Otherwise an outlying subject would reappear, with the
    opposite sign, in the curve of every other subject of its group.
    """
    group_sizes = _get_group_sizes(batches)
    group_starts = compute_offsets(group_sizes)[:-1]
    weights = np.concatenate([batch.block.weight for batch in batches])[:, None]
    bounds = np.ones_like(weights)
    for _ in range(_CENTERING_ITERATIONS):
        sums = np.add.reduceat(bounds * weights * curves, group_starts)
        centers = sums / np.add.reduceat(bounds * weights, group_starts)
        centered = np.sqrt(weights) * (curves - np.repeat(centers, group_sizes, axis=0))
        bounds = _compute_influence_weights(centered[:, batches[0].random_effect_count :])[:, None]
        if bounds.min() == 1:
            break
    return np.sqrt(bounds) * centered


def _get_group_sizes(batches: Sequence[ModelMatrices]) -> Ints:
    """Return the number of subjects in each group of `batches`."""
    return np.concatenate([np.diff(batch.group_offsets) for batch in batches])


def _compute_influence_weights(curves: Floats) -> Floats:
    """Return weights up to 1 that limit each row's share of the variance in two directions.

    One is the row's own curve, which exposes a large outlier. The other is the direction in which
    it differs most from the rest, where its share is its leverage. With fewer rows than columns
    every leverage is high, so the limit on it rises with the median.
    """
    squared_norms = (curves**2).sum(axis=1)
    is_nonzero = squared_norms > _NEGLIGIBLE_SQUARED_NORM
    weights = np.ones(len(curves))
    if not is_nonzero.any():
        return weights
    curves = curves[is_nonzero]
    squared_norms = squared_norms[is_nonzero]
    products = curves.T @ curves
    max_odds = config.MAX_SUBJECT_INFLUENCE / (1 - config.MAX_SUBJECT_INFLUENCE)

    other_variances = (curves @ products * curves).sum(axis=1) / squared_norms - squared_norms
    variance_bounds = max_odds * other_variances / squared_norms

    ridge = _LEVERAGE_RIDGE * np.median(squared_norms) * np.eye(len(products))
    leverages = (curves @ np.linalg.inv(products + ridge) * curves).sum(axis=1)
    odds = leverages / (1 - leverages)
    leverage_bounds = max(max_odds, np.median(odds)) / odds

    weights[is_nonzero] = np.minimum(variance_bounds, leverage_bounds).clip(_MIN_WEIGHT, 1)
    return weights


def _remove_noise(products: Floats) -> Floats:
    """Reduce each diagonal entry of `products` to the part that adjacent breaks share."""
    adjacent = np.pad(products.diagonal(1), 1, mode="edge") if len(products) > 1 else np.zeros(2)
    shared = np.clip((adjacent[:-1] + adjacent[1:]) / 2, 0, products.diagonal())
    return products + np.diag(shared - products.diagonal())
