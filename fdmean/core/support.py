"""The times at which groups have data, summarized without their rows.

`group_support.py` and `source_support.py` compute these classes from a sample.
"""

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints

TIME_RESOLUTION = 2**15  # a time code is a multiple of this fraction of a group's range or period
GRID_SIZE = 1000  # of the grid on which a cycle or the domain is searched for gaps

# The following three are fractions of the time range.
LONG_GAP_FRACTION = 0.15
_EXTRAPOLATION_MARGIN = 0.03  # a time this close to a row is never extrapolated
_INFLUENCE_RADIUS = 0.03  # one or two knot intervals, within which a row affects the curve's shape

_GAP_SPACING_RATIO = 4.5  # a long gap is also this many times the typical spacing
_TICK_COUNT = 7
_MIN_TICK_SPACING = 0.05  # as a fraction of the axis
_TIME_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class GroupSupport:
    """The time range, gaps, follow-up and schedule of one group."""

    start: float
    end: float
    visit_times: Floats  # the distinct times if there are five or fewer, otherwise empty
    gaps: Floats  # (gaps, 2) the interiors of long intervals without a row
    follow_up_breaks: Ints  # ascending time codes after which the number in follow-up changes
    follow_up_counts: Ints  # (breaks + 1,) that number up to each break, and after the last
    observed_times: Floats | None = None  # coarsely rounded; None in the oldest saved fits
    period: float | None = None  # if given, time codes cover one cycle and times are taken by phase
    schedule: Floats | None = None  # the times that subjects share; None in older saved fits
    attendance_counts: Ints | None = None  # the number of subjects at each time in `schedule`

    @property
    def span(self) -> float:
        """The period, or else the length of the time range."""
        return self.period or self.end - self.start

    def count_followed(self, t: Floats) -> Ints:
        """Count the subjects whose first and last visits enclose each time in `t`."""
        time_codes = encode_times(t, self.start, self.end, self.period)
        return self.follow_up_counts[np.searchsorted(self.follow_up_breaks, time_codes)]

    def count_attending(self, t: Floats) -> Ints:
        """Count the subjects observed at each scheduled time, or in follow-up at any other time."""
        if self.schedule is None or self.attendance_counts is None or not len(self.schedule):
            return self.count_followed(t)
        midpoints = (self.schedule[1:] + self.schedule[:-1]) / 2
        nearest = np.searchsorted(midpoints, t)
        tolerance = (self.end - self.start) / TIME_RESOLUTION
        is_scheduled = np.abs(self.schedule[nearest] - t) <= tolerance
        return np.where(is_scheduled, self.attendance_counts[nearest], self.count_followed(t))

    def is_extrapolated(self, t: Floats) -> Bools:
        """Return whether each time is outside the range by a margin, or inside one of `gaps`."""
        t = self.wrap_to_first_cycle(t)
        margin = _EXTRAPOLATION_MARGIN * self.span
        is_extrapolated = (t < self.start - margin) | (t > self.start + self.span + margin)
        for gap_start, gap_end in self.gaps:
            is_extrapolated |= (t > gap_start) & (t < gap_end)
        return is_extrapolated

    def is_unobserved(self, t: Floats) -> Bools:
        """Return whether no row is close enough to each time to affect the curve's shape there."""
        observed_times = self.visit_times if self.observed_times is None else self.observed_times
        if not len(observed_times):
            return self.is_extrapolated(t)
        t = self.wrap_to_first_cycle(t)
        next_cycle_start = self.start + (self.period or np.inf)
        padded_times = np.r_[-np.inf, observed_times, next_cycle_start, np.inf]
        next_indices = np.searchsorted(padded_times, t)
        distances = np.minimum(t - padded_times[next_indices - 1], padded_times[next_indices] - t)
        return distances > _INFLUENCE_RADIUS * self.span

    def wrap_to_first_cycle(self, t: Floats) -> Floats:
        """Return the times with the same phases in the first cycle, or `t` without a period."""
        return self.start + (t - self.start) % self.period if self.period else t


