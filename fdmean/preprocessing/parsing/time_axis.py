"""Convert between the user's times and scaled times, which run from 0 to 1 over the domain."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Floats
from fdmean.exceptions import DataError
from fdmean.formatting import format_count, format_list
from fdmean.messages import format_option, get_phrase, quote_value
from fdmean.preprocessing.parsing.durations import (
    MICROSECONDS_PER_UNIT,
    is_plain_number,
    parse_unit_name,
    to_microseconds,
)
from fdmean.preprocessing.parsing.time_arguments import to_flat_index
from fdmean.preprocessing.parsing.time_type import TimeType
from fdmean.preprocessing.parsing.visit_labels import LABEL_FORMAT_UNITS

# A fraction of the domain, within which an end that was stored in single precision is inside it.
TIME_TOLERANCE = 2e-7
MAX_CYCLE_COUNT = 10_000
# The pandas period frequencies whose length varies, by their first letter.
CALENDAR_FREQUENCY_UNITS = {"Y": "year", "Q": "quarter", "M": "month"}


@dataclass(frozen=True)
class TimeAxis:
    """The domain of a curve. The numeric times `start` and `end` are scaled to 0 and 1.

    With a `period`, the curve is defined at every time, and scaled times may be outside [0, 1].
    """

    time_type: TimeType
    start: float
    end: float
    name: str | int = "t"  # The name of the time column.
    period: float | None = None  # As a fraction of the domain.
    explicit_ends: tuple[bool, bool] = (False, False)  # Whether domain= set `start`, and `end`.

    @property
    def width(self) -> float:
        """The length of the domain in numeric time, or 1 if the domain is a single time."""
        return self.end - self.start or 1.0

    def extend_to_domain(self, start: float, end: float) -> tuple[float, float]:
        """Extend a range in [0, 1] to each end of the axis that ``domain=`` set."""
        has_explicit_start, has_explicit_end = self.explicit_ends
        return 0.0 if has_explicit_start else start, 1.0 if has_explicit_end else end

    def scale_numeric_times(self, numeric_times: Floats) -> Floats:
        """Return the scaled times, clipped to [0, 1]."""
        scaled_times = numeric_times - self.start
        scaled_times /= self.width
        return scaled_times.clip(0, 1, out=scaled_times)

    def to_scaled(self, t: Any) -> Floats:
        """Return a flat array of scaled times for one or more times, typed or as text."""
        times = to_flat_index(t, self.name)
        numeric_times = self.time_type.to_numeric(times)
        if missing_count := np.count_nonzero(np.isnan(numeric_times)):
            raise DataError(
                f"The times given for {self.name!r} include "
                f"{format_count(int(missing_count), 'missing time')}. Remove missing times before "
                "evaluating the curve.",
                code="missing-time",
            )
        is_outside = is_outside_range(numeric_times, self.start, self.end)
        if self.period is not None and np.isfinite(numeric_times).all():
            unclipped_times = (numeric_times - self.start) / self.width
            return np.where(is_outside, unclipped_times, self.scale_numeric_times(numeric_times))
        if is_outside.any():
            start, end = self.from_scaled([0, 1])
            raise DataError(
                f"Time {times[is_outside][0]} is outside the curve's range, {start} to {end}. "
                f"To extend the range, fit again with {get_phrase('domain')}.",
                code="time-out-of-range",
            )
        return self.scale_numeric_times(numeric_times)

    def from_scaled(self, scaled_times: Any) -> pd.Index:
        """Return `scaled_times` in the time column's type. NaN becomes a missing time."""
        scaled_times = np.atleast_1d(np.asarray(scaled_times, dtype=float))
        numeric_times = self.start + scaled_times * self.width
        numeric_times = np.where(scaled_times == 1, self.end, numeric_times)  # Without rounding.
        return self.time_type.from_numeric(numeric_times).rename(self.name)

    def build_index(self, t: Any) -> pd.Index:
        """Return the index of a result at times `t`. Text is converted to the column's type."""
        times = to_flat_index(t, self.name)
        has_text = times.dtype.kind in "OU" and any(isinstance(time, str) for time in times)
        if not has_text:
            return times
        numeric_times = self.time_type.to_numeric(times)
        time_type = self.time_type.with_resolution_for(numeric_times)
        return time_type.from_numeric(numeric_times).rename(self.name)

    def measure_span(self, per: Any = None) -> tuple[float, str | None]:
        """Return the length of the domain in the unit `per`, and the name of that unit.

        By default, numbers keep their own unit, whose name is None, and other times use days.
        """
        if per is None and self.time_type.kind == "number":
            return self.width, None
        per = "day" if per is None else per
        return 1 / self.scale_duration(per), parse_unit_name(per) or str(per)

    def scale_duration(self, duration: Any) -> float:
        """Return `duration` as a fraction of the domain."""
        numeric_length = self._to_numeric_length(duration)
        if not 0 < numeric_length < np.inf:
            raise DataError(
                f"A length of time must be positive and finite, not {quote_value(duration)}.",
                code="invalid-duration",
            )
        return numeric_length / self.width

    def with_period(self, period: Any) -> "TimeAxis":
        """Return this axis for a curve that repeats every `period`."""
        scaled_period = self.scale_duration(period)
        if scaled_period * MAX_CYCLE_COUNT < 1:
            start, end = self.from_scaled([0, 1])
            raise DataError(
                f"A period of {quote_value(period)} repeats {1 / scaled_period:,.0f} times from "
                f"{start} to {end}, and the limit is {MAX_CYCLE_COUNT:,} cycles. Most likely the "
                f"period is not in the unit of column {self.name!r}: in epoch milliseconds, a day "
                "is 86400000. Give it in that unit, or fit a shorter range of time with "
                f"{format_option('domain')}.",
                code="too-many-cycles",
            )
        return replace(self, period=scaled_period)

    def _to_numeric_length(self, duration: Any) -> float:
        """Return `duration` in the unit of the numeric times."""
        kind = self.time_type.kind
        if is_plain_number(duration):
            if kind not in ("number", "period"):
                raise DataError(
                    f"Column {self.name!r} holds {kind}s, so {duration} needs a unit. Give "
                    f"{get_phrase('duration')} or one of "
                    f"{format_list(list(MICROSECONDS_PER_UNIT))}.",
                    code="duration-without-unit",
                )
            return float(duration)
        if label_unit := LABEL_FORMAT_UNITS.get(self.time_type.time_format or ""):
            return to_microseconds(duration) / MICROSECONDS_PER_UNIT[label_unit]
        if kind == "number":
            raise DataError(
                f"Column {self.name!r} holds plain numbers, so the length of "
                f"{quote_value(duration)} is unknown. Give a number in the column's own unit, or "
                "convert it to dates.",
                code="unknown-time-unit",
            )
        return to_microseconds(duration) / self._compute_microseconds_per_step()

    def _compute_microseconds_per_step(self) -> float:
        """Return the mean length of a difference of 1 in numeric time."""
        if self.time_type.kind != "period":
            return 1.0
        frequency_letter = self.time_type.unit.lstrip("123456789")[0]
        if unit_name := CALENDAR_FREQUENCY_UNITS.get(frequency_letter):
            return MICROSECONDS_PER_UNIT[unit_name]
        step_count = 5  # For business days, five steps include exactly one weekend.
        periods: Any = self.time_type.from_numeric(np.array([self.start, self.start + step_count]))
        nanoseconds = (periods[1].start_time - periods[0].start_time).value
        return nanoseconds / (step_count * 1e3)


def is_outside_range(numeric_times: Floats, start: float, end: float) -> Bools:
    """Return the mask of the times that are outside [start, end] by more than `TIME_TOLERANCE`."""
    tolerance = TIME_TOLERANCE * (end - start) if np.isfinite(end - start) else 0.0
    return (numeric_times < start - tolerance) | (numeric_times > end + tolerance)
