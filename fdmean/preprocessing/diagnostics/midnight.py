"""Detect clock times that cross midnight, which a linear time axis would put in the wrong order."""

import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.exceptions import DataError, FitWarning
from fdmean.messages import get_phrase
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.parsing.durations import MICROSECONDS_PER_DAY
from fdmean.preprocessing.parsing.time_type import TimeType
from fdmean.preprocessing.parsing.visit_labels import LABEL_FORMAT_UNITS
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.row_validation import ReadPlan, RowValidator

MINUTES_PER_DAY = 24 * 60
MICROSECONDS_PER_MINUTE = 60e6
MIN_GAP_MINUTES = 4 * 60  # A shorter interval without rows is a step of the schedule.
MIN_REGULAR_TIMES = 8  # Fewer regular times also occur in schedules of days or weeks.
MIN_BACKWARD_STEP_RATIO = 5  # allows for a few misordered rows
# The plural, "hours", denotes elapsed time.
CLOCK_NAME = re.compile(r"hour(?!s)|clock|of.?day|^(?:h|hr|tod)$", re.I)
OTHER_UNIT_NAME = re.compile(
    r"(?<!of)(?<!of.)day|week|wk|month|year|age|visit|wave|min|sec|dose", re.I
)


class MidnightCrossing(NamedTuple):
    """Times within one day that have a gap in the middle of it, and continue across its ends."""

    end_minute: int  # the last minute with a row before the gap
    start_minute: int  # the first one after it
    origin: float  # the numeric time of midnight
    day_length: float  # in numeric time
    time_count: int  # distinct minutes with a row
    is_regular: bool  # whether the steps, including that across midnight, are equal or at most 1 h

    def unwrap_times(self, times: Floats) -> Floats:
        """Add a day to the `times` after midnight."""
        minute_sum = self.end_minute + self.start_minute
        gap_center = self.origin + self.day_length * minute_sum / 2 / MINUTES_PER_DAY
        return np.where(times < gap_center, times + self.day_length, times)

    def shift_times(self, block: Block) -> tuple[Floats, Ints]:
        """Return the unwrapped times, and the order that sorts each subject's rows by them."""
        times = self.unwrap_times(block.t)
        subject_indices = block.expand_to_rows(np.arange(len(block.group)))
        return times, np.lexsort((times, subject_indices))

    def shift_block(self, block: Block) -> Block:
        """Return `block` with unwrapped times, and each subject's rows sorted by them."""
        times, order = self.shift_times(block)
        exposure = None if block.exposure is None else block.exposure[order]
        return replace(block, t=times[order], y=block.y[order], x=block.x[order], exposure=exposure)


