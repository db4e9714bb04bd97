"""Formatting of times, groups and quantities for summaries, warnings and plots."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.core.families import Family
from fdmean.formatting import format_list
from fdmean.preprocessing import TableSchema, TimeAxis
from fdmean.preprocessing.parsing.durations import MICROSECONDS_PER_DAY, choose_duration_unit
from fdmean.reporting.transforms import Transform

MAX_LISTED_ITEMS = 6

format_prose_list = partial(format_list, limit=MAX_LISTED_ITEMS, as_prose=True)


def format_times(time_axis: TimeAxis, scaled_times: Floats | Sequence[float]) -> list[str]:
    """Format `scaled_times` in the time column's type, at a precision that suits the domain."""
    start, end = time_axis.from_scaled(np.array([0.0, 1.0]))
    span = end - start
    times = time_axis.from_scaled(np.asarray(scaled_times, dtype=float))
    if isinstance(times, pd.DatetimeIndex):
        return list(times.strftime(_choose_timestamp_format(start, end)))
    if isinstance(times, pd.TimedeltaIndex):
        if _is_time_of_day(time_axis):
            return [_format_time_of_day(time) for time in times]
        unit = choose_duration_unit(span or abs(start))
        return [f"{time / pd.Timedelta(1, unit):.4g} {unit}" for time in times]
    if pd.api.types.is_numeric_dtype(times):
        decimal_count = max(0, 2 - int(np.floor(np.log10(span or 1))))
        rounded_times = [round(time, decimal_count) + 0.0 for time in times]  # -0.0 becomes 0.0
        return [np.format_float_positional(time, trim="-") for time in rounded_times]
    return [str(time) for time in times]


def _choose_timestamp_format(start: pd.Timestamp, end: pd.Timestamp) -> str:
    """Return the ``strftime`` format for timestamps in the domain from `start` to `end`."""
    span = end - start
    is_single_date = start == end == start.normalize()
    if is_single_date or span > pd.Timedelta(days=20):
        return "%Y-%m-%d"
    if span > pd.Timedelta(hours=2):
        return "%Y-%m-%d %H:%M"
    return "%Y-%m-%d %H:%M:%S"


def _is_time_of_day(time_axis: TimeAxis) -> bool:
    """Return whether the durations have a period of one day and lie between 0 and 48 hours."""
    is_daily = np.isclose((time_axis.period or 0) * time_axis.width, MICROSECONDS_PER_DAY)
    return bool(is_daily and time_axis.start >= 0 and time_axis.end < 2 * MICROSECONDS_PER_DAY)


def _format_time_of_day(time_since_midnight: pd.Timedelta) -> str:
    """Format a duration of under 48 hours as HH:MM, and mark times after 24:00."""
    hours, minutes = divmod(round(time_since_midnight.total_seconds() / 60), 60)
    if (hours, minutes) > (24, 0):
        return f"{hours % 24:02}:{minutes:02} the next day"
    return f"{hours:02}:{minutes:02}"


def format_group_name(schema: TableSchema, group_index: int) -> str:
    """Return a group's name for use in a sentence.

    A label without letters gets the column's name: "Diet 3 minus Diet 1", not "3 minus 1".
    """
    label = schema.group_labels[group_index]
    has_letters = isinstance(label, str) and any(map(str.isalpha, label))
    return str(label) if has_letters else f"{schema.columns.group} {label}"


def format_outcome_name(schema: TableSchema, family: Family) -> str:
    """Return the name of the quantity whose mean is estimated, including any exposure."""
    columns = schema.columns
    if columns.exposure is None:
        return str(columns.y)
    relation = "as a share" if family.has_trials else "per unit"
    return f"{columns.y} {relation} of {columns.exposure}"


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage without trailing zeros: 0.975 gives "97.5%"."""
    return f"{100 * fraction:g}%"


def format_transformed_name(quantity: str, transform: Transform) -> str:
    """Return the axis label for `quantity` after `transform`, such as "exp(y)"."""
    if transform is None:
        return quantity
    function_name = getattr(transform, "__name__", "")
    if function_name.isidentifier():
        return f"{function_name}({quantity})"
    return f"{quantity}, transformed"
