"""Convert between the values of a time column and numeric times."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Floats
from fdmean.exceptions import DataError
from fdmean.formatting import ValidationRule
from fdmean.messages import PHRASES, get_phrase, quote_value
from fdmean.preprocessing.columns import MissingCodes
from fdmean.preprocessing.parsing import time_formats
from fdmean.preprocessing.parsing.durations import MICROSECONDS_PER_DAY
from fdmean.preprocessing.parsing.numeric import (
    NumericColumn,
    decode_categorical,
    factorize_text,
    parse_numeric_column,
    validate_numbers,
)
from fdmean.preprocessing.parsing.time_formats import TimeParser
from fdmean.preprocessing.parsing.visit_labels import LABEL_FORMAT_UNITS

MICROSECONDS_PER_RESOLUTION = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
NAT_INTEGER = np.iinfo(np.int64).min  # The integer that pandas reads as a missing time.

INVALID_TIME_RULE = ValidationRule(
    "holds text that is not a number, or not a time spelled like the rest,",
    "Use plain numbers, labels that all give a time in one unit ('Week 3', with "
    "'Baseline' as 0), or one spelling of dates, such as 2024-01-31. "
    "{to_dates} converts any other. {separators}",
    code="invalid-time",
)
INVALID_VISIT_LABEL_RULE = ValidationRule(
    "holds labels that give no time, or give it in another unit than the rest,",
    "Replace each by its time in the unit of the rest, or list it in {missing} to leave its rows "
    "out.",
    code="invalid-visit-label",
)
INVALID_WEEK_RULE = ValidationRule(
    "holds text that is not an ISO 8601 week",
    "Write every week as in 2020-W07. ISO weeks count from W01, and only some years, such as 2015 "
    "and 2020, have a W53. For another calendar, such as MMWR weeks, replace each week by the date "
    "of its first day.",
    code="invalid-iso-week",
)
PARTIAL_DATE_RULE = ValidationRule(
    "mixes full dates with bare years or months, whose day is unknown,",
    "Write every date in full, or set the partial ones to {nan} to leave their rows out.",
    code="partial-date",
)


@dataclass(frozen=True)
class TimeType:
    """The type of a time column, which defines its numeric times.

    A number is its own numeric time, and a pandas period has its ordinal. Timestamps and dates
    are in microseconds since 1970, and durations are in microseconds.
    """

    kind: str = "number"  # Or "timestamp", "date", "duration" or "period".
    unit: str = "us"  # The resolution, or a period's frequency.
    zone: str | None = None
    time_format: str | None = None  # Set only for a column of text.
    is_wall_clock: bool = False  # Whether numeric times are local times, and not elapsed time.

    def parse_column(self, column: pd.Series) -> NumericColumn:
        """Return the numeric times of a table's time column, with its invalid rows marked."""
        if self.time_format is not None:
            return self._parse_text_column(column, self.time_format)
        if self.kind == "number":
            return parse_numeric_column(column)
        return validate_numbers(self._convert_typed_times(pd.Index(to_native_dtype(column))))

    def to_numeric(self, times: pd.Index) -> Floats:
        """Return the numeric times of an argument, in any form that is compatible with `kind`."""
        if self.kind == "number" and isinstance(times.dtype, np.dtype) and times.dtype.kind in "if":
            return times.to_numpy(np.float64)
        column = to_native_dtype(pd.Series(times))
        if column.isna().all():
            return np.full(len(column), np.nan)
        if infer_time_type(column.dtype):
            return self._convert_typed_times(pd.Index(column))
        text_column = factorize_text(column)
        distinct_times = self._parse_argument_texts(text_column.values, column.name)
        return text_column.expand_to_rows(self._convert_typed_times(distinct_times), np.nan)

    def from_numeric(self, numeric_times: Floats) -> pd.Index:
        """Return `numeric_times` in the column's type, rounded to its resolution."""
        if self.kind == "number":
            return pd.Index(numeric_times, dtype=float)
        is_present = ~np.isnan(numeric_times)
        step_counts = np.round(numeric_times[is_present] / self._resolution).astype(np.int64)
        integer_times = np.full(len(numeric_times), NAT_INTEGER)
        integer_times[is_present] = step_counts * int(self._resolution)
        if self.kind == "period":
            return pd.PeriodIndex.from_ordinals(integer_times, freq=self.unit)
        if self.kind == "duration":
            return pd.TimedeltaIndex(integer_times.view("m8[us]")).as_unit(self.unit)
        timestamps = pd.DatetimeIndex(integer_times.view("M8[us]")).as_unit(self.unit)
        if self.kind == "date":
            return pd.Index(timestamps.date, dtype=object)
        if self.is_wall_clock:  # A local time that occurs twice is read as its first occurrence.
            is_dst = np.ones(len(timestamps), dtype=bool)
            return timestamps.tz_localize(self.zone, ambiguous=is_dst, nonexistent="shift_forward")
        return timestamps.tz_localize("UTC").tz_convert(self.zone) if self.zone else timestamps

    def is_missing_code(self, numeric_times: Floats, codes: MissingCodes) -> Bools:
        """Return the mask of the parsed times that equal one of the missing-value `codes`.

        A date matches at any time of that day, and a number also matches a visit label.
        """
        text_codes = pd.Series([code for code in codes or () if isinstance(code, str)], dtype=str)
        if self.kind in ("timestamp", "date") and len(text_codes):
            coded_days = TimeParser(text_codes).parse(time_formats.ISO).dropna()
            local_times = pd.DatetimeIndex(self.from_numeric(numeric_times)).tz_localize(None)
            return local_times.normalize().isin(coded_days)
        numeric_codes = [code for code in codes or () if not isinstance(code, str)]
        return np.isin(numeric_times, numeric_codes if self.kind == "number" else [])

    def with_resolution_for(self, numeric_times: Floats) -> "TimeType":
        """Return this type, or one in microseconds if this one would round `numeric_times`."""
        if self.kind == "number" or not (numeric_times % self._resolution > 0).any():
            return self
        return replace(self, kind="timestamp" if self.kind == "date" else self.kind, unit="us")

    @property
    def _resolution(self) -> float:
        """The smallest difference in numeric time that the type can represent, at least 1."""
        if self.kind == "period":
            return 1.0
        if self.kind == "date":
            return MICROSECONDS_PER_DAY
        return max(MICROSECONDS_PER_RESOLUTION[self.unit], 1)

    def _format_plural_kind(self) -> str:
        """Return the plural of `kind` in the language of the caller, Python or R."""
        plural = f"{self.kind}s"
        return get_phrase(plural) if plural in PHRASES else plural

    def _parse_text_column(self, column: pd.Series, time_format: str) -> NumericColumn:
        text_column = factorize_text(column)
        parser = TimeParser(text_column.values)
        numeric_times = self._convert_typed_times(parser.parse(time_format))
        is_unparsed = np.isnan(numeric_times)
        if not is_unparsed.any():
            rule_masks = {}
        elif time_format in LABEL_FORMAT_UNITS:
            rule_masks = {INVALID_VISIT_LABEL_RULE: is_unparsed}
        elif time_format == time_formats.ISO_WEEK:
            rule_masks = {INVALID_WEEK_RULE: is_unparsed}
        else:
            is_partial_date = parser.parse_iso().notna() & (self.zone is None)
            rule_masks = {PARTIAL_DATE_RULE: is_partial_date, INVALID_TIME_RULE: ~is_partial_date}
        return text_column.to_numeric_column(numeric_times, rule_masks)

    def _parse_argument_texts(self, texts: pd.Series, name: Any) -> pd.Index:
        """Parse `texts` in the column's format if possible, and else in any that fits them all."""
        parser = TimeParser(texts)
        default_formats = {"number": time_formats.NUMBER, "duration": time_formats.DURATION}
        default_format = default_formats.get(self.kind, time_formats.ISO)
        times = parser.parse(self.time_format or default_format)
        if times.hasnans and default_format == time_formats.ISO:
            times = parser.parse_iso()
        if not times.hasnans:
            return times
        with suppress(ValueError):  # The error below names the text.
            if self.kind == "duration" and parser.parse(time_formats.NUMBER).isna().all():
                return pd.Index(pd.to_timedelta(texts))
            if self.kind == "period":
                return pd.PeriodIndex(texts, freq=self.unit)

        # Visit labels are accepted only in the unit of the column's own labels.
        label_unit = LABEL_FORMAT_UNITS.get(self.time_format or "")
        matches = {
            time_format: match
            for time_format, match in time_formats.match_time_formats(factorize_text(texts)).items()
            if LABEL_FORMAT_UNITS.get(time_format, label_unit) == label_unit
        }
        times = parser.parse(time_formats.choose_time_format(matches, name))
        if times.hasnans:
            raise DataError(
                f"{quote_value(texts[times.isna()].iloc[0])} cannot be read as a time. "
                f"Give {self._format_plural_kind()}, like those in the table.",
                code="invalid-time",
            )
        return times

    def _convert_typed_times(self, times: Any) -> Floats:
        """Return the numeric times of an index of numbers, timestamps, durations or periods."""
        if self.kind == "period" and isinstance(times, pd.PeriodIndex | pd.DatetimeIndex):
            if isinstance(times, pd.DatetimeIndex):
                times = times.tz_localize(None).to_period(self.unit)
            return np.where(times.isna(), np.nan, times.asfreq(self.unit, "start").asi8)
        if self.kind != "number" and isinstance(times, pd.PeriodIndex):
            times = times.to_timestamp()
        actual_kind = (infer_time_type(times.dtype) or self).kind
        expected_kind = "timestamp" if self.kind == "date" else self.kind
        if actual_kind != expected_kind:
            raise DataError(
                f"The table's times are {self.kind}s, but {quote_value(times.tolist()[0])} is a "
                f"{actual_kind}. Give {self._format_plural_kind()}, like those in the table.",
                code="time-type-mismatch",
            )
        if actual_kind == "number":
            return times.astype(np.float64).to_numpy()
        if actual_kind == "timestamp":
            times = self._align_time_zone(times)
        microseconds = times.asi8 * MICROSECONDS_PER_RESOLUTION[times.unit]
        return np.where(times.isna(), np.nan, microseconds)

    def _align_time_zone(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """Make `times` comparable with the column's. Times without a zone are local to `zone`."""
        if times.tz is not None and self.zone is None:
            raise DataError(
                f"{times[0]} has a time zone, but the table's times have none. "
                "Remove it with tz_localize(None).",
                code="unexpected-time-zone",
            )
        if self.is_wall_clock:
            return times if times.tz is None else times.tz_convert(self.zone).tz_localize(None)
        if times.tz is not None or self.zone is None:
            return times
        localized_times = times.tz_localize(self.zone, ambiguous="NaT", nonexistent="NaT")
        is_ambiguous = localized_times.isna() & times.notna()
        if is_ambiguous.any():
            raise DataError(
                f"{times[is_ambiguous][0]} falls in a change of the clocks in {self.zone}. "
                "Give it with its offset from UTC.",
                code="ambiguous-local-time",
            )
        return localized_times


def to_native_dtype(column: pd.Series) -> pd.Series:
    """Decode a categorical, and convert Arrow timestamps and durations to pandas' own dtypes."""
    column = decode_categorical(column)
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind in "mM":
        arrow_array = column.array.__arrow_array__()
        return arrow_array.to_pandas(date_as_object=False).rename(column.name)
    return column


def infer_time_type(dtype: Any) -> TimeType | None:
    """Return the time type that `dtype` implies, or None for text and Python objects."""
    if dtype.kind in "biuf":
        return TimeType()
    if isinstance(dtype, pd.PeriodDtype):
        return TimeType("period", pd.PeriodIndex([], dtype=dtype).freqstr)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return TimeType("timestamp", dtype.unit, _find_zone_name(dtype.tz))
    if dtype.kind in "mM":
        resolution, _ = np.datetime_data(dtype)
        return TimeType("timestamp" if dtype.kind == "M" else "duration", resolution)
    return None


def build_text_time_type(time_format: str, is_date: bool) -> TimeType:
    """Return the time type of text in `time_format`, or of objects that are read as their text.

    `is_date` says that the objects are all `datetime.date`.
    """
    if time_format == time_formats.NUMBER or time_format in LABEL_FORMAT_UNITS:
        kind = "number"
    elif time_format == time_formats.DURATION:
        kind = "duration"
    else:
        kind = "date" if is_date else "timestamp"
    zone = "UTC" if time_format == time_formats.ISO_ZONED else None
    return TimeType(kind, zone=zone, time_format=time_format)


def _find_zone_name(zone: Any) -> str:
    """Return a name from which pandas can rebuild the tzinfo `zone`, or "UTC" if there is none."""
    dateutil_names = re.findall(r"tzfile\('(?:.*zoneinfo/)?(.+)'\)", str(zone))
    candidates = [str(zone), *dateutil_names]
    fixed_offset = zone.utcoffset(None)
    if fixed_offset is not None:
        candidates.append(str(datetime.timezone(fixed_offset)))
    for name in candidates:
        with suppress(KeyError, ValueError):
            pd.DatetimeTZDtype(tz=name)
            return name
    return "UTC"