def check_midnight(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse clock times that cross midnight, unless the curve is periodic.

    Plain numbers may be elapsed time: days 0, 2, 4, 20 and 22 have the same schedule as a night.
    """
    if not context.target_count or context.is_periodic:
        return
    name = context.columns.t
    crossing = detect_midnight_crossing(context.sample, context.plan.time_type, name)
    if crossing is None:
        return
    has_clock_name = bool(CLOCK_NAME.search(str(name)))
    has_clock_schedule = crossing.is_regular and (
        has_clock_name or crossing.time_count >= MIN_REGULAR_TIMES
    )
    if context.plan.time_type.kind != "number" or has_clock_schedule:
        yield _build_error(crossing, name)
        return
    count_steps = partial(_count_backward_steps, plan=context.plan, crossing=crossing)
    elapsed_backward_count, clock_backward_count = context.table.reduce(count_steps, np.add)
    if elapsed_backward_count > MIN_BACKWARD_STEP_RATIO * clock_backward_count:
        yield _build_error(crossing, name)
        return
    is_in_elapsed_order = clock_backward_count > MIN_BACKWARD_STEP_RATIO * elapsed_backward_count
    starts_at_zero = context.sample.statistics.start.min() == 0
    if has_clock_name or not (is_in_elapsed_order and starts_at_zero):
        yield FitWarning(
            f"Column {name!r} is read as elapsed time, such as days. If it holds clock hours from "
            f"{crossing.start_minute / 60:g} across midnight to {crossing.end_minute / 60:g}, pass "
            f"{get_phrase('cycle', period='24')}, or add 24 to the times after midnight."
        )


def detect_midnight_crossing(
    sample: Sample, time_type: TimeType, name: ColumnName
) -> MidnightCrossing | None:
    """Return the crossing that the times of `sample` suggest, if any. `name` is their column."""
    is_number = time_type.kind == "number"
    label_unit = LABEL_FORMAT_UNITS.get(time_type.time_format or "")
    has_other_unit = label_unit or OTHER_UNIT_NAME.search(str(name))
    if time_type.kind in ("date", "period") or (is_number and has_other_unit):
        return None

    start = float(sample.statistics.start.min())
    end = float(sample.statistics.end.max())
    day_length = 24.0 if is_number else MICROSECONDS_PER_DAY
    # Parsing clock times as timestamps gives them all one date.
    origin = _floor_to_midnight(start, time_type) if time_type.kind == "timestamp" else 0.0
    spans_noon = origin <= start < origin + day_length / 2 <= end < origin + day_length
    if not spans_noon or end - start < day_length / 4:
        return None

    mark_minutes = partial(_mark_observed_minutes, origin=origin, day_length=day_length)
    minutes = np.flatnonzero(sample.blocks.reduce(mark_minutes, np.logical_or))
    intervals = np.diff(minutes)
    gap_index = int(intervals.argmax())
    gap = intervals[gap_index]
    steps = np.delete(intervals, gap_index)
    max_step = steps.max(initial=0)
    midnight_step = minutes[0] + MINUTES_PER_DAY - minutes[-1]
    has_equal_steps = bool((steps == midnight_step).all())
    has_several_late_times = len(intervals) - gap_index > 1

    if is_number or (time_type.kind == "duration" and time_type.time_format is None):
        # These may be elapsed times with one late visit, so require a schedule that continues.
        is_continuous = midnight_step <= 1.5 * max_step
        has_evening = has_several_late_times or (minutes[0] > 0 and has_equal_steps)
    else:
        is_continuous = midnight_step <= max(2 * max_step, MIN_GAP_MINUTES)
        has_evening = has_several_late_times or gap >= MINUTES_PER_DAY / 2
    longest_step = max(midnight_step, max_step)
    if not (is_continuous and has_evening and gap >= max(2 * longest_step, MIN_GAP_MINUTES)):
        return None
    return MidnightCrossing(
        end_minute=int(minutes[gap_index]),
        start_minute=int(minutes[gap_index + 1]),
        origin=origin,
        day_length=day_length,
        time_count=len(minutes),
        is_regular=has_equal_steps or bool(longest_step <= 60),
    )


def _floor_to_midnight(numeric_time: float, time_type: TimeType) -> float:
    """Return the numeric time of the local midnight before the timestamp `numeric_time`."""
    timestamp = time_type.from_numeric(np.array([numeric_time]))[0]
    whole_minutes = (timestamp.hour * 60 + timestamp.minute) * MICROSECONDS_PER_MINUTE
    return numeric_time - whole_minutes - numeric_time % MICROSECONDS_PER_MINUTE


def _mark_observed_minutes(block: Block, origin: float, day_length: float) -> Bools:
    """Mark the minutes of the day in which `block` has a row."""
    minutes = ((block.t - origin) / day_length * MINUTES_PER_DAY + 1e-6).astype(np.intp)
    return np.bincount(minutes.clip(max=MINUTES_PER_DAY - 1), minlength=MINUTES_PER_DAY) > 0


def _count_backward_steps(
    partition: TablePartition, plan: ReadPlan, crossing: MidnightCrossing
) -> Ints:
    """Count the decreases in time between a subject's consecutive rows: as given, and unwrapped."""
    validator = RowValidator(partition, plan)
    subject_keys = np.stack([partition.subjects.codes, validator.group])[:, validator.is_usable]
    order = np.lexsort(subject_keys)
    times = validator.t.values[validator.is_usable][order]
    is_same_subject = (np.diff(subject_keys[:, order]) == 0).all(axis=0)
    steps = np.diff([times, crossing.unwrap_times(times)])
    return np.count_nonzero((steps < 0) & is_same_subject, axis=1)


def _build_error(crossing: MidnightCrossing, name: ColumnName) -> DataError:
    period = "'day'" if crossing.day_length == MICROSECONDS_PER_DAY else "24"
    return DataError(
        f"Column {name!r} seems to hold clock times from {_format_minute(crossing.start_minute)} "
        f"to {_format_minute(crossing.end_minute)}, which would be cut at midnight and put in the "
        f"wrong order. Pass {get_phrase('cycle', period=period)} for a daily cycle, or add 24 "
        "hours to the times after midnight."
    )


def _format_minute(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"
