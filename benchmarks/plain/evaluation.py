"""Evaluate one draw of one estimand. Worker processes cannot import this from `__main__`."""

import numpy as np

import fdmean
from benchmarks.plain.cases import ESTIMANDS


def compute_intervals(job: tuple[str, int]) -> np.ndarray:
    """Return the fitted and textbook intervals for a (name, seed) pair, with shape (2, 3).

    The fitted interval is NaN if fdmean raises a `DataError`.
    """
    name, seed = job
    estimand = ESTIMANDS[name]
    table = estimand.draw(seed)
    try:
        fitted_interval = np.ravel(estimand.compute_fitted(table))
    except fdmean.DataError:
        fitted_interval = np.full(3, np.nan)
    return np.array([fitted_interval, estimand.compute_plain(table)], dtype=float)
