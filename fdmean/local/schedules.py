"""Properties of a sample's scaled times: its schedule, its range and the grids that it supports."""

from collections.abc import Iterable, Iterator

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block
from fdmean.local.grid import TIME_TOLERANCE, IntervalGrid

# An interval's times are clustered if it has at least this many rows, and the SD of their positions
# is below this fraction of its width. That is rare for random times.
MIN_CLUSTER_ROWS = 5
CLUSTER_SD_THRESHOLD = 0.07
# This many gaps indicate a schedule. With fewer, the rows may be dense runs that need a fine grid.
MIN_SCHEDULE_GAPS = 3
_SUBJECT_TIME_OFFSET = 3.0  # Exceeds any scaled time plus the spacing of retained visits.


def find_distinct_times(t: Floats) -> Floats:
    """Return the distinct times in `t`, ascending. Times that differ by rounding count as one."""
    times = np.unique(t)
    tolerance = TIME_TOLERANCE * (times[-1] - times[0])
    return times[np.diff(times, prepend=-np.inf) > tolerance]


def choose_time_range(t: Floats) -> tuple[float, float]:
    """Return the range to divide into intervals: [0, 1], without an end that is far from all `t`.

    An end is far if its distance exceeds the largest gap in `t`, or an eighth of the span of `t`.
    """
    times = np.unique(t)
    first_time = float(times[0])
    last_time = float(times[-1])
    span = last_time - first_time
    if span <= TIME_TOLERANCE:
        return 0.0, 1.0
    largest_gap = float(np.diff(times).max())
    max_distance = min(largest_gap, span / 8) + TIME_TOLERANCE
    start = 0.0 if first_time <= max_distance else first_time
    end = 1.0 if 1 - last_time <= max_distance else last_time
    return start, end


def filter_stable_grids(
    grids: Iterable[IntervalGrid], t: Floats, degree: int
) -> Iterator[IntervalGrid]:
    """Yield those of the increasingly fine `grids` that do not isolate clusters of the times `t`.

    A grid is skipped if most rows are next to an empty interval or, for a positive `degree`, if
    over a tenth are in intervals with clustered times. Such a grid predicts well at the visits.
    Between them, its curve is zero or has a slope that comes from the jitter of a single visit.
    """
    for grid in grids:
        interval_indices, positions = grid.locate(t)
        row_counts = np.bincount(interval_indices, minlength=grid.interval_count)
        empty_mask = np.pad(row_counts == 0, 1)
        has_empty_neighbor = empty_mask[:-2] | empty_mask[2:]
        if 2 * row_counts[has_empty_neighbor].sum() > len(t):
            gap_count = np.count_nonzero(empty_mask[1:] & ~empty_mask[:-1])
            if gap_count >= MIN_SCHEDULE_GAPS:
                return  # Finer grids would resolve the clusters, and leave the same gaps.
        elif degree == 0 or grid.interval_count == 1:
            yield grid
        else:
            clustered_mask = _detect_clustered_intervals(interval_indices, positions, row_counts)
            if 10 * row_counts[clustered_mask].sum() <= len(t):
                yield grid


def _detect_clustered_intervals(
    interval_indices: Ints, positions: Floats, row_counts: Ints
) -> Bools:
    """Return, for each interval, whether the `positions` of its rows are clustered."""
    sums = np.bincount(interval_indices, positions, len(row_counts))
    sums_of_squares = np.bincount(interval_indices, positions**2, len(row_counts))
    scaled_variances = row_counts * sums_of_squares - sums**2  # Times the squared row count.
    has_small_sd = scaled_variances < (CLUSTER_SD_THRESHOLD * row_counts) ** 2
    return (row_counts >= MIN_CLUSTER_ROWS) & has_small_sd


def find_schedule(block: Block) -> Floats:
    """Return the design points T_j of a `block` with a common design.

    If the subjects' times differ slightly, return those of the subject with the most rows.
    """
    distinct_times = find_distinct_times(block.t)
    subject_index = int(block.row_counts.argmax())
    if len(distinct_times) <= 2 * block.row_counts[subject_index]:
        return distinct_times
    return find_distinct_times(block.slice_subjects(subject_index, subject_index + 1).t)


def compute_gap_ratio(schedule: Floats) -> float:
    """Return the constant B of Theorem 2.2: the largest gap in `schedule` over its mean gap."""
    gaps = np.diff(schedule)
    return float(gaps.max() / gaps.mean()) if len(gaps) else 1.0


def compute_trapezoid_weights(schedule: Floats, t: Floats) -> Floats:
    """Return the trapezoid-rule weights of `schedule` at the times `t` (Algorithm 3, line 3)."""
    if len(schedule) == 1:
        return np.ones(len(t))
    padded_schedule = np.pad(schedule, 1, mode="edge")
    weights = (padded_schedule[2:] - padded_schedule[:-2]) / 2
    return np.interp(t, schedule, weights)


def thin_crowded_visits(block: Block, schedule: Floats) -> Block:
    """Return `block` without the visits that closely follow another (Algorithm 1, line 5).

    From each subject's first visit on, a visit is retained if it follows the last retained one by
    at least 1 / (2 m) of the span of the m times in `schedule`. Replicates of a retained visit are
    retained too, and the draw selects among them.
    """
    span = schedule[-1] - schedule[0]
    tolerance = TIME_TOLERANCE * span
    min_spacing = span / (2 * len(schedule)) - tolerance
    # Offsetting each subject's times makes them ascend through the block, so one search serves all.
    subject_indices = block.expand_to_rows(np.arange(len(block.row_counts)))
    offset_times = block.t + _SUBJECT_TIME_OFFSET * subject_indices
    gaps = np.diff(offset_times)
    if not ((gaps > tolerance) & (gaps < min_spacing)).any():
        return block
    next_rows = np.searchsorted(offset_times, offset_times + min_spacing)
    retained_times = np.full(len(offset_times), -np.inf)
    current_rows = block.start[:-1]
    stop_rows = block.start[1:]
    while len(current_rows):  # Each pass advances every unfinished subject by one retained visit.
        retained_times[current_rows] = offset_times[current_rows]
        current_rows = next_rows[current_rows]
        unfinished_mask = current_rows < stop_rows
        current_rows = current_rows[unfinished_mask]
        stop_rows = stop_rows[unfinished_mask]
    last_retained_times = np.maximum.accumulate(retained_times)
    return block.filter_rows(offset_times - last_retained_times <= tolerance)
