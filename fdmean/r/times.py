"""Conversion between R's time classes and pandas."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.exceptions import DataError
from fdmean.preprocessing.parsing.durations import MICROSECONDS_PER_DAY, MICROSECONDS_PER_UNIT

_UNIT_BY_DIFFTIME_UNIT = {
    "secs": "second",
    "mins": "minute",
    "hours": "hour",
    "days": "day",
    "weeks": "week",
}
_MAX_MICROSECONDS = 2.0**62
_NAT_INTEGER = np.iinfo(np.int64).min  # NumPy's representation of NaT.


class RTimeClass(NamedTuple):
    """The class of an R vector of times."""

    kind: str  # "Date", "POSIXct" or "difftime".
    detail: str = ""  # The zone of a POSIXct, or the unit of a difftime.

    @property
    def microseconds_per_unit(self) -> float:
        """The duration that the number 1 represents in R's storage of this class."""
        if self.kind == "difftime":
            return MICROSECONDS_PER_UNIT[_UNIT_BY_DIFFTIME_UNIT[self.detail]]
        return MICROSECONDS_PER_DAY if self.kind == "Date" else MICROSECONDS_PER_UNIT["second"]


def from_numbers(values: Floats, time_class: RTimeClass, zone: str = "") -> pd.Index:
    """Return the times that R stores as `values` in `time_class`. A POSIXct is put in `zone`.

    Dates become timestamps, so that a curve is smooth within a day.
    """
    microseconds = np.rint(values * time_class.microseconds_per_unit)
    if (np.abs(microseconds) > _MAX_MICROSECONDS).any():
        raise DataError(
            f"A {time_class.kind} is infinite or too large. Correct it, or set it to NA.",
            code="time-out-of-range",
        )
    integers = np.where(np.isnan(microseconds), _NAT_INTEGER, microseconds).astype(np.int64)
    if time_class.kind == "difftime":
        return pd.TimedeltaIndex(integers.view("m8[us]"))
    timestamps = pd.DatetimeIndex(integers.view("M8[us]"))
    if time_class.kind == "Date":
        return timestamps
    utc_timestamps = timestamps.tz_localize("UTC")
    try:
        return utc_timestamps.tz_convert(_invert_utc_offset(zone))
    except (KeyError, ValueError):  # R also treats an unknown zone as UTC.
        return utc_timestamps


def to_numbers(times: Any, time_class: RTimeClass) -> Floats:
    """Return the numbers that R stores for the index `times` in `time_class`, NaN for NaT."""
    numbers = times.as_unit("us").asi8 / time_class.microseconds_per_unit
    return np.where(times.isna(), np.nan, numbers)


def to_time_index(values: pd.Index) -> Any:
    """Return `values` as a DatetimeIndex or a TimedeltaIndex, or None if they are not times."""
    if isinstance(values, pd.PeriodIndex):
        return values.to_timestamp()
    if values.dtype == object and values.inferred_type == "date":
        return pd.DatetimeIndex(values)
    return values if isinstance(values, pd.DatetimeIndex | pd.TimedeltaIndex) else None


def infer_time_class(values: Any) -> RTimeClass | None:
    """Return the R class for `values` that did not come from R, or None if they are not times."""
    times = to_time_index(pd.Index(values))
    if times is None:
        return None
    if isinstance(times, pd.TimedeltaIndex):
        return RTimeClass("difftime", "days")
    if times.tz is not None:
        return RTimeClass("POSIXct", _invert_utc_offset(str(times.tz)))
    return RTimeClass("Date") if times.dropna().is_normalized else RTimeClass("POSIXct", "UTC")


def infer_group_time_class(groups: pd.DataFrame) -> RTimeClass | None:
    """Return the R class for the columns ``start`` and ``end`` of a table of `groups`."""
    return infer_time_class(pd.concat([groups["start"], groups["end"]]))


def _invert_utc_offset(zone: str) -> str:
    """Invert the sign in a `zone` such as "UTC+02:00", which is west in R and east in pandas."""
    return re.sub(r"^UTC([+-])", lambda match: "UTC-" if match[1] == "+" else "UTC+", zone)
