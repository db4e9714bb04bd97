"""A time scale that is half elapsed time and half visit number.

On it, visits an hour apart within a year are as distinct as any others.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import wrap_times

TIME_TOLERANCE = 1e-9  # Scaled times that are closer differ only by rounding.
_NODE_COUNT = 257  # Of each grid on which the scale is tabulated.


@dataclass(frozen=True, eq=False)
class TimeScale:
    """Two increasing maps from scaled time to [0, 1], and the visits that subjects share."""

    nodes: Floats  # The times at which the maps are tabulated, from 0 to 1 or to the period.
    elapsed: Floats  # Elapsed time, compressed far from the targets' range.
    mixed: Floats  # The mean of `elapsed` and the visit number.
    length: float  # Of `elapsed` before normalization, in multiples of the targets' range.
    shared_visits: Floats  # The schedule of all groups. Empty if times are irregular.
    target_visits: Floats  # That of the targets alone.
    target_range: tuple[float, float]
    is_periodic: bool

    @classmethod
    def from_block(
        cls,
        block: Block,
        target_count: int,
        target_range: tuple[float, float],
        period: float | None,
        reference_times: Sequence[Floats] = (),
    ) -> TimeScale:
        """Build the scale from subjects of each group, the first `target_count` being targets.

        Each array in `reference_times` holds the times of one source without rows.
        """
        visits = _list_visits(block, target_count, period, reference_times)
        shared_visits: Floats = np.zeros(0)
        if _has_schedule(visits.times[~visits.is_reference]):
            shared_visits = _merge_close_times(visits.times)
        target_visits: Floats = np.zeros(0)
        if _has_schedule(visits.times[visits.is_target]):
            target_visits = _merge_close_times(visits.times[visits.is_target])

        schedule = np.append(shared_visits, target_visits)
        nodes = _choose_nodes(visits.times, schedule, target_range, period or 1.0)
        elapsed = nodes / period if period else _compress_time(nodes, *target_range)
        if len(shared_visits):
            visit_number = _interpolate_visit_numbers(nodes, shared_visits, period)
        else:
            visit_number = _average_visit_numbers(nodes, visits)
        # Visits far from the targets' range are compressed as time is.
        increments = np.diff(visit_number) * np.diff(elapsed) / np.diff(nodes)
        visit_number = np.append(0, np.cumsum(increments))
        return cls(
            nodes,
            _normalize(elapsed),
            (_normalize(elapsed) + _normalize(visit_number)) / 2,
            float(np.ptp(elapsed)),
            shared_visits,
            target_visits,
            target_range,
            is_periodic=bool(period),
        )

    def interpolate(self, values: Floats, times: Floats) -> Floats:
        """Return `elapsed` or `mixed` at `times`, continued by cycles or by point reflection."""
        last_node = self.nodes[-1]
        if self.is_periodic:
            return times // last_node + np.interp(times % last_node, self.nodes, values)
        inside = times.clip(0, last_node)
        reflected = np.interp(2 * inside - times, self.nodes, values)
        return 2 * np.interp(inside, self.nodes, values) - reflected


class _Visits(NamedTuple):
    """Each subject's distinct times in ascending order. A reference counts as one subject."""

    times: Floats
    subject_index: Ints
    is_target: Bools
    is_reference: Bools


def _list_visits(
    block: Block, target_count: int, period: float | None, reference_times: Sequence[Floats]
) -> _Visits:
    subject_count = len(block.weight)
    row_subjects = block.expand_to_rows(np.arange(subject_count))[block.is_new_time]
    reference_subjects = [
        np.full(len(times), subject_count + index) for index, times in enumerate(reference_times)
    ]
    subject_index = np.concatenate([row_subjects, *reference_subjects])
    times = np.concatenate([block.t[block.is_new_time], *reference_times])
    if period:
        times = wrap_times(times, period).clip(0)
        times = times[np.lexsort((times, subject_index))]
    is_target = subject_index < np.searchsorted(block.group, target_count)
    return _Visits(times, subject_index, is_target, subject_index >= subject_count)


