"""Two-sided critical values and p-values of the t distribution. An infinite `df` is the normal."""

from typing import Any

import numpy as np

from fdmean.core.arrays import Floats


def compute_t_critical_value(df: Floats | float, level: float) -> Any:
    """Return the half-width, in standard errors, of a confidence interval at `level`."""
    return invert_t_p_value(df, 1 - level)


def invert_t_p_value(df: Floats | float, p_value: Floats | float) -> Any:
    """Return the absolute t statistic that has this two-sided `p_value`."""
    from scipy.special import ndtri, stdtrit

    lower_tail = p_value / 2
    return np.abs(stdtrit(df, lower_tail) if np.isfinite(df).all() else ndtri(lower_tail))


def compute_t_p_value(df: Floats | float, statistic: Floats | float) -> Floats:
    """Return the two-sided p-value of a t `statistic`."""
    from scipy.special import ndtr, stdtr

    lower_quantile = -np.abs(statistic)
    return 2 * (stdtr(df, lower_quantile) if np.isfinite(df).all() else ndtr(lower_quantile))


def compute_abs_t_statistic(estimate: Floats, se: Floats) -> Floats:
    """Return ``abs(estimate) / se``, where 0 / 0 is 0."""
    statistic = np.where(estimate == 0, 0.0, np.inf)
    return np.divide(np.abs(estimate), se, out=statistic, where=se > 0)


def compute_chi_squared_quantiles(df: float, count: int) -> Floats:
    """Return `count` descending chi-squared quantiles, at the midpoints of equal strata."""
    from scipy.special import chdtri

    return chdtri(df, (np.arange(count) + 0.5) / count)


def adjust_sidak(p_value: float, test_count: float) -> float:
    """Return the probability that any of `test_count` independent tests has so small a p-value."""
    if test_count == 1 or p_value >= 1:
        return p_value
    return float(-np.expm1(test_count * np.log1p(-p_value)))
