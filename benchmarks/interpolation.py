"""Measure how far a fitted curve leaves the range of the means between scheduled visits."""

import numpy as np
from numpy.typing import ArrayLike

MAX_OVERSHOOT = 0.25  # As a fraction of the range of the means.
POINTS_PER_GAP = 8


def subdivide_gaps(visit_times: np.ndarray) -> np.ndarray:
    """Return a sorted grid in which element `POINTS_PER_GAP * j` is `visit_times[j]`."""
    gap_points = np.linspace(visit_times[:-1], visit_times[1:], POINTS_PER_GAP, endpoint=False)
    return np.append(gap_points.T, visit_times[-1])


def compute_excursion(curve: ArrayLike, reference_values: ArrayLike) -> float:
    """Return the largest distance of `curve` outside the range of `reference_values`.

    A curve with a missing value has an infinite excursion.
    """
    curve = np.asarray(curve, dtype=float)
    if np.isnan(curve).any():
        return np.inf
    clipped = np.clip(curve, np.nanmin(reference_values), np.nanmax(reference_values))
    return float(np.abs(curve - clipped).max())
