"""Parse times that are stored as text, and detect the one format that a column uses."""

import datetime
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fdmean.core.arrays import Ints
from fdmean.exceptions import DataError
from fdmean.messages import get_phrase
from fdmean.preprocessing.parsing.numeric import TextColumn, parse_numbers
from fdmean.preprocessing.parsing.visit_labels import (
    LABEL_FORMAT_UNITS,
    VisitLabel,
    parse_visit_label,
)

# The names of the formats are written to saved fits, so their values must not change.
NUMBER = "number"
DURATION = "duration"
ISO = "ISO 8601"
ISO_ZONED = "ISO 8601 with an offset"
ISO_LOCAL = "ISO 8601 without its offset"
ISO_MONTH = "ISO 8601 months"
ISO_WEEK = "ISO 8601 weeks"
YEAR_FIRST = "%y %m %d"
# Separators are replaced by spaces before these are tried. A time of day may follow any of them.
DATE_FORMATS = (
    *("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", YEAR_FIRST, "%Y %m %d", "%m %Y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%d%b%Y", "%b %Y", "%d %B %Y", "%B %d %Y", "%B %Y"),
    *("%d%b%y", "%b %d %y", "%Y %b %d", "%d %B %y", "%A %d %B %Y", "%A %B %d %Y"),
)
UNAMBIGUOUS_FORMATS = (NUMBER, ISO, ISO_ZONED, ISO_MONTH, ISO_WEEK, DURATION, *LABEL_FORMAT_UNITS)
TIME_FORMATS = UNAMBIGUOUS_FORMATS + DATE_FORMATS  # In order of preference.

WEEK_DATE_PATTERN = re.compile(r"(\d{4})[-_/ ]?W(\d\d?)(?:-?([1-7]))?", re.IGNORECASE)
UTC_OFFSET_PATTERN = r"(?<=\d) ?(Z|UTC|GMT|[+-]\d\d:?\d*)$"
TIME_WITH_OFFSET_PATTERN = r"[T ]\d\d?[:\d.]* ?(?:Z|[+-]\d\d:?\d*)$"
TIME_OF_DAY_PATTERN = r"\d\d?:\d\d[\d:.]*(?: ?[AaPp][Mm])?"
DURATION_PATTERN = r"(?:-?\d+ days?|(?:-?\d+ days?,? \+?)?\d+:\d\d:\d\d(?:\.\d+)?)"
FULL_DATE_PATTERN = r"\d{4}(?:\D\d\d?\D\d|\d{4})"
YEAR_MONTH_PATTERN = r"\d{4}\D\d\d?$"

MAX_PROBE_COUNT = 200  # The number of distinct texts on which a format is tried first.
MAX_TWO_DIGIT_YEAR_SPAN_DAYS = 50 * 365  # A longer span suggests that a century was misread.


class FormatMatch(NamedTuple):
    """The result of parsing some rows in one format."""

    row_count: int  # The number of rows that the format could parse.
    earliest: Any
    latest: Any
    ambiguous_text: str | None  # The first text that a preferred format parsed as another date.

    def merge(self, later: "FormatMatch") -> "FormatMatch":
        """Combine with the match for a `later` partition."""
        return FormatMatch(
            self.row_count + later.row_count,
            min(self.earliest, later.earliest),
            max(self.latest, later.latest),
            self.ambiguous_text or later.ambiguous_text,
        )


