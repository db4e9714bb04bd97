"""Shifts of a curve in time. Lags are fractions of the elapsed time scale."""

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis

LAG_STEP = 1 / config.KNOT_INTERVAL_COUNT  # Between candidate lags. A slope covers the rest.


def list_lags(step: float = LAG_STEP) -> tuple[Floats, Floats]:
    """Return the multiples of `step` up to the largest lag, and their prior probabilities."""
    step_count = round(config.MAX_LAG / step)
    lags = step * np.arange(-step_count, step_count + 1)
    density = 1 / (1 + (lags / config.LAG_SCALE) ** 2)
    return lags, density / density.sum()


def shift_curves(basis: SplineBasis, curves: Floats, lags: Floats) -> Floats:
    """Delay the coefficients `curves`, (..., size), by each lag, giving (..., lag_count, size)."""
    positions = basis.elapsed_positions
    shifted = positions - lags[:, None]
    if basis.is_periodic:
        shifted = positions[0] + (shifted - positions[0]) % 1
    indices = np.interp(shifted, positions, np.arange(basis.size))
    left = np.minimum(indices.astype(np.intp), basis.size - 2)
    return curves[..., left] + (indices - left) * np.diff(curves)[..., left]


def compute_slopes(basis: SplineBasis, curves: Floats) -> Floats:
    """Return the slopes of `curves`, (..., size), by central differences over LAG_STEP."""
    shifted = shift_curves(basis, curves, np.array([-LAG_STEP, LAG_STEP]) / 2)
    return (shifted[..., 0, :] - shifted[..., 1, :]) / LAG_STEP
