"""Least squares in all intervals at once, by normal equations (Algorithm 1, lines 9 and 11).

Coefficients have shape (degree + 1, interval_count, response_count). Responses that are observed
at the same times share one elimination.
"""

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.local.grid import IntervalGrid

# A power is collinear with the lower ones if its residual sum of squares per row is below this.
RANK_TOLERANCE = 1e-11
_CHEBYSHEV_POINTS_PER_DEGREE = 36  # Enough to find a polynomial's supremum to within 0.1%.


def build_normal_equations(
    grid: IntervalGrid, t: Floats, y: Floats, degree: int
) -> tuple[Floats, Floats]:
    """Return each interval's moments and cross products, for `y` of shape (rows, responses).

    With u the position of `t` in its interval, the moments are the sums of u^s for s from 0 to
    2 `degree`. The cross products are the sums of u^s y for s from 0 to `degree`.
    """
    interval_indices, positions = grid.locate(t)
    interval_count = grid.interval_count
    moments = _sum_powers(np.ones(len(t)), positions, interval_indices, interval_count, 2 * degree)
    if y.shape[1] == 1:  # For one response, building the sparse basis costs more than it saves.
        cross_products = _sum_powers(y[:, 0], positions, interval_indices, interval_count, degree)
    else:
        cross_products = grid.build_basis(t, degree).T @ y
    return moments, cross_products.reshape(degree + 1, interval_count, -1)


def _sum_powers(
    weights: Floats, positions: Floats, interval_indices: Ints, interval_count: int, max_power: int
) -> Floats:
    """Return the sums of ``weights * positions**power``, of shape (max_power + 1, intervals)."""
    sums = np.empty((max_power + 1, interval_count))
    terms = weights
    for power in range(max_power + 1):
        if power:
            terms = terms * positions
        sums[power] = np.bincount(interval_indices, terms, interval_count)
    return sums


def solve_normal_equations(
    moments: Floats, cross_products: Floats, threshold: Floats | float
) -> tuple[Floats, Bools]:
    """Return the coefficients, and a mask of shape (intervals, responses) of those retained.

    A polynomial is set to zero if its interval is rank-deficient, or if its absolute value exceeds
    `threshold`, which may differ by response. Gauss-Jordan elimination runs on all intervals at
    once: LAPACK's cost per call would dominate systems this small, and the pivots show the rank.
    """
    term_count = len(cross_products)
    gram = np.array([moments[row : row + term_count] for row in range(term_count)])[..., None]
    coefficients = cross_products.copy()
    row_counts = moments[0, :, None]
    min_pivots = RANK_TOLERANCE * row_counts
    full_rank_mask = row_counts >= term_count
    for pivot in range(term_count):
        full_rank_mask &= gram[pivot, pivot] > min_pivots
        scale = full_rank_mask / np.where(full_rank_mask, gram[pivot, pivot], 1.0)
        gram[pivot] *= scale
        coefficients[pivot] *= scale
        for row in range(term_count):
            if row != pivot:
                coefficients[row] -= gram[row, pivot] * coefficients[pivot]
                gram[row, pivot + 1 :] -= gram[row, pivot] * gram[pivot, pivot + 1 :]
    solved_mask = full_rank_mask[:, 0]
    suprema = _compute_supremum(coefficients.compress(solved_mask, axis=1))
    retained_mask = np.zeros(coefficients.shape[1:], bool)
    retained_mask[solved_mask] = suprema <= threshold
    return coefficients * retained_mask, retained_mask


def _compute_supremum(coefficients: Floats) -> Floats:
    """Return each polynomial's largest absolute value on [0, 1], exactly up to degree 1."""
    degree = len(coefficients) - 1
    if degree <= 1:
        return np.maximum(np.abs(coefficients[0]), np.abs(coefficients.sum(axis=0)))
    angles = np.linspace(0, np.pi, _CHEBYSHEV_POINTS_PER_DEGREE * degree + 1)
    chebyshev_points = (1 - np.cos(angles)) / 2
    powers = np.vander(chebyshev_points, degree + 1, increasing=True)
    return np.abs(np.tensordot(powers, coefficients, 1)).max(axis=0)
