"""Tests of a contrast's average and of its constancy. Ratios are tested on the log scale."""

from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.inference.curve import NumericCurve
from fdmean.inference.distributions import (
    compute_abs_t_statistic,
    compute_t_critical_value,
    compute_t_p_value,
)
from fdmean.inference.ratios import build_ratio_of_averages, compute_contrast_weights
from fdmean.inference.simultaneous import ErrorDraws, MaxTDistribution, convert_to_common_df

_ROUNDING_TOLERANCE = 1e-12  # relative to the values of a constant curve


class AverageTestResult(NamedTuple):
    """A contrast's average, with its confidence interval and the p-value for no difference."""

    estimate: float
    se: float
    df: float
    lower: float
    upper: float
    p_value: float


def evaluate_on_additive_scale(
    curve: NumericCurve, t: Floats, joint: bool = False
) -> tuple[Floats, Floats]:
    """Return a contrast's values and covariance factor at `t`, on the log scale for a ratio."""
    values = curve(t)
    errors = curve.evaluate_errors(t, joint)
    if curve.is_ratio:
        return np.log(values), errors / values[:, None]
    return values, errors


def run_average_test(
    curve: NumericCurve, t: Floats, weights: Floats, level: float
) -> AverageTestResult:
    """Return the t test of the mean of a contrast over `t`, with `weights` that sum to 1.

    The mean of a ratio is the ratio of averages.
    """
    if curve.is_ratio:
        curve = build_ratio_of_averages(curve, t, weights)
        t = np.zeros(1)
        weights = np.ones(1)
    average = weights[None].dot
    values, errors = evaluate_on_additive_scale(curve, t)
    estimate = average(values)
    se = np.linalg.norm(average(errors), axis=1)
    df = curve.compute_weighted_df(t, weights)
    null_se = se * curve.compute_null_se_ratio(t, average)
    p_value = compute_t_p_value(df, compute_abs_t_statistic(estimate, null_se))
    if curve.is_ratio:
        estimate = np.exp(estimate)
        se = estimate * se
    critical_value = compute_t_critical_value(df, level)
    lower, upper = curve.compute_limits(estimate, se, critical_value, t, average)
    return AverageTestResult(
        estimate.item(), se.item(), df, lower.item(), upper.item(), p_value.item()
    )


def run_parallelism_test(draws: ErrorDraws, t: Floats, nodes: Floats, weights: Floats) -> float:
    """Return the p-value of the largest standardized deviation of a contrast from its average.

    The deviations are at `t`, and the average is over `nodes` with `weights`. Unlike a Wald test,
    this inverts no covariance matrix, so it is valid with many times and few subjects.
    """
    curve = draws.curve
    if len(t) == 2:  # the two deviations would have the same absolute statistic
        t = t[1:]
    weights = compute_contrast_weights(curve, nodes, weights)
    all_times = np.append(t, nodes)

    def subtract_average(values: Floats) -> Floats:
        return values[: len(t)] - weights @ values[len(t) :]

    values, errors = evaluate_on_additive_scale(curve, all_times, joint=True)
    deviations = subtract_average(values)
    deviations[np.abs(deviations) <= _ROUNDING_TOLERANCE * np.abs(values).max()] = 0
    deviation_errors = subtract_average(errors)
    se = np.linalg.norm(deviation_errors, axis=1)
    null_se = se * curve.compute_null_se_ratio(all_times, subtract_average)
    statistic = compute_abs_t_statistic(deviations, null_se).max()
    # Every deviation depends on all visits, so it has the fewest degrees of freedom of any visit.
    statistic = convert_to_common_df(curve, nodes, np.full(len(nodes), statistic)).min()
    max_statistics = draws.compute_max_t_from_errors(deviation_errors)
    return MaxTDistribution(max_statistics, len(t), curve.df).compute_p_value(float(statistic))
