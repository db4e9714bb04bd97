"""Functionals of a numeric curve, with intervals: band, change, average, peak and crossings."""

from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import ArrayFunction, Floats
from fdmean.exceptions import DataError
from fdmean.inference.curve import NumericCurve, compute_symmetric_limits
from fdmean.inference.distributions import compute_t_critical_value
from fdmean.inference.grid_search import SEARCH_GRID_SIZE, find_maximum, find_root, refine_grid
from fdmean.inference.simultaneous import DRAW_COUNT, ErrorDraws
from fdmean.messages import get_phrase

_QUADRATURE_NODE_COUNT = 8  # of Gauss-Legendre quadrature on each polynomial piece
_DIFFERENCE_STEP = 1e-3  # in standard errors, for the central difference of a transform
_ROUNDING_TOLERANCE = 1e-13  # relative to the values of a constant curve


class IntervalEstimate(NamedTuple):
    """Estimates with their standard errors and confidence limits."""

    estimate: Floats
    se: Floats
    lower: Floats
    upper: Floats

    def scale_by(self, factor: float) -> "IntervalEstimate":
        """Return the estimates multiplied by `factor`, which can be negative."""
        lower, upper = np.sort([factor * self.lower, factor * self.upper], axis=0)
        return IntervalEstimate(factor * self.estimate, abs(factor) * self.se, lower, upper)


class ScalarInterval(NamedTuple):
    """An estimate and its confidence limits."""

    estimate: float
    lower: float
    upper: float


class Peak(NamedTuple):
    """The time and the value of a curve's maximum or minimum."""

    time: ScalarInterval
    height: ScalarInterval
    is_at_edge: bool  # whether the time is an end of the searched range


class Crossing(NamedTuple):
    """A time at which a curve crosses a value."""

    time: ScalarInterval
    is_rising: bool
    is_open_ended: bool  # whether the interval is truncated by the searched range


def compute_band(
    curve: NumericCurve, t: Floats, critical_value: Floats | float
) -> IntervalEstimate:
    """Return the curve at each time, with limits at `critical_value` standard errors."""
    estimate = curve(t)
    se = curve.compute_se(t)
    lower, upper = curve.compute_limits(estimate, se, critical_value, t)
    return IntervalEstimate(estimate, se, lower, upper)


def compute_change(curve: NumericCurve, start: float, end: float, level: float) -> IntervalEstimate:
    """Return ``curve(end) - curve(start)``, as arrays of length 1."""
    t = np.array([start, end])
    estimate = np.diff(curve(t))
    se = np.linalg.norm(np.diff(curve.evaluate_errors(t), axis=0), axis=1)
    critical_value = compute_t_critical_value(curve.compute_weighted_df(t, np.ones(2)), level)
    lower, upper = compute_symmetric_limits(estimate, se, critical_value, curve.max_change)
    return IntervalEstimate(estimate, se, lower, upper)


def compute_average(
    curve: NumericCurve,
    start: float,
    end: float,
    level: float,
    transform: ArrayFunction | None = None,
) -> IntervalEstimate:
    """Return the mean of the curve, or of its `transform`, over a range, as arrays of length 1.

    With a transform, the limits are the averages of a transformed band, so they stay within the
    transform's range. The band's width is such that, to first order, they are the delta method's.
    """
    t, weights = build_quadrature(curve, start, end)
    values = curve(t)
    errors = curve.evaluate_errors(t)
    critical_value = compute_t_critical_value(curve.compute_weighted_df(t, weights), level)
    if transform is None:
        estimate = weights @ values
        se = np.linalg.norm(weights @ errors, axis=1)
        return IntervalEstimate(estimate, se, *curve.compute_limits(estimate, se, critical_value))
    pointwise_se = np.linalg.norm(errors, axis=1)
    shifts = compute_delta_method_shift(transform, values, pointwise_se)
    gradient = weights * shifts / np.where(pointwise_se > 0, pointwise_se, 1)
    se = np.linalg.norm(gradient @ errors, axis=1)
    mean_pointwise_se = (weights @ np.abs(shifts)).item()
    width_ratio = se.item() / (mean_pointwise_se or 1.0)
    band = transform_estimate(compute_band(curve, t, width_ratio * critical_value), transform)
    return IntervalEstimate(weights @ band.estimate, se, weights @ band.lower, weights @ band.upper)


