"""Choose each group's `Scaling`, including its exact times and its cap on a subject's weight."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.core.block import Block, iter_groups
from fdmean.core.families import GAUSSIAN, Family
from fdmean.core.family_selection import select_family
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.scaling import Scaling
from fdmean.core.subsampling import THINNED_ROW_COUNT

MAX_VISIT_RATIO = 4.0  # Rows beyond this multiple of the usual count add no weight to a subject.
FALSE_EXACT_PROBABILITY = 1e-3  # The accepted probability that an exact time is a coincidence.


def choose_scalings(
    block: Block,
    statistics: GroupStatistics,
    target_count: int,
    family: Family | None,
    is_periodic: bool,
) -> tuple[list[Scaling], list[Floats]]:
    """Return each group's scaling, and each target's exact values and SEs, (2, exact times).

    `block` is a subsample of every group. The targets share their units and their family, which is
    selected if `family` is None. A source outside that family's bounds is Gaussian. If
    `is_periodic`, no time is exact, since it stands for the same phase of every cycle.
    """
    target_rows = block.slice_groups(0, target_count)
    family = family or select_family(target_rows, statistics, range(target_count))
    scalings = []
    exact_values = []
    for group, group_block in iter_groups(block):
        if group < target_count:
            scaling = Scaling.from_statistics(statistics, range(target_count))
            scaling = _apply_family(scaling, target_rows, family)
            exact = np.zeros((3, 0)) if is_periodic else _find_exact_values(group_block, family)
            scaling = replace(scaling, exact_times=tuple(exact[0].tolist()))
            exact_values.append(exact[1:])
        else:
            is_in_bounds = family.contains(statistics.y_min[group], statistics.y_max[group])
            scaling = Scaling.from_statistics(statistics, range(group, group + 1))
            scaling = _apply_family(scaling, group_block, family if is_in_bounds else GAUSSIAN)
        mean_row_count = statistics.row_counts[group] / statistics.subject_counts[group]
        visit_cap = _compute_visit_cap(group_block, mean_row_count)
        scalings.append(replace(scaling, max_effective_visits=visit_cap))
    return scalings, exact_values


def _apply_family(gaussian_scaling: Scaling, block: Block, family: Family) -> Scaling:
    """Return `gaussian_scaling` converted to the link scale of `family`, for the rows `block`."""
    if family.is_identity:
        return gaussian_scaling
    row_count = len(block.y)
    exposure = 1.0 if block.exposure is None else block.exposure
    event_size = family.compute_event_size(block.y * exposure, block.expand_to_rows(block.weight))
    typical_exposure = float(1 / np.mean(1 / exposure))
    event_rate = event_size / typical_exposure
    # Half an event, and half a row without one, keep the center away from the family's bounds.
    total = gaussian_scaling.center * row_count + event_rate / 2
    mean = total / (row_count + 1 / typical_exposure)
    scaling = replace(
        gaussian_scaling,
        center=float(family.link(np.array(mean))),
        scale=1.0,
        family=family,
        event_size=event_size,
        typical_exposure=typical_exposure,
    )
    if not family.has_log_link:
        return scaling
    max_mean = max(float(block.y.max()), event_rate, math.e * mean)
    return replace(scaling, max_linear_predictor=float(np.log(max_mean / mean)))


def _find_exact_values(block: Block, family: Family) -> Floats:
    """Return the times at which most subjects are observed and all agree, their values and SEs.

    The shape is (3, exact times). Discrete outcomes have none, since they agree by chance.
    Agreement at the family's lower bound is left to the link.
    """
    time_index, times = pd.factorize(block.t)
    subject_counts = np.bincount(time_index, block.is_new_time)
    values = np.empty(len(times))
    values[time_index] = block.y
    is_exact = np.bincount(time_index, block.y != values[time_index]) == 0
    is_exact &= (subject_counts > 2) & (2 * subject_counts > len(block.weight))
    is_exact &= values > family.bounds[0]
    if family.is_discrete or is_exact.all() or not is_exact.any():
        return np.zeros((3, 0))

    # A few subjects with integer scores can also agree by chance.
    other_values = np.sort(block.y[~is_exact[time_index]])
    mean_tie_fraction = _compute_tie_fractions(other_values, other_values).mean()
    tie_probabilities = np.maximum(
        _compute_tie_fractions(other_values, values), mean_tie_fraction - 1 / len(other_values)
    )
    is_exact &= len(times) * tie_probabilities ** (subject_counts - 1) < FALSE_EXACT_PROBABILITY
    exact_indices = np.flatnonzero(is_exact)[np.argsort(times[is_exact])]

    # A floor or ceiling that other visits reach too, such as no deaths yet, may not hold for one
    # more subject. Its SE is the change in the mean if one subject had the adjacent value.
    steps = np.diff(np.unique(other_values), append=other_values[-1])
    is_at_extreme = [values == other_values[0], values == other_values[-1]]
    adjacent_steps = np.select(is_at_extreme, steps[[0, len(steps) - 2]], 0)
    return np.array([times, values, adjacent_steps / subject_counts])[:, exact_indices]


def _compute_tie_fractions(sorted_values: Floats, values: Floats) -> Floats:
    """Return the fraction of `sorted_values` that equals each of `values`."""
    stops = np.searchsorted(sorted_values, values, "right")
    starts = np.searchsorted(sorted_values, values, "left")
    return (stops - starts) / len(sorted_values)


def _compute_visit_cap(block: Block, mean_row_count: float) -> float:
    """Return the cap that is MAX_VISIT_RATIO times the subjects' mean capped row count."""
    if np.median(block.row_counts) >= THINNED_ROW_COUNT:  # The subsample has thinned the rows.
        return MAX_VISIT_RATIO * mean_row_count
    cap = np.inf
    for _ in range(len(block.row_counts)):
        previous_cap = cap
        cap = MAX_VISIT_RATIO * np.minimum(block.row_counts, cap).mean()
        if cap > 0.999 * previous_cap:
            break
    return float(cap)
