"""Compute the `GroupSupport` of one group from its rows."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints, find_run_offsets
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.core.support import (
    LONG_GAP_FRACTION,
    TIME_RESOLUTION,
    GroupSupport,
    encode_times,
    find_long_gaps,
)

_CODE_COUNT = TIME_RESOLUTION + 1
# Irregular times are rounded to bins of this many time codes, which bounds the saved size.
_FINE_BIN_WIDTH = 32  # for last visits
_COARSE_BIN_WIDTH = 256  # for first visits and observed times
_MAX_SCHEDULE_LENGTH = 10_000
_MAX_VISIT_TIMES = 5
_MIN_ATTENDANCE_FRACTION = 0.25  # of the subjects in follow-up, at a scheduled visit
_MIN_SCHEDULED_FRACTION = 0.8  # of all visits, that a schedule must account for


class _TimeCounts(NamedTuple):
    """Mergeable counts of a block's times. Every array is indexed by time code."""

    is_occupied: Bools
    entry_counts: Ints  # subjects whose follow-up starts at each code
    exit_counts: Ints  # subjects whose follow-up ends at each code
    # These two use codes over the whole time range, even with a period.
    attendance_counts: Ints  # subjects with a visit at each code
    earliest_times: Floats | None  # the first time with each code; None if too many for a schedule

    def merge(self, other: "_TimeCounts") -> "_TimeCounts":
        earliest_times = None
        if self.earliest_times is not None and other.earliest_times is not None:
            earliest_times = np.minimum(self.earliest_times, other.earliest_times)
        return _TimeCounts(
            is_occupied=self.is_occupied | other.is_occupied,
            entry_counts=self.entry_counts + other.entry_counts,
            exit_counts=self.exit_counts + other.exit_counts,
            attendance_counts=self.attendance_counts + other.attendance_counts,
            earliest_times=earliest_times,
        )


