"""The scales, limits, ticks and labels of matplotlib axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.plotting.spec import PlotSpec
from fdmean.preprocessing.parsing.durations import choose_duration_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

COUNT_AXIS_LABEL = "_counts"  # Identifies the secondary axis of subject counts.
_Y_MARGIN_FRACTION = 0.05


def escape_mathtext(text: str) -> str:
    """Return `text` with its dollar signs escaped, so that matplotlib shows it literally."""
    return text.replace("$", r"\$")


def configure_time_axis(ax: Axes, times: pd.Series, max_tick_count: int = 9) -> str | None:
    """Prepare the x axis of `ax` for `times`. Return its unit if they are durations, else None."""
    from matplotlib import dates

    if times.dtype.kind == "M":
        zone = times.dt.tz
        ax.xaxis_date(zone)
        locator = dates.AutoDateLocator(zone, minticks=max_tick_count // 2, maxticks=max_tick_count)
        ax.xaxis.set(major_locator=locator)
        ax.xaxis.set(major_formatter=dates.ConciseDateFormatter(locator, zone))
    if times.dtype.kind != "m":
        return None
    # An earlier plot on these axes has fixed the unit, and appended it to the label.
    existing_unit = ax.get_xlabel().rpartition(" (")[2].removesuffix(")")
    if existing_unit in ("days", "hours", "minutes", "seconds"):
        return existing_unit
    return choose_duration_unit(np.ptp(times))


def to_x_coordinates(x: pd.Series, duration_unit: Any) -> Floats:
    """Return dates as matplotlib's day numbers, durations in `duration_unit`, and numbers as is."""
    from matplotlib import dates

    if x.dtype.kind == "M":
        return np.asarray(dates.date2num(x.to_numpy(dtype="datetime64[us]")))
    if duration_unit:
        return np.asarray(x / pd.Timedelta(1, duration_unit), dtype=float)
    return np.asarray(x, dtype=float)


def configure_axes(
    ax: Axes, spec: PlotSpec, duration_unit: str | None, existing_y_limits: Sequence[float] = ()
) -> None:
    """Apply the labels, scales, ticks and limits of `spec` to `ax`.

    The y axis also covers `existing_y_limits`, so that earlier plots stay visible.
    """
    x_label = f"{spec.xlab} ({duration_unit})" if duration_unit else spec.xlab
    ax.set(
        title=escape_mathtext(spec.title),
        xlabel=escape_mathtext(x_label),
        ylabel=escape_mathtext(spec.ylab),
    )
    if "x" in spec.log:
        ax.set_xscale("log")
        _set_log_ticks(ax.xaxis, spec.xlim)
    if "y" in spec.log:
        ax.set_yscale("log")
        _set_log_ticks(ax.yaxis, spec.ylim)
    for axis, ticks in ((ax.xaxis, spec.xticks), (ax.yaxis, spec.yticks)):
        if ticks is not None:
            axis.set_ticks(ticks["at"], list(map(escape_mathtext, ticks["text"])))
            axis.set_ticks([], minor=True)
    if spec.xlim:
        ax.set_xlim(spec.xlim)
    if spec.ylim:
        _set_y_limits(ax, spec.ylim, existing_y_limits)
    if spec.top is not None:
        count_axis = ax.secondary_xaxis("top", label=COUNT_AXIS_LABEL)
        positions = to_x_coordinates(spec.top["at"], duration_unit)
        count_axis.set_xticks(positions, spec.top["text"], fontsize="small")
        count_axis.set_xlabel(spec.toplab, fontsize="small")


def _set_log_ticks(axis: Axis, limits: tuple[float, float] | None) -> None:
    """Give a logarithmic `axis` plain tick labels, at a density that suits `limits` or its view."""
    from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter

    decade_count = np.ptp(np.log10(limits or axis.get_view_interval()))
    if decade_count > 3:
        axis.set_major_locator(LogLocator(subs=(1,)))
    elif decade_count > np.log10(5):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:  # So narrow a range may contain only one of the ticks 1, 2 and 5.
        axis.set_major_locator(AutoLocator())
    axis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())


def _set_y_limits(ax: Axes, ylim: tuple[float, float], existing_limits: Sequence[float]) -> None:
    """Set the y limits of `ax` to cover `ylim` with a margin, and `existing_limits`."""
    minimum, maximum = ylim
    if ax.get_yscale() == "log" and minimum > 0:
        margin_factor = max(maximum / minimum, 1.01) ** _Y_MARGIN_FRACTION
        positive_limits = [limit for limit in existing_limits if limit > 0]
        limits = [minimum / margin_factor, maximum * margin_factor, *positive_limits]
    else:
        y_range = max(maximum - minimum, 1e-9 * abs(maximum)) or 1.0
        margin = _Y_MARGIN_FRACTION * y_range
        bottom = minimum - margin
        if minimum > 0:  # A positive limit lets the caller switch to a logarithmic scale.
            bottom = max(bottom, 0.8 * minimum)
        limits = [bottom, maximum + margin, *existing_limits]
    ax.set_ylim(min(limits), max(limits))
