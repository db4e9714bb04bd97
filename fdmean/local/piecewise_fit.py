"""The output of Algorithm 1: a polynomial in each interval, and the regressions that gave them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import factorial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike

from fdmean.core.arrays import Bools, Floats, compute_offsets
from fdmean.local.grid import IntervalGrid

if TYPE_CHECKING:
    from scipy.interpolate import PPoly

RegressionResult = Any  # statsmodels' RegressionResults, which has no type information.
RowDrawer = Callable[[], tuple[Floats, Floats]]  # Returns the same times and values on each call.


@dataclass(frozen=True, eq=False)
class PiecewiseFit:
    """One local polynomial fit. Call it on times in [0, 1] to get values in the units of y.

    Attributes
    ----------
    grid : IntervalGrid
        The intervals. ``grid.edges`` are their endpoints.
    coefficients : ndarray of shape (degree + 1, interval_count)
        The paper's a[r, s], transposed.
    kept : ndarray of bool, of shape (interval_count,)
        False for the intervals that are zero because of rank deficiency or the threshold.
    rows : callable
        Returns the times and values that were drawn. They are drawn again, not stored.
    level : float
        The constant that was subtracted from y before the fit, and is added to the curve.
    """

    grid: IntervalGrid
    coefficients: Floats
    kept: Bools
    rows: RowDrawer
    level: float = 0.0

    def __call__(self, t: ArrayLike) -> Floats:
        return self.level + self.evaluate_derivative(np.asarray(t, dtype=float), 0)

    @property
    def degree(self) -> int:
        """The degree of the polynomials."""
        return len(self.coefficients) - 1

    def evaluate_derivative(self, t: Floats, order: int) -> Floats:
        """Return the polynomials' derivative of `order` at `t`, without `level`.

        It is zero outside the grid.
        """
        interval_indices = np.searchsorted(self.grid.breaks, t, side="right") - 1
        inside_mask = (interval_indices >= 0) & (interval_indices < self.grid.interval_count)
        interval_indices = interval_indices * inside_mask  # Index 0 is a stand-in, masked below.
        positions = (t - self.grid.start) / self.grid.width - interval_indices
        coefficients = polynomial.polyder(self.coefficients, order, 1 / self.grid.width)
        values = polynomial.polyval(positions, coefficients[:, interval_indices], tensor=False)
        return values * inside_mask

    def ols(self) -> list[RegressionResult]:
        """Return the statsmodels regression of each interval in `kept`.

        Returns
        -------
        list of RegressionResults
            In time order. Each has an attribute ``interval``, its endpoints (a, b). ``params``
            multiply the powers of (t - a) / (b - a), and the response includes `level`.

        Examples
        --------
        >>> from fdmean.local import local_polynomial
        >>> t = np.linspace(0, 1, 8)
        >>> regression = local_polynomial((np.arange(8), t, 1 + 2 * t), 1 / 2).ols()[1]
        >>> regression.interval, regression.params.round(6).tolist()
        ((0.5, 1.0), [2.0, 1.0])
        """
        t, y = self.rows()
        edges = self.grid.edges.tolist()
        regressions = _iter_regressions(self.grid, t, y + self.level, self.degree, self.kept)
        results = []
        for interval_index, result in regressions:
            result.interval = edges[interval_index], edges[interval_index + 1]
            results.append(result)
        return results


def _iter_regressions(
    grid: IntervalGrid, t: Floats, y: Floats, degree: int, retained_mask: Bools
) -> Iterator[tuple[int, RegressionResult]]:
    """Yield the index and statsmodels fit of each retained interval (Algorithm 1, line 9)."""
    from statsmodels.regression.linear_model import OLS

    interval_indices, positions = grid.locate(t)
    sort_keys = interval_indices.astype(np.min_scalar_type(grid.interval_count))
    row_order = np.argsort(sort_keys, kind="stable")
    # polyvander's columns are contiguous, which halves statsmodels' time on a long interval.
    powers = polynomial.polyvander(positions[row_order], degree)
    sorted_y = y[row_order]
    offsets = compute_offsets(np.bincount(interval_indices, minlength=grid.interval_count))
    for interval_index in np.flatnonzero(retained_mask).tolist():
        rows = slice(offsets[interval_index], offsets[interval_index + 1])
        yield interval_index, OLS(sorted_y[rows], powers[rows], hasconst=True).fit()


def fit_piecewise_polynomial(
    grid: IntervalGrid, draw_rows: RowDrawer, degree: int, retained_mask: Bools
) -> PiecewiseFit:
    """Fit the drawn rows by statsmodels in the intervals of `retained_mask`. The rest are zero."""
    t, y = draw_rows()
    coefficients = np.zeros((degree + 1, grid.interval_count))
    for interval_index, result in _iter_regressions(grid, t, y, degree, retained_mask):
        coefficients[:, interval_index] = result.params
    return PiecewiseFit(grid, coefficients, retained_mask, draw_rows)


def merge_breakpoints(fits: Sequence[PiecewiseFit]) -> Floats:
    """Return 0, 1 and every time between them at which one of `fits` changes polynomial."""
    grids = {fit.grid for fit in fits}
    breaks = np.concatenate([[0.0, 1.0], *(grid.breaks for grid in grids)])
    return np.unique(breaks.clip(0, 1))


def average_repeats(fits_by_repeat: Sequence[Sequence[PiecewiseFit]]) -> PPoly:
    """Return the mean over repeats of the sum of each repeat's fits (Theorems 2.4 and 3.4)."""
    from scipy.interpolate import PPoly

    fits = [fit for repeat_fits in fits_by_repeat for fit in repeat_fits]
    breaks = merge_breakpoints(fits)
    piece_starts = breaks[:-1]
    max_degree = max(fit.degree for fit in fits)
    taylor_sums = np.zeros((max_degree + 1, len(piece_starts)))
    for fit in fits:
        for order in range(fit.degree + 1):
            taylor_sums[order] += fit.evaluate_derivative(piece_starts, order) / factorial(order)
    taylor_sums[0] += sum(fit.level for fit in fits)
    return PPoly(taylor_sums[::-1] / len(fits_by_repeat), breaks)  # The highest power is first.
