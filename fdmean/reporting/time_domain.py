"""A curve's default times and ranges, and their conversion to and from the time column's type.

A scaled time is a time mapped linearly so that the domain is [0, 1].
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.core.support import CommonSupport
from fdmean.exceptions import DataError
from fdmean.formatting import format_list, warn
from fdmean.inference.curve import NumericCurve
from fdmean.inference.functionals import ScalarInterval, get_covered_period
from fdmean.messages import get_phrase, quote_value
from fdmean.preprocessing import TimeAxis
from fdmean.reporting.labels import format_times
from fdmean.validation import ensure_list

# The error of a scaled time after conversion to the time column's type and back.
_ROUNDING_TOLERANCE = 1e-9
_MAX_DAY_COUNT = 1500
_MAX_OUTSIDE_TIME_COUNT = 2000
_MAX_LISTED_TIMES = 3


@dataclass(frozen=True, eq=False)
class CurveDomain:
    """Parses the times and ranges requested of one curve, and converts estimated times back."""

    axis: TimeAxis
    support: CommonSupport
    curve: NumericCurve
    has_whole_days: bool = False  # whether the timestamps represent dates, as those from R may
    is_full_domain: bool = False  # whether the default times extend to the ends set by domain=

    @property
    def is_single_visit(self) -> bool:
        """Whether the curve is one value, as in an analysis of covariance."""
        return self.axis.start == self.axis.end

    @cached_property
    def default_range(self) -> tuple[float, float]:
        """The scaled range of the rows, or one full cycle if the rows span less than a cycle."""
        start = self.support.start
        end = self.support.end
        period = self.support.period
        if period is None or end - start >= period:
            return start, end
        cycle_start = self._floor_to_cycle(start)
        if end > cycle_start + period + _ROUNDING_TOLERANCE:  # The rows cross a cycle boundary.
            cycle_start = start
        return cycle_start, cycle_start + period

    @cached_property
    def grid(self) -> Floats:
        """A fine grid of scaled times over `default_range`, or over the first of many cycles."""
        grid = self.curve.build_grid(*self.default_range)
        if self.support.period and grid[-1] < self.default_range[1]:
            return grid - grid[0] + self._floor_to_cycle(grid[0])
        return grid

    @cached_property
    def display_grid(self) -> Floats:
        """`grid`, extended to the ends set by ``domain=`` if `is_full_domain` is true."""
        if not self.is_full_domain:
            return self.grid
        start, end = self.default_range
        full_grid = self.curve.build_grid(*self.axis.extend_to_domain(start, end))
        earlier_times = full_grid[full_grid < start - _ROUNDING_TOLERANCE]
        later_times = full_grid[full_grid > end + _ROUNDING_TOLERANCE]
        return np.concatenate([earlier_times, self.grid, later_times])

    @property
    def is_extended(self) -> bool:
        """Whether the default times extend beyond `default_range`."""
        return len(self.display_grid) > len(self.grid)

    def restrict_to_rows(self) -> CurveDomain:
        """Return a domain whose default times stay within `default_range`."""
        return replace(self, is_full_domain=False) if self.is_full_domain else self

    def get_fine_times(self) -> pd.Index:
        """Return closely spaced times over `display_grid`, even if the study has few visits."""
        scaled_times = self._build_day_grid() if self.has_whole_days else self.display_grid
        # A discrete time type, such as months, maps several scaled times to one value.
        return self.axis.from_scaled(scaled_times).unique()

    def parse_times(self, t: Any = None) -> tuple[pd.Index, Floats]:
        """Return `t` in the time column's type and scaled. None selects the default times."""
        if t is None:
            times, scaled_times = self._default_times
            return times.copy(), scaled_times
        if isinstance(t, pd.DataFrame):
            t = self.get_time_column(t)
        times = self.axis.build_index(t)
        return times, self.axis.to_scaled(times)

    def get_time_column(self, table: pd.DataFrame) -> pd.Series:
        """Return the time column of `table`. Raise `DataError` if it has none."""
        if self.axis.name not in table:
            raise DataError(
                f"The table of times has no column {self.axis.name!r}. Add that column, or pass "
                "the times alone.",
                code="missing-column",
            )
        return table[self.axis.name]

    def parse_endpoints(
        self, a: Any, b: Any, default_range: tuple[float, float]
    ) -> tuple[pd.Index, pd.Index, float, float]:
        """Return the times `a` and `b` as indexes of length one, and then as scaled times.

        None selects that end of the scaled `default_range`. On a periodic curve, an end that
        precedes the start is moved forward by whole periods.
        """
        start_time, start = self._parse_endpoint(a, default_range[0])
        end_time, end = self._parse_endpoint(b, default_range[1])
        requested_mask = [a is not None, b is not None]
        self.warn_if_extrapolated(np.array([start, end])[requested_mask])
        period = self.curve.period
        if period and end < start:
            cycle_count = np.ceil((start - end) / period + _ROUNDING_TOLERANCE)
            end = float(end + period * cycle_count)
        return start_time, end_time, start, end

    def parse_search_range(self, between: Any) -> tuple[float, float]:
        """Return the pair of times `between` as a scaled range.

        None selects `default_range` or, on a partly observed cycle, the observed arc.
        """
        if between is None:
            endpoints = [None, None]
            default_range = self.support.find_observed_arc() or self.default_range
        else:
            endpoints = ensure_list(between)
            default_range = self.default_range
        if len(endpoints) == 2:
            _, _, start, end = self.parse_endpoints(endpoints[0], endpoints[1], default_range)
            if start < end:
                return start, end
        raise DataError(
            f"between must be two times, the earlier first, but it is {quote_value(between)}.",
            code="invalid-time-range",
        )

    def build_time_table(
        self, intervals: list[ScalarInterval], search_start: float | None
    ) -> pd.DataFrame:
        """Convert `intervals` of scaled times to a table of ``estimate, lower, upper``.

        `search_start` is the scaled start of the range that was searched, or None for the default
        range. Timestamps and durations are rounded to seconds if the domain exceeds two weeks.
        """
        axis = self.axis
        period = self.curve.period
        scaled_times = np.reshape(intervals, (-1, 3))
        if period:
            scaled_times = self._wrap_into_cycle(scaled_times, period, search_start)
        if axis.time_type.kind in ("timestamp", "duration") and axis.scale_duration("week") < 0.5:
            second = axis.scale_duration("second")
            scaled_times = np.rint(scaled_times / second) * second
            if not period:
                scaled_times = np.clip(scaled_times, 0, 1)
        columns = map(axis.from_scaled, scaled_times.T)
        return pd.DataFrame(dict(zip(ScalarInterval._fields, columns, strict=True)))

    def select_outside_range(self, scaled_times: Floats) -> Floats:
        """Return up to about 2,000 distinct `scaled_times` that `display_grid` does not cover."""
        start, end = self.default_range
        if self.is_full_domain:
            start, end = self.axis.extend_to_domain(start, end)
        if get_covered_period(self.curve, start, end):
            return scaled_times[:0]
        is_earlier = scaled_times < start - _ROUNDING_TOLERANCE
        is_later = scaled_times > end + _ROUNDING_TOLERANCE
        outside_times = np.unique(scaled_times[is_earlier | is_later])
        stride = len(outside_times) // _MAX_OUTSIDE_TIME_COUNT + 1
        return outside_times[::stride]

    def warn_if_extrapolated(self, scaled_times: Floats) -> None:
        """Issue a `FitWarning` if any of `scaled_times` has no rows of the group nearby."""
        extrapolated_times = scaled_times[self.support.is_extrapolated(scaled_times)]
        if not len(extrapolated_times):
            return
        examples = format_times(self.axis, extrapolated_times[:_MAX_LISTED_TIMES])
        time_list = format_list(examples, total_count=len(extrapolated_times), as_prose=True)
        warn(
            f"The curve is extrapolated at {self.axis.name} = {time_list}: the group has no rows "
            f"nearby. {get_phrase('band')} marks such times and shows how uncertain they are.",
            code="extrapolation",
        )

    @cached_property
    def _default_times(self) -> tuple[pd.Index, Floats]:
        """The visits and any ends set by ``domain=`` or, without visits, the fine times."""
        visit_times = self.support.visit_times
        if not len(visit_times):
            return self.parse_times(self.get_fine_times())
        domain_ends = np.setdiff1d(self.display_grid[[0, -1]], self.grid[[0, -1]])
        scaled_times = np.union1d(visit_times, domain_ends)
        return self.parse_times(self.axis.from_scaled(scaled_times).unique())

    def _parse_endpoint(self, t: Any, scaled_default: float) -> tuple[pd.Index, float]:
        """Return the single time `t`, or else the default, in the column's type and scaled."""
        if t is None:
            return self.axis.from_scaled(scaled_default), float(scaled_default)
        times, scaled_times = self.parse_times(t)
        if len(scaled_times) != 1:
            raise DataError(
                f"Each end of a range must be one time, but one is {quote_value(t)}.",
                code="invalid-time-range",
            )
        return times, scaled_times.item()

    def _wrap_into_cycle(
        self, intervals: Floats, period: float, search_start: float | None
    ) -> Floats:
        """Map scaled `intervals`, of shape (interval_count, 3), into one cycle.

        A lower limit may then exceed its upper limit. An interval as long as `period` gets the
        ends of the cycle as its limits.
        """
        cycle_start = self._get_reporting_cycle_start(search_start)
        full_cycle_mask = np.ptp(intervals, axis=1) > 0.999 * period
        # Round to the time type first, so that the end of a year of months maps to its start.
        rounded = self.axis.to_scaled(self.axis.from_scaled(intervals.ravel())).reshape(-1, 3)
        tolerance = _ROUNDING_TOLERANCE * period
        wrapped = cycle_start + (rounded - cycle_start + tolerance) % period - tolerance
        wrapped[full_cycle_mask, 1:] = cycle_start, cycle_start + period
        return wrapped

    def _build_day_grid(self) -> Floats:
        """Return every day in `display_grid`, scaled; in a long range, a subset and the visits."""
        start, end = self.display_grid[[0, -1]]
        observed_times = [
            group_support.observed_times
            for group_support in self.support.groups
            if group_support.observed_times is not None
        ]
        candidates = np.concatenate([np.linspace(start, end, _MAX_DAY_COUNT), *observed_times])
        day = self.axis.scale_duration("day")
        day_numbers = np.unique(np.rint((candidates - self._scaled_origin) / day))
        days = self._scaled_origin + day * day_numbers
        return days[(days >= start - _ROUNDING_TOLERANCE) & (days <= end + _ROUNDING_TOLERANCE)]

    def _get_reporting_cycle_start(self, search_start: float | None) -> float:
        """Return the scaled start of the cycle in which estimated times are reported.

        That is the cycle that contains `search_start` or, for None, the first plotted cycle.
        """
        if not self.support.period:
            return self.support.start
        grid_start = float(self.grid[0])
        if search_start is None:
            return grid_start
        cycle_start = self._floor_to_cycle(search_start)
        if search_start >= grid_start - _ROUNDING_TOLERANCE:
            return max(cycle_start, grid_start)
        return cycle_start

    def _floor_to_cycle(self, scaled_time: float) -> float:
        """Return the start of the cycle that contains `scaled_time`, counting from time zero."""
        period = self.support.period or np.nan
        origin = self._scaled_origin
        return origin + period * np.floor((scaled_time - origin) / period + _ROUNDING_TOLERANCE)

    @property
    def _scaled_origin(self) -> float:
        """The scaled time of the time column's zero."""
        return -self.axis.start / self.axis.width