@dataclass(frozen=True, eq=False)
class TimeParser:
    """A parser of `texts` in any format, which caches the steps that the formats share."""

    texts: pd.Series

    def parse(self, time_format: str) -> pd.Index:
        """Return the time of each text, which is missing where `time_format` does not match."""
        if time_format == NUMBER:
            return pd.Index(parse_numbers(self.texts))
        if time_format == DURATION:
            return self._parse_durations()
        if time_format in (ISO, ISO_ZONED):
            return self.parse_iso(FULL_DATE_PATTERN, has_offset=time_format == ISO_ZONED)
        if time_format == ISO_MONTH:
            return self.parse_iso(YEAR_MONTH_PATTERN)
        if time_format == ISO_WEEK:
            week_dates = [_parse_week_date(text) for text in self.texts]
            return pd.DatetimeIndex(np.array(week_dates, dtype="datetime64[s]"))
        if time_format == ISO_LOCAL:
            return self._parse_ignoring_offsets()
        if time_format in LABEL_FORMAT_UNITS:
            times = [label.to_time(time_format) for label in self._visit_labels]
            return pd.Index(times, dtype=float)
        codes, date_texts = self._factorized_dates
        dates = pd.to_datetime(date_texts, format=time_format, errors="coerce").take(codes)
        return dates if dates.isna().all() else dates + self._times_of_day

    def parse_iso(self, prefix_pattern: str = r"\d{4}", has_offset: bool = False) -> pd.Index:
        """Parse the ISO 8601 texts that start with `prefix_pattern` and agree with `has_offset`.

        A bare year or month is its first instant. Times with an offset are returned in UTC.
        """
        texts = self.texts.str.replace(r" ?(UTC|GMT)$", "Z", regex=True)
        offset_mask = texts.str.contains(TIME_WITH_OFFSET_PATTERN)
        is_candidate = texts.str.match(prefix_pattern) & (offset_mask == has_offset)
        candidates = texts.where(is_candidate).to_numpy(dtype=object)
        times = pd.to_datetime(candidates, format="ISO8601", utc=True, errors="coerce", cache=False)
        return times if has_offset else times.tz_localize(None)

    def _parse_ignoring_offsets(self) -> pd.Index:
        local_texts = self.texts.str.replace(UTC_OFFSET_PATTERN, "", regex=True)
        # Without a time of day, the "-31" of 2024-01-31 is a day and not an offset.
        local_texts = local_texts.where(self.texts.str.contains(":"), self.texts)
        return TimeParser(local_texts).parse(ISO)

    def _parse_durations(self) -> pd.Index:
        """Parse texts such as "3 days", "1 day, 02:30:00" and "2:30" (hours and minutes)."""
        texts = self.texts.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        is_duration = texts.str.fullmatch(DURATION_PATTERN)
        return pd.Index(pd.to_timedelta(texts.where(is_duration), errors="coerce"))

    @cached_property
    def _visit_labels(self) -> list[VisitLabel]:
        return [parse_visit_label(text) for text in self.texts]

    @cached_property
    def _factorized_dates(self) -> tuple[Ints, pd.Index]:
        """Each text's code, and the distinct date parts with spaces as their separators."""
        date_parts = self.texts.str.replace(f"[ T,]+{TIME_OF_DAY_PATTERN}$", "", regex=True)
        codes, date_texts = pd.factorize(date_parts)
        return codes, date_texts.str.replace(r"(?:[-/.\s]|, )+", " ", regex=True)

    @cached_property
    def _times_of_day(self) -> pd.Index:
        """Each text's time since midnight, which is zero if it has only a date."""
        pattern = f"^.*?(?:[ T,]+({TIME_OF_DAY_PATTERN}))?$"
        codes, time_texts = pd.factorize(self.texts.str.replace(pattern, r"\1", regex=True))
        timestamps = pd.to_datetime("1970-01-01 " + time_texts, format="mixed", errors="coerce")
        return (timestamps - pd.Timestamp("1970-01-01")).take(codes)


def match_time_formats(column: TextColumn) -> dict[str, FormatMatch]:
    """Parse `column` in each format that fits some rows, until an unambiguous one fits all."""
    texts = column.values
    if not len(texts):
        return {}
    row_counts = np.bincount(column.codes + 1, minlength=len(texts) + 1)[1:]
    parser = TimeParser(texts)
    probe_parser = TimeParser(texts.iloc[:: len(texts) // MAX_PROBE_COUNT + 1])
    matches = {}
    preferred_dates = None  # By the first date format that fits every text.
    for time_format in TIME_FORMATS:
        if probe_parser.parse(time_format).isna().all():
            continue
        times = parser.parse(time_format)
        is_parsed = times.notna()
        ambiguous_text = None
        if time_format in DATE_FORMATS and is_parsed.all():
            if preferred_dates is None:
                preferred_dates = times
            elif (is_different := times != preferred_dates).any():
                ambiguous_text = texts[is_different].iloc[0]
        row_count = int(row_counts[is_parsed].sum())
        matches[time_format] = FormatMatch(row_count, times.min(), times.max(), ambiguous_text)
        if time_format in UNAMBIGUOUS_FORMATS and is_parsed.all():
            break
    return matches


def choose_time_format(matches: dict[str, FormatMatch], name: Any) -> str:
    """Return the format that parses the most rows of column `name`, or `NUMBER` if none does.

    Raise a `DataError` if another format parses as many rows and gives different dates.
    """
    if not matches:
        return NUMBER
    max_row_count = max(match.row_count for match in matches.values())
    best_format, *tied_formats = (
        time_format
        for time_format in TIME_FORMATS
        if time_format in matches and matches[time_format].row_count == max_row_count
    )
    if best_format in UNAMBIGUOUS_FORMATS:
        return best_format
    best_span = matches[best_format].latest - matches[best_format].earliest
    for time_format in tied_formats:
        match = matches[time_format]
        is_year_first = time_format == YEAR_FIRST
        # Nearly any date like 13/02/24 could be in 2013, but that spreads the dates over decades.
        is_implausible = is_year_first and match.latest - match.earliest > best_span
        if match.ambiguous_text and not is_implausible:
            orders = "year-first and year-last" if is_year_first else "day-first and month-first"
            raise DataError(
                f"The dates in column {name!r} are ambiguous: {orders} both fit every row, "
                f"and they disagree on {match.ambiguous_text!r}. Convert the column with "
                f"{get_phrase('to_dates')} first.",
                code="ambiguous-dates",
            )
    if "%y" in best_format and best_span.days > MAX_TWO_DIGIT_YEAR_SPAN_DAYS:
        raise DataError(
            f"The dates in column {name!r} have two-digit years, and their century is unclear. "
            "Write the years in full.",
            code="ambiguous-century",
        )
    return best_format


def _parse_week_date(text: str) -> datetime.date | None:
    """Parse 2020-W53 as that week's Monday, or 2020-W53-4 as its Thursday. None if invalid."""
    match = WEEK_DATE_PATTERN.fullmatch(text)
    if match is None:
        return None
    year, week, weekday = map(int, match.groups(default="1"))
    try:
        return datetime.date.fromisocalendar(year, week, weekday)
    except ValueError:
        return None