def build_quadrature(curve: NumericCurve, start: float, end: float) -> tuple[Floats, Floats]:
    """Return nodes, and weights of shape (1, nodes), that average over the range in either order.

    For a periodic curve the nodes cover at most one cycle, and the weights count the repetitions.
    """
    if start == end:
        return np.array([start]), np.ones((1, 1))
    start, end = sorted((start, end))
    breakpoints = curve.get_breakpoints(start, min(end, start + (curve.period or np.inf)))
    repeat_counts: Floats | float = 1.0
    if period := get_covered_period(curve, start, end):
        cycle_count, remainder = divmod(end - start, period)
        breakpoints = np.union1d(breakpoints, start + remainder)
        repeat_counts = cycle_count + (breakpoints[:-1] < start + remainder)
    legendre_nodes, legendre_weights = np.polynomial.legendre.leggauss(_QUADRATURE_NODE_COUNT)
    widths = np.diff(breakpoints)
    nodes = breakpoints[:-1, None] + np.outer(widths, (legendre_nodes + 1) / 2)
    weights = np.outer(widths * repeat_counts, legendre_weights).reshape(1, -1)
    return nodes.ravel(), weights / weights.sum()


def get_covered_period(curve: NumericCurve, start: float, end: float) -> float | None:
    """Return the curve's period if the range covers a whole cycle, or else None."""
    period = curve.period
    return period if period and end - start > period * (1 - 1e-6) else None


def compute_delta_method_shift(transform: ArrayFunction, estimate: Floats, se: Floats) -> Floats:
    """Return the derivative of `transform` at `estimate`, times `se`."""
    step = _DIFFERENCE_STEP * se
    return (transform(estimate + step) - transform(estimate - step)) / (2 * _DIFFERENCE_STEP)


def transform_estimate(
    interval: IntervalEstimate, transform: ArrayFunction | None
) -> IntervalEstimate:
    """Apply a monotone `transform` to estimates and limits, with delta-method standard errors."""
    if transform is None:
        return interval
    estimate = transform(interval.estimate)
    at_lower = transform(interval.lower)
    at_upper = transform(interval.upper)
    _check_monotone(at_lower, estimate, at_upper)
    se = np.abs(compute_delta_method_shift(transform, interval.estimate, interval.se))
    lower = np.minimum(at_lower, at_upper)
    upper = np.maximum(at_lower, at_upper)
    return IntervalEstimate(estimate, se, lower, upper)


def _check_monotone(left: Floats, middle: Floats, right: Floats) -> None:
    """Raise a DataError unless the transformed values `middle` are between `left` and `right`."""
    is_between = (np.minimum(left, right) <= middle) & (middle <= np.maximum(left, right))
    if not is_between.all():
        raise DataError(
            "transform must be defined and monotone over the whole confidence interval: it must "
            f"only rise or only fall there, as {get_phrase('exp')} does. Omit transform to see the "
            "limits to which it is applied.",
            code="non-monotone-transform",
        )


def find_peak(
    draws: ErrorDraws,
    start: float,
    end: float,
    level: float,
    sign: float = 1.0,
    transform: ArrayFunction | None = None,
) -> Peak:
    """Return the maximum of ``sign * transform(curve)``, with limits from simulated curves.

    A whole cycle is searched from trough to trough, so the times can be up to a cycle after `end`.
    """
    curve = draws.curve
    if transform is not None:
        sign *= _get_transform_direction(transform, curve(curve.build_grid(start, end)))
    period = get_covered_period(curve, start, end)
    if period:
        start = find_maximum(lambda t: -sign * curve(t), curve.build_grid(start, start + period))
        end = start + period
    grid = curve.build_grid(start, end)
    time = find_maximum(lambda t: sign * curve(t), refine_grid(grid))
    drawn_times, drawn_heights = _simulate_peaks(draws, np.union1d(grid, time), sign)
    earliest, latest = _find_shortest_interval(drawn_times, grid, level)
    height = _compute_peak_height(curve, time, drawn_heights, level, sign)
    height = transform_estimate(height, transform)
    return Peak(
        time=ScalarInterval(time, min(earliest, time), max(latest, time)),
        height=ScalarInterval(height.estimate.item(), height.lower.item(), height.upper.item()),
        is_at_edge=not period and time in (start, end),
    )


def _get_transform_direction(transform: ArrayFunction, values: Floats) -> float:
    """Return -1 if the monotone `transform` decreases over the range of `values`, or else 1."""
    transformed = transform(np.linspace(values.min(), values.max(), SEARCH_GRID_SIZE))
    _check_monotone(transformed[:-2], transformed[1:-1], transformed[2:])
    return -1.0 if transformed[-1] < transformed[0] else 1.0


