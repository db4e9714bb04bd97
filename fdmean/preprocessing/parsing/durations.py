"""Parse lengths of time, such as "week", "28 days" or a Timedelta, and choose units for them."""

import datetime
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.formatting import format_list
from fdmean.messages import get_phrase, quote_value

MICROSECONDS_PER_DAY = 86400e6
MICROSECONDS_PER_UNIT = {
    "millisecond": 1e3,
    "second": 1e6,
    "minute": 60e6,
    "hour": 3600e6,
    "day": MICROSECONDS_PER_DAY,
    "week": 7 * MICROSECONDS_PER_DAY,
    "month": 365.25 / 12 * MICROSECONDS_PER_DAY,
    "quarter": 365.25 / 4 * MICROSECONDS_PER_DAY,
    "year": 365.25 * MICROSECONDS_PER_DAY,
}


def is_plain_number(duration: Any) -> bool:
    """Return whether `duration` is a number without a unit. NumPy's timedelta64 is a `Real` too."""
    return isinstance(duration, Real) and not isinstance(duration, np.timedelta64)


def parse_unit_name(text: Any) -> str | None:
    """Return the key of `MICROSECONDS_PER_UNIT` that `text` names, or None."""
    if not isinstance(text, str):
        return None
    unit_name = text.strip().lower().removesuffix("s")
    return unit_name if unit_name in MICROSECONDS_PER_UNIT else None


def to_microseconds(duration: Any) -> float:
    """Return the length of a unit name, of text such as "28 days", or of a timedelta."""
    if unit_name := parse_unit_name(duration):
        return MICROSECONDS_PER_UNIT[unit_name]
    count_text, _, unit_text = str(duration).strip().partition(" ")
    try:
        if unit_name := parse_unit_name(unit_text):
            return float(count_text) * MICROSECONDS_PER_UNIT[unit_name]
        # pandas would read text without any letter as nanoseconds.
        has_unit = isinstance(duration, str) and duration.lower().islower()
        if has_unit or isinstance(duration, datetime.timedelta | np.timedelta64):
            return pd.Timedelta(duration).value / 1e3
    except ValueError:
        pass  # The error below lists the accepted forms.
    raise DataError(
        f"{quote_value(duration)} is not a length of time. Give {get_phrase('duration')}, text "
        f"such as '28 days', or one of {format_list(list(MICROSECONDS_PER_UNIT))}.",
        code="invalid-duration",
    )


def is_wall_clock_period(period: Any) -> bool:
    """Return whether a cycle follows local time: it is whole days, or divides a day evenly.

    A period of an hour or less follows elapsed time.
    """
    if is_plain_number(period):
        return False
    length = to_microseconds(period)
    if not length > 0:
        return False
    is_whole_days = length % MICROSECONDS_PER_DAY == 0
    divides_day = MICROSECONDS_PER_DAY % length == 0
    return is_whole_days or (divides_day and length > MICROSECONDS_PER_UNIT["hour"])


def choose_duration_unit(span: pd.Timedelta) -> Any:
    """Return the largest unit, from days to seconds, of which `span` covers at least three."""
    unit_names = (name for name in ("days", "hours", "minutes") if span >= pd.Timedelta(3, name))
    return next(unit_names, "seconds")