def _has_schedule(times: Floats) -> bool:
    """Return whether each distinct time is on average shared by two subjects or more."""
    return 0 < 2 * len(_merge_close_times(times)) <= len(times)


def _merge_close_times(times: Floats) -> Floats:
    """Return the distinct `times` in ascending order, within TIME_TOLERANCE."""
    distinct = np.unique(times)
    return distinct[np.diff(distinct, prepend=-np.inf) > TIME_TOLERANCE]


def _choose_nodes(
    times: Floats, schedule: Floats, target_range: tuple[float, float], last_node: float
) -> Floats:
    """Return `schedule` with grids over the domain, around `target_range` and among `times`."""
    fractions = np.linspace(0, 1, _NODE_COUNT)
    start, end = target_range
    around_targets = start + (end - start) * np.sinh(np.linspace(-6, 6, _NODE_COUNT))
    quantiles = np.sort(times)[(fractions * (len(times) - 1)).astype(np.intp)]
    nodes = np.concatenate([fractions * last_node, around_targets, quantiles, schedule])
    return np.append(_merge_close_times(nodes.clip(0, last_node))[:-1], last_node)


def _compress_time(times: Floats, start: float, end: float) -> Floats:
    """Return `times` in multiples of the range, so that each side adds at most one range."""
    margin = config.KNOT_MARGIN * (end - start)
    dense_start = max(start - margin, 0)
    dense_end = min(end + margin, 1)
    inside = times.clip(dense_start, dense_end)
    excess = (times - inside) / (dense_end - dense_start)
    return inside / (dense_end - dense_start) + excess / (1 + np.abs(excess))


def _interpolate_visit_numbers(nodes: Floats, visits: Floats, period: float | None) -> Floats:
    """Return the visit number at `nodes`. Outside the `visits` it rises at its mean rate."""
    if period:
        visits = np.concatenate([visits[-1:] - period, visits, visits[:1] + period])
    mean_rate = (len(visits) - 1) / max(float(np.ptp(visits)), TIME_TOLERANCE)
    excess = nodes - nodes.clip(visits[0], visits[-1])
    return np.interp(nodes, visits, np.arange(len(visits))) + mean_rate * excess


def _average_visit_numbers(nodes: Floats, visits: _Visits) -> Floats:
    """Return the subjects' visit number at `nodes`, with equal weight on targets and sources."""
    total = np.zeros(len(nodes))
    for mask in (visits.is_target, ~visits.is_target):
        if mask.any():
            summed = _sum_visit_numbers(nodes, visits.times[mask], visits.subject_index[mask])
            total += _normalize(summed)
    return total


def _sum_visit_numbers(nodes: Floats, times: Floats, subject_index: Ints) -> Floats:
    """Return the sum of the subjects' visit numbers at `nodes`.

    A subject's number rises linearly by 1 between its visits, and by 1/2 before the first and
    after the last.
    """
    is_first = np.append(True, subject_index[1:] != subject_index[:-1])
    last_times = times[np.append(is_first[1:], True)]
    starts = np.append(np.where(is_first, 0, np.roll(times, 1)), last_times)
    ends = np.append(times, np.full(len(last_times), nodes[-1]))
    rises = np.append(np.where(is_first, 0.5, 1), np.full(len(last_times), 0.5))
    is_gap = ends - starts > TIME_TOLERANCE
    slopes = rises[is_gap] / (ends - starts)[is_gap]

    # A piecewise linear function is a sum of ramps, one for each change of slope.
    corners = np.append(starts[is_gap], ends[is_gap])
    slope_changes = np.append(slopes, -slopes)
    next_node = np.searchsorted(nodes, corners).clip(0, len(nodes) - 1)
    node_slopes = np.cumsum(np.bincount(next_node, slope_changes, len(nodes)))
    first_rises = np.bincount(next_node, slope_changes * (nodes[next_node] - corners), len(nodes))
    increments = node_slopes[:-1] * np.diff(nodes) + first_rises[1:]
    return np.append(0, np.cumsum(increments.clip(0)))


def _normalize(values: Floats) -> Floats:
    """Map increasing `values` onto [0, 1]."""
    return (values - values[0]) / (values[-1] - values[0])
