"""Find the scheduled visits at which the mean may be at a bound of its family.

A link keeps the curve inside the bounds, and so would its confidence limits. But if every row of a
visit is at a bound, the likelihood of those rows is highest there, and only the other visits can
exclude it. They do so only if they outweigh the visit's own rows, and those rows could be a chance
result of the adjacent visits' mean. Consecutive visits at a bound are judged together.
"""

from functools import partial

import numpy as np

from fdmean.core.arrays import Floats, find_run_offsets
from fdmean.core.block import Block
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer
from fdmean.inference.curve import NumericCurve


def find_bound_intervals(
    reducer: SampleReducer, basis: SplineBasis, target: int, curve: NumericCurve
) -> Floats | None:
    """Return the `NumericCurve.bound_intervals` of `curve`, which is the mean of `target`."""
    scaling = reducer.scalings[target]
    if basis.visits is None or not scaling.event_size:
        return None
    bounds = scaling.family.bounds
    sum_by_break = partial(_sum_by_break, basis, bounds, reducer.target_count)
    for blocks in (reducer.subset, reducer.sample.blocks):  # The subset usually saves a pass.
        sums = blocks.reduce(sum_by_break, np.add)
        is_observed = sums[0, target] > 0
        exposures, *off_bound_counts = sums[:, :, is_observed]
        if sums[1:, target, is_observed].all():
            return None

    times = basis.breaks[is_observed]
    mean_derivative = scaling.family.inverse_link_derivatives(curve.mean(times))[0]
    link_variance = (curve.required_error_spline(times) ** 2).sum(axis=1)
    unit_leverages = link_variance * mean_derivative / scaling.event_size  # Per unit of exposure.
    means = curve(times)
    intervals = []
    for bound, counts in zip(bounds, off_bound_counts, strict=True):
        if np.isinf(bound):
            continue
        is_at_bound = counts == 0  # (targets, visits)
        # Compared groups share their shape, so another's rows at this bound count as the target's.
        leverages = unit_leverages * (exposures * is_at_bound).sum(axis=0)
        offsets = find_run_offsets(is_at_bound[target].astype(np.intp))
        starts = offsets[:-1]
        stops = offsets[1:]
        has_leverage = np.add.reduceat(leverages, starts) > config.MIN_BOUND_LEVERAGE
        rates = np.pad(np.abs(means - bound) / scaling.event_size, 1, constant_values=np.inf)
        adjacent_rates = np.minimum(rates[starts], rates[stops + 1])
        chance_probabilities = np.exp(-adjacent_rates * np.add.reduceat(exposures[target], starts))
        is_significant = len(times) * chance_probabilities < config.BOUND_SIGNIFICANCE_LEVEL
        for run in np.flatnonzero(is_at_bound[target, starts] & (has_leverage | is_significant)):
            intervals.append((times[starts[run]], times[stops[run] - 1], bound))
    return np.array(intervals) if intervals else None


def _sum_by_break(
    basis: SplineBasis, bounds: tuple[float, float], target_count: int, block: Block
) -> Floats:
    """Return the exposures, and the row counts off each of `bounds`, as (3, targets, breaks)."""
    rows = block.slice_groups(0, target_count)
    break_count = len(basis.breaks)
    nearest_breaks = basis.find_nearest_breaks(*basis.locate(rows.t))
    indices = break_count * rows.expand_to_rows(rows.group) + nearest_breaks
    summands = (rows.exposure, rows.y > bounds[0], rows.y < bounds[1])
    sums = [np.bincount(indices, values, target_count * break_count) for values in summands]
    return np.array(sums, float).reshape(-1, target_count, break_count)
