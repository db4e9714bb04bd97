"""Conversion of times to the x coordinates of axes on which pandas has plotted.

pandas plots a regular time series at its period ordinals, and durations at their integer counts.
Neither is the coordinate system that matplotlib uses for dates.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.plotting.spec import PlotSpec

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TimeConverter = Callable[[pd.Series], Floats]  # From times to x coordinates.


def convert_to_pandas_coordinates(spec: PlotSpec, ax: Axes) -> PlotSpec:
    """Return `spec` in the x coordinates of the pandas time series on `ax`, if there is one."""
    convert_times = _find_time_converter(ax, spec.layers[0].data["x"])
    if convert_times is None:
        return spec
    layers = [
        replace(layer, data=layer.data.assign(x=convert_times(layer.data["x"])))
        if "x" in layer.data
        else layer
        for layer in spec.layers
    ]
    top_ticks = None if spec.top is None else spec.top.assign(at=convert_times(spec.top["at"]))
    # pandas turns autoscaling off, so the limits must be widened here.
    layer_coordinates = [layer.data["x"] for layer in layers if "x" in layer.data]
    x = np.concatenate([ax.get_xlim(), *layer_coordinates])
    return replace(spec, layers=layers, top=top_ticks, xlim=(x.min(), x.max()))


def _find_time_converter(ax: Axes, times: pd.Series) -> TimeConverter | None:
    """Return the converter for `times` if a pandas line is on `ax`, or on axes that share its x."""
    siblings = ax.get_shared_x_axes().get_siblings(ax)
    lines = (line for sibling in siblings for line in sibling.lines)
    for line in lines:
        x = np.asarray(line.get_xdata())
        if times.dtype.kind == "m" and x.dtype.kind == "m":
            resolution = x.dtype.type(1, np.datetime_data(x.dtype))
            return partial(_to_duration_counts, resolution=resolution)
        if times.dtype.kind == "M" and x.size and isinstance(x.flat[0], pd.Period):
            frequency = x.flat[0].freqstr
            if frequency == "B":
                return _to_business_day_ordinals
            is_end_dated = _is_dated_at_period_end(times, frequency)
            return partial(_to_period_ordinals, frequency=frequency, is_end_dated=is_end_dated)
    return None


def _to_duration_counts(durations: pd.Series, resolution: np.timedelta64) -> Floats:
    """Return `durations` as multiples of `resolution`."""
    return np.asarray(durations.to_numpy() / resolution)


def _to_wall_time(times: pd.Series) -> pd.DatetimeIndex:
    """Return `times` as local times without a zone."""
    return pd.DatetimeIndex(times).tz_localize(None)


def _is_dated_at_period_end(times: pd.Series, frequency: str) -> bool:
    """Return whether the ordinal of a period of `frequency` represents its last day.

    It always does for weeks. For months, quarters and years, the range of `times` decides.
    """
    if frequency.startswith(("M", "Q", "Y", "A")):
        time_range = _to_wall_time(times.agg(["min", "max"]))
        return bool(time_range.is_month_end.any())
    return frequency.startswith("W")


def _to_period_ordinals(times: pd.Series, frequency: str, is_end_dated: bool) -> Floats:
    """Return the period ordinals of `times`, plus the elapsed fraction of each period."""
    offset = int(is_end_dated)
    wall_times = _to_wall_time(times) + pd.Timedelta(days=offset)
    periods = wall_times.to_period(frequency)
    period_starts = periods.to_timestamp()
    period_ends = (periods + 1).to_timestamp()
    elapsed_fractions = (wall_times - period_starts) / (period_ends - period_starts)
    return np.asarray(periods.astype("int64") - offset + elapsed_fractions)


def _to_business_day_ordinals(times: pd.Series) -> Floats:
    """Return `times` in business days since 1970. A weekend maps to the start of Monday."""
    wall_times = _to_wall_time(times).to_numpy()
    days = wall_times.astype("datetime64[D]")
    elapsed_fractions = (wall_times - days) / np.timedelta64(1, "D")
    return np.asarray(np.busday_count("1970-01-01", days) + elapsed_fractions * np.is_busday(days))
