"""Conversion of R's arguments to the types that the Python functions expect.

R has no scalars, and its users write integers as doubles.
"""

from typing import Any

import pandas as pd

from fdmean.preprocessing import TimeAxis
from fdmean.r.packing import RDataFrame

_TIME_ARGUMENT_NAMES = ("t", "a", "b", "at")
_MAX_EXACT_INTEGER = 2**53  # In a double.


def to_python_value(value: Any) -> Any:
    """Convert each vector in `value` to a scalar if its length is 1, and otherwise to a list.

    NA becomes None in a list. As a scalar it becomes NaN, because None would select a default.
    """
    if isinstance(value, dict):
        return {name: to_python_value(element) for name, element in value.items()}
    if isinstance(value, list):
        return [to_python_value(element) for element in value]
    if not isinstance(value, pd.Series):
        return value
    elements = [_to_integer_if_exact(element) for element in value.tolist()]
    if len(elements) == 1:
        return float("nan") if pd.isna(elements[0]) else elements[0]
    return [None if pd.isna(element) else element for element in elements]


def _to_integer_if_exact(value: Any) -> Any:
    """Return a float `value` that is an exact integer as an int, and any other unchanged."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= _MAX_EXACT_INTEGER:
        return int(value)
    return value


def convert_curve_arguments(r_arguments: dict[str, Any], time_axis: TimeAxis) -> dict[str, Any]:
    """Return `r_arguments` for a method of a curve on `time_axis`.

    Times are converted to the curve's time type, because the method's result repeats them.
    """
    time_type = time_axis.time_type
    arguments = dict(r_arguments)
    if time_type.zone is None:  # Every POSIXct has a zone, even if the curve's times have none.
        arguments = {name: _remove_time_zones(value) for name, value in arguments.items()}
    if isinstance(arguments.get("t"), RDataFrame):
        arguments["t"] = arguments["t"].frame
    for name in _TIME_ARGUMENT_NAMES:
        if isinstance(arguments.get(name), pd.Series):
            numeric_times = time_type.to_numeric(pd.Index(arguments[name], name=time_axis.name))
            arguments[name] = time_type.from_numeric(numeric_times)
    return to_python_value(arguments)


def _remove_time_zones(value: Any) -> Any:
    """Return a vector or data frame `value` with its timestamps as local times without a zone."""
    if isinstance(value, RDataFrame):
        frame = value.frame.copy(deep=False)
        for name in value.time_classes:
            frame[name] = _remove_time_zones(frame[name])
        return value._replace(frame=frame)
    if isinstance(value, pd.Series) and isinstance(value.dtype, pd.DatetimeTZDtype):
        return value.dt.tz_localize(None)
    return value