def _simulate_peaks(draws: ErrorDraws, t: Floats, sign: float) -> tuple[Floats, Floats]:
    """Return the time and the value of the maximum over `t` of each draw of ``sign * curve``."""
    peak_times = np.zeros(DRAW_COUNT)
    peak_heights = np.full(DRAW_COUNT, -np.inf)
    for times, errors in draws.iter_chunks(t):
        values = errors + sign * draws.curve(times)[:, None]
        chunk_maxima = values.max(axis=0)
        is_higher = chunk_maxima > peak_heights
        peak_heights[is_higher] = chunk_maxima[is_higher]
        peak_times[is_higher] = times[values[:, is_higher].argmax(axis=0)]
    return peak_times, peak_heights


def _find_shortest_interval(drawn_times: Floats, grid: Floats, level: float) -> Floats:
    """Return the ends of the interval with the fewest `grid` steps that holds `level` of draws."""
    grid_indices = np.arange(len(grid))
    # A drawn time is rounded to the grid, so distribute it uniformly over one step.
    jitter = np.linspace(-0.5, 0.5, DRAW_COUNT)
    positions = np.sort(np.interp(drawn_times, grid, grid_indices) + jitter)
    covered_count = min(int(level * DRAW_COUNT), DRAW_COUNT - 1)
    widths = positions[covered_count:] - positions[: DRAW_COUNT - covered_count]
    first_index = np.argmin(widths)
    return np.interp(positions[[first_index, first_index + covered_count]], grid_indices, grid)


def _compute_peak_height(
    curve: NumericCurve, time: float, drawn_heights: Floats, level: float, sign: float
) -> IntervalEstimate:
    """Return the curve at the peak's `time`, with limits for the extreme value of the true curve.

    The maximum of a noisy curve is biased upward, most of all on a plateau. So `drawn_heights`
    give only the outer limit. The inner limit is the pointwise one, which is valid because the
    true maximum is at least the true curve at `time`.
    """
    pointwise = _compute_pointwise_band(curve, np.array([time]), level)
    outer_quantile = float(np.quantile(drawn_heights, (1 + level) / 2))
    outer_width = max(outer_quantile - sign * pointwise.estimate.item(), 0)
    lower, upper = curve.compute_limits(pointwise.estimate, np.array([outer_width]), 1.0)
    return pointwise._replace(upper=upper) if sign > 0 else pointwise._replace(lower=lower)


def find_crossings(
    curve: NumericCurve, value: float, start: float, end: float, level: float
) -> list[Crossing]:
    """Return each time from `start` to `end` at which the curve crosses `value`.

    Its interval is the range around it in which the pointwise band contains `value`. That misses
    the true time only if the band misses the true curve there. A whole cycle is searched once,
    from where the band is farthest from `value`, so the times can be up to a cycle after `end`.
    """

    def compute_excess(t: Floats) -> Floats:
        return curve(t) - value

    def compute_band_distance(t: Floats) -> Floats:
        """Return the distance from `value` to the band, which is negative inside the band."""
        band = _compute_pointwise_band(curve, t, level)
        return np.maximum(band.lower - value, value - band.upper)

    if period := get_covered_period(curve, start, end):
        start = find_maximum(compute_band_distance, curve.build_grid(start, start + period))
        end = start + period
    grid = refine_grid(curve.build_grid(start, end))
    grid_values = curve(grid)
    excess = grid_values - value
    # Rounding error in a curve that equals `value` is not a crossing.
    is_distinct = np.abs(excess) > _ROUNDING_TOLERANCE * np.abs(grid_values).max()
    times = grid[is_distinct]
    is_above = excess[is_distinct] > 0
    excluded_times = grid[compute_band_distance(grid) > 0]
    crossings = []
    for index in np.flatnonzero(is_above[1:] != is_above[:-1]):
        time = find_root(compute_excess, times[index], times[index + 1])
        earlier = excluded_times[excluded_times < time]
        later = excluded_times[excluded_times > time]
        lower = find_root(compute_band_distance, earlier[-1], time) if len(earlier) else start
        upper = find_root(compute_band_distance, later[0], time) if len(later) else end
        crossing = Crossing(
            time=ScalarInterval(time, lower, upper),
            is_rising=bool(is_above[index + 1]),
            is_open_ended=not (len(earlier) and len(later)),
        )
        crossings.append(crossing)
    return crossings


def _compute_pointwise_band(curve: NumericCurve, t: Floats, level: float) -> IntervalEstimate:
    """Return the curve with a confidence interval at `level` for each time."""
    return compute_band(curve, t, compute_t_critical_value(curve.compute_pointwise_df(t), level))