def compute_group_support(sample: Sample, period: float | None = None) -> GroupSupport:
    """Return the support of a `sample` that holds one group, by phase if there is a `period`."""
    start = float(sample.statistics.start[0])
    end = float(sample.statistics.end[0])
    span = period or end - start
    count_block = partial(_count_times, start=start, end=end, period=period)
    counts = sample.blocks.reduce(count_block, _TimeCounts.merge)

    is_attended = counts.attendance_counts > 0
    distinct_times = None if counts.earliest_times is None else counts.earliest_times[is_attended]
    visit_times: Floats = np.empty(0)
    if distinct_times is not None and len(distinct_times) <= _MAX_VISIT_TIMES:
        visit_times = distinct_times

    time_codes = np.flatnonzero(counts.is_occupied)
    max_regular_count = min(_MAX_SCHEDULE_LENGTH, sample.statistics.row_counts[0] / 2)
    is_irregular = len(time_codes) > max_regular_count and not len(visit_times)
    if is_irregular:
        observed_codes = np.unique(np.rint(time_codes / _COARSE_BIN_WIDTH)) * _COARSE_BIN_WIDTH
    else:
        observed_codes = time_codes[find_run_offsets(time_codes // _COARSE_BIN_WIDTH)[:-1]]
    follow_up_breaks, follow_up_counts = _build_follow_up_steps(counts, is_irregular)
    # The last code closes the range or, with a period, the cycle.
    closed_codes = np.append(time_codes[time_codes < TIME_RESOLUTION], TIME_RESOLUTION)

    support = GroupSupport(
        start=start,
        end=end,
        visit_times=visit_times,
        gaps=start + span * find_long_gaps(closed_codes / TIME_RESOLUTION),
        follow_up_breaks=follow_up_breaks,
        follow_up_counts=follow_up_counts,
        observed_times=start + span * observed_codes / TIME_RESOLUTION,
        period=period,
    )
    return _add_schedule(support, distinct_times, counts.attendance_counts[is_attended])


def _build_follow_up_steps(counts: _TimeCounts, is_irregular: bool) -> tuple[Ints, Ints]:
    """Return the `follow_up_breaks` and `follow_up_counts` of a `GroupSupport`."""
    entry_codes = np.flatnonzero(counts.entry_counts > 0)
    exit_codes = np.flatnonzero(counts.exit_counts > 0)
    changes = np.append(counts.entry_counts[entry_codes], -counts.exit_counts[exit_codes])
    if is_irregular:  # round entries down and exits up
        entry_codes = entry_codes // _COARSE_BIN_WIDTH * _COARSE_BIN_WIDTH
        exit_codes = -(-exit_codes // _FINE_BIN_WIDTH) * _FINE_BIN_WIDTH
    # A subject is counted from the entry code up to and including the exit code.
    breaks, break_indices = np.unique(np.append(entry_codes - 1, exit_codes), return_inverse=True)
    net_changes = np.bincount(break_indices, changes).astype(np.intp)
    has_change = net_changes != 0
    return breaks[has_change], np.append(0, np.cumsum(net_changes[has_change]))


def _add_schedule(
    support: GroupSupport, distinct_times: Floats | None, attendance_counts: Ints
) -> GroupSupport:
    """Return `support` with the well-attended times as its schedule, if they hold most visits."""
    if distinct_times is not None and len(distinct_times) <= _MAX_SCHEDULE_LENGTH:
        min_attendance = _MIN_ATTENDANCE_FRACTION * support.count_followed(distinct_times)
        is_scheduled = (attendance_counts > 1) & (attendance_counts >= min_attendance)
        if len(support.visit_times):
            is_scheduled[:] = True
        scheduled_counts = attendance_counts[is_scheduled]
        if scheduled_counts.sum() >= _MIN_SCHEDULED_FRACTION * attendance_counts.sum():
            schedule = distinct_times[is_scheduled]
            return replace(support, schedule=schedule, attendance_counts=scheduled_counts)
    return replace(support, schedule=np.empty(0), attendance_counts=attendance_counts[:0])


def _count_times(block: Block, start: float, end: float, period: float | None) -> _TimeCounts:
    """Return the counts of one `block` of a group whose times range from `start` to `end`."""
    time_codes = encode_times(block.t, start, end, period)
    is_occupied = np.zeros(_CODE_COUNT, dtype=bool)
    is_occupied[time_codes] = True
    if period:
        entry_codes, exit_codes = _find_follow_up_arcs(block, time_codes)
        range_codes = encode_times(block.t, start, end)
    else:
        entry_codes = time_codes[block.start[:-1]]
        exit_codes = time_codes[block.start[1:] - 1]
        range_codes = time_codes
    attendance_counts = np.bincount(range_codes[block.is_new_time], minlength=_CODE_COUNT)
    earliest_times = None
    if np.count_nonzero(attendance_counts) <= _MAX_SCHEDULE_LENGTH:
        earliest_times = np.full(_CODE_COUNT, np.inf)
        np.minimum.at(earliest_times, range_codes, block.t)
    return _TimeCounts(
        is_occupied=is_occupied,
        entry_counts=np.bincount(entry_codes, minlength=_CODE_COUNT),
        exit_counts=np.bincount(exit_codes, minlength=_CODE_COUNT),
        attendance_counts=attendance_counts,
        earliest_times=earliest_times,
    )


def _find_follow_up_arcs(block: Block, phase_codes: Ints) -> tuple[Ints, Ints]:
    """Return the entry and exit codes of follow-up on a cycle, given each row's phase code.

    A subject is followed over the whole cycle, except in a gap that is long and more than twice
    as long as any other of that subject.
    """
    row_subjects = block.expand_to_rows(np.arange(len(block.group)))
    visit_keys = np.unique(row_subjects * TIME_RESOLUTION + phase_codes)
    subjects, codes = np.divmod(visit_keys, TIME_RESOLUTION)
    offsets = find_run_offsets(subjects)
    last_indices = offsets[1:] - 1
    next_codes = np.roll(codes, -1)
    next_codes[last_indices] = codes[offsets[:-1]] + TIME_RESOLUTION
    spacings = next_codes - codes

    order = np.lexsort((spacings, subjects))
    has_one_phase = np.diff(offsets) == 1
    longest = order[last_indices]
    second_longest = order[np.where(has_one_phase, last_indices, last_indices - 1)]
    min_gap = np.maximum(2 * spacings[second_longest], LONG_GAP_FRACTION * TIME_RESOLUTION)
    has_gap = (spacings[longest] > min_gap) | has_one_phase
    entry_codes = np.where(has_gap, next_codes[longest] % TIME_RESOLUTION, 0)
    exit_codes = np.where(has_gap, codes[longest], TIME_RESOLUTION)

    # An arc that contains code 0 is split into two there.
    split_count = np.count_nonzero(entry_codes > exit_codes)
    entry_codes = np.append(entry_codes, np.zeros(split_count, np.intp))
    exit_codes = np.append(exit_codes, np.full(split_count, TIME_RESOLUTION))
    return entry_codes, exit_codes