@dataclass(frozen=True, eq=False)
class CommonSupport:
    """The support of one fitted group, or the intersection of the supports of compared groups.

    With a period, groups that are observed in different cycles still share their phases, so the
    range is the union of theirs.
    """

    groups: tuple[GroupSupport, ...]

    @property
    def start(self) -> float:
        starts = [group.start for group in self.groups]
        return min(starts) if self.period else max(starts)

    @property
    def end(self) -> float:
        ends = [group.end for group in self.groups]
        return max(ends) if self.period else min(ends)

    @property
    def period(self) -> float | None:
        return self.groups[0].period

    @property
    def has_overlap(self) -> bool:
        """Whether the groups share an interval of time or, with a period, a phase."""
        if self.period:
            return not self.is_extrapolated(np.linspace(0, self.period, 201)).all()
        return self.start < self.end or all(group.span == 0 for group in self.groups)

    @property
    def visit_times(self) -> Floats:
        """The `visit_times` of all groups that are within the range."""
        times = np.unique(np.concatenate([group.visit_times for group in self.groups]))
        return times[(times >= self.start) & (times <= self.end)]

    @property
    def schedule(self) -> Floats:
        """`visit_times` if there are any, or else the scheduled times within the range.

        It is empty if there are no `visit_times` and a group has no schedule.
        """
        schedules = [
            group.schedule
            for group in self.groups
            if group.schedule is not None and len(group.schedule)
        ]
        if len(self.visit_times) or len(schedules) < len(self.groups):
            return self.visit_times
        times = np.sort(np.concatenate(schedules))
        min_spacing = (self.end - self.start) / TIME_RESOLUTION / 2
        times = times[np.diff(times, prepend=-np.inf) > min_spacing]
        is_inside = (times >= self.start - _TIME_TOLERANCE) & (times <= self.end + _TIME_TOLERANCE)
        return times[is_inside]

    def count_followed(self, t: Floats) -> Ints:
        """Return the smallest number of subjects in follow-up in any group, at each time."""
        return np.minimum.reduce([group.count_followed(t) for group in self.groups])

    def is_extrapolated(self, t: Floats) -> Bools:
        """Return whether each time is extrapolated in any group."""
        return np.any([group.is_extrapolated(t) for group in self.groups], axis=0)

    def is_unobserved(self, t: Floats) -> Bools:
        """Return whether each time is unobserved in every group."""
        return np.all([group.is_unobserved(t) for group in self.groups], axis=0)

    def find_observed_arc(self) -> tuple[float, float] | None:
        """Return the first and last observed times of one cycle, omitting its longest gap.

        Return None without a period, or if all or none of the cycle is extrapolated.
        """
        if not self.period:
            return None
        grid = self.start + self.period * np.arange(GRID_SIZE) / GRID_SIZE
        supported_times = grid[~self.is_extrapolated(grid)]
        if not 0 < len(supported_times) < GRID_SIZE:
            return None
        spacings = np.diff(supported_times, prepend=supported_times[-1] - self.period)
        arc_start = supported_times[spacings.argmax()]
        arc_length = self.period - spacings.max()

        # The arc includes the extrapolation margin, so trim it to the rows of every group.
        group_offsets = []
        for group in self.groups:
            if group.observed_times is None:
                continue
            offsets = (group.observed_times - arc_start) % self.period
            offsets = offsets[offsets <= arc_length]
            if len(offsets):
                group_offsets.append(offsets)
        first_offset = max(map(min, group_offsets), default=0)
        last_offset = min(map(max, group_offsets), default=arc_length)
        if first_offset >= last_offset:
            first_offset = 0
            last_offset = arc_length
        if arc_start + first_offset > self.start + self.period * (1 - 1 / GRID_SIZE):
            arc_start -= self.period
        return arc_start + first_offset, arc_start + last_offset

    def choose_tick_times(self, start: float, end: float) -> Floats:
        """Return a few evenly spaced times from `start` to `end`, moved to the nearest visits."""
        group = self.groups[0]
        even_times = np.linspace(start, end, _TICK_COUNT)
        candidates = group.visit_times
        if group.observed_times is not None and not len(candidates):
            candidates = group.observed_times
        if not len(candidates):
            return even_times
        shifts = candidates - group.wrap_to_first_cycle(even_times)[:, None]
        distances_from_middle = np.abs(even_times[:, None] + shifts - (start + end) / 2)
        shifts[distances_from_middle > 0.50002 * (end - start)] = np.inf  # outside the range
        ticks = even_times + shifts[np.arange(_TICK_COUNT), np.abs(shifts).argmin(axis=1)]
        ticks = np.clip(np.where(np.isfinite(ticks), ticks, even_times), start, end)
        return ticks[np.diff(ticks, prepend=-np.inf) > _MIN_TICK_SPACING * (end - start)]


@dataclass(frozen=True, eq=False)
class SourceSupport:
    """The intervals in which the sources have rows without a long gap, and the targets do not."""

    intervals: Floats  # (intervals, 2) start and end times; with a period, phases
    period: float | None

    def contains(self, t: Floats) -> Bools:
        """Return whether each time is in one of the intervals."""
        starts, ends = self.intervals.T
        offsets = t[:, None] - starts
        if self.period:
            offsets = offsets % self.period
        return np.any((offsets >= 0) & (offsets <= ends - starts), axis=1)


def encode_times(t: Floats, start: float, end: float, period: float | None = None) -> Ints:
    """Return time codes: 0 at `start`, and TIME_RESOLUTION at `end` or modulo one `period`."""
    span = period or end - start or 1.0
    time_codes = np.rint((t - start) * (TIME_RESOLUTION / span)).astype(np.intp)
    return time_codes % TIME_RESOLUTION if period else time_codes


def find_long_gaps(times: Floats) -> Floats:
    """Return the interiors of long gaps between ascending `times` in [0, 1], of shape (gaps, 2)."""
    spacings = np.diff(times)
    if len(spacings) < 2:
        return np.empty((0, 2))
    interiors = []
    for index in np.flatnonzero(spacings > LONG_GAP_FRACTION):
        # The typical spacing is about the median over time, not over visits. Otherwise jitter in a
        # schedule, or frequent early visits, would make every ordinary interval a long gap.
        other_spacings = np.sort(np.delete(spacings, index))
        median_index = np.searchsorted(np.cumsum(other_spacings), 0.55 * other_spacings.sum())
        typical_spacing = other_spacings[median_index]
        if spacings[index] > _GAP_SPACING_RATIO * typical_spacing:
            margin = max(_EXTRAPOLATION_MARGIN, typical_spacing)
            interiors.append((times[index] + margin, times[index + 1] - margin))
    return np.reshape(interiors, (-1, 2))
