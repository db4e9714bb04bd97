"""Place the knots of the spline basis on a `TimeScale`."""

import numpy as np

from fdmean.core.arrays import Floats, Ints, compute_offsets
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis, compute_greville_abscissae
from fdmean.estimators.spline.time_scale import TIME_TOLERANCE, TimeScale

_ROUNDING_OFFSET = 0.501  # Rounds to the nearest integer, and breaks exact ties the same way.


def build_basis(
    time_scale: TimeScale, interval_count: int = config.KNOT_INTERVAL_COUNT
) -> SplineBasis:
    """Return a basis with about `interval_count` knot intervals over the targets' range.

    If a schedule has not many more visits than that, each of its visits is a knot.
    """
    interval_count = round(interval_count * time_scale.length)
    max_visit_count = config.MAX_VISITS_PER_INTERVAL * interval_count
    visits = None
    required_breaks: Floats = np.zeros(0)
    if 0 < len(time_scale.shared_visits) <= max_visit_count:
        visits = required_breaks = time_scale.shared_visits
        useful_count = max(config.INTERVALS_PER_VISIT * len(visits), interval_count // 2)
        interval_count = min(interval_count, useful_count)
    elif len(time_scale.target_visits) <= max_visit_count:
        required_breaks = time_scale.target_visits
    breaks = _compute_breaks(time_scale, required_breaks, interval_count)

    abscissae = compute_greville_abscissae(breaks, time_scale.is_periodic)
    scales = (time_scale.elapsed, time_scale.mixed)
    warps = np.array([time_scale.interpolate(scale, abscissae) for scale in scales])
    random_interval_count = round(config.RANDOM_INTERVAL_COUNT * np.sqrt(time_scale.length))
    random_positions = np.linspace(0, len(breaks) - 1, random_interval_count + 1)
    random_knot_indices = (random_positions + _ROUNDING_OFFSET).astype(np.intp)
    start, end = time_scale.target_range
    return SplineBasis(
        breaks, warps, random_knot_indices, start, end, time_scale.is_periodic, visits
    )


def _compute_breaks(time_scale: TimeScale, required_breaks: Floats, interval_count: int) -> Floats:
    """Return breaks that include `required_breaks`, and are otherwise even on the mixed scale."""
    last_time = time_scale.nodes[-1]
    is_interior = np.minimum(required_breaks, last_time - required_breaks) > TIME_TOLERANCE
    edges = np.concatenate([[0], required_breaks[is_interior], [last_time]])
    edge_positions = np.interp(edges, time_scale.nodes, time_scale.mixed)
    counts = (interval_count * np.diff(edge_positions) + _ROUNDING_OFFSET).astype(np.intp)
    counts = np.maximum(counts, _count_required_intervals(edges, time_scale.is_periodic))
    edge_indices = compute_offsets(counts)
    positions = np.interp(np.arange(edge_indices[-1] + 1), edge_indices, edge_positions)
    breaks = np.interp(positions, time_scale.mixed, time_scale.nodes)
    breaks[edge_indices] = edges

    # Even knots are faster to evaluate, and a departure of under one interval gains nothing.
    even_breaks = np.linspace(0, last_time, len(breaks))
    is_nearly_even = np.abs(breaks - even_breaks).max() < even_breaks[1]
    return even_breaks if is_nearly_even and not len(required_breaks) else breaks


def _count_required_intervals(edges: Floats, is_periodic: bool) -> Ints:
    """Return the knot intervals that each gap between `edges` needs to contain its own change.

    A cubic spline takes three intervals to move between two constant values. A gap therefore gets
    one more for each much wider neighbor, into which its slope would otherwise be carried.
    """
    widths = np.diff(edges)
    padded = np.pad(widths, 1, mode="wrap") if is_periodic else np.pad(widths, 1)
    threshold = config.WIDE_GAP_RATIO * widths + TIME_TOLERANCE
    return 1 + (padded[:-2] > threshold) + (padded[2:] > threshold)
