"""Builders of the layer data, ticks and axis limits that all plot specifications share."""

import datetime
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fdmean.plotting.spec import Layer


def build_layer_data(
    table: pd.DataFrame, y: str = "y", x: str = "t", **extra_columns: Any
) -> pd.DataFrame:
    """Return `table` with its columns `x` and `y` copied to ``x`` and ``y``, and an ``id`` of 0.

    `extra_columns` add to these or override them. The original columns stay, so that ggplot2 can
    facet by them.
    """
    columns = {"x": to_plot_times(table[x]), "y": table[y], "id": 0} | extra_columns
    return table.assign(**columns)


def build_line_layers(role: str, data: pd.DataFrame, **aesthetics: Any) -> list[Layer]:
    """Return layers with a line for each ``id`` in `data`, or a marker if it has only one row."""
    singleton_mask = ~data["id"].duplicated(keep=False)
    lines = Layer(role, "line", data[~singleton_mask], **aesthetics)
    markers = replace(lines, geometry="point", data=data[singleton_mask], size=3.0)
    if singleton_mask.all():
        return [markers]
    if singleton_mask.any():
        return [lines, replace(markers, label=None)]
    return [lines]


def build_vertical_segments(data: pd.DataFrame, upper_y: Any) -> pd.DataFrame:
    """Return the layer data of a vertical line for each row of `data`, from ``y`` to `upper_y`."""
    lower_ends = data.assign(id=np.arange(len(data)))
    upper_ends = lower_ends.assign(y=upper_y)
    return pd.concat([lower_ends, upper_ends])


def build_reference_line(y: float) -> Layer:
    """Return a horizontal line at `y`."""
    return Layer("reference", "rule", pd.DataFrame({"y": [y]}), size=0.8)


def build_scatter_layer(data: pd.DataFrame, label: str, ylim: tuple[float, float]) -> Layer:
    """Return a marker for each row of `data`. The opacity decreases with the number of rows.

    The legend entry is `label`, followed by the number of rows outside `ylim` if there are any.
    """
    hidden_count = (~data["y"].between(*ylim)).sum()
    if hidden_count:
        label += f" ({hidden_count} off the scale)"
    alpha = float(np.clip(12 / np.sqrt(len(data) + 1), 0.18, 0.7))
    size = 2.5 if len(data) > 70 else 4.5
    return Layer("rows", "point", data, label, alpha=alpha, size=size)


def build_ticks(positions: Any, labels: Any = None) -> pd.DataFrame:
    """Return a tick table with columns ``at`` and ``text``. `labels` default to `positions`."""
    if labels is None:
        labels = positions
    return pd.DataFrame({"at": to_plot_times(positions), "text": list(map(str, labels))})


def build_round_ticks(minimum: float, maximum: float) -> pd.DataFrame:
    """Return a tick table of round numbers from about `minimum` to about `maximum`."""
    from matplotlib.ticker import MaxNLocator

    locator = MaxNLocator(7, steps=[1, 2, 5, 10])
    positions = np.asarray(locator.tick_values(minimum, maximum)) + 0.0  # Turns -0.0 into 0.0.
    positions = filter_near_range(positions, minimum, maximum, margin_factor=0.04)
    return build_ticks(positions, map("{:.10g}".format, positions))


def compute_axis_limits(
    required_values: Any, optional_values: Any = (), margin_factor: float = 0.0
) -> tuple[float, float]:
    """Return limits that contain the finite `required_values` and most `optional_values`.

    The limits first span the required values and the quartiles of the optional ones. They then
    extend to any optional value within `margin_factor` times that range, which excludes outliers.
    """
    values = np.asarray(required_values, dtype=float)
    values = values[np.isfinite(values)]
    candidates = np.asarray(optional_values, dtype=float)
    if len(candidates):
        quartiles = np.quantile(candidates, [0.25, 0.75], method="nearest")
        values = np.append(values, quartiles)
        nearby_values = filter_near_range(candidates, values.min(), values.max(), margin_factor)
        values = np.append(values, nearby_values)
    return float(values.min()), float(values.max())


def filter_near_range(values: Any, minimum: float, maximum: float, margin_factor: float) -> Any:
    """Return the `values` that are within `margin_factor` range lengths of [minimum, maximum].

    If that margin is zero, as for a range of one value, return all of them.
    """
    margin = margin_factor * (maximum - minimum) or np.inf
    return values[(values >= minimum - margin) & (values <= maximum + margin)]


def to_plot_times(t: Any) -> pd.Index:
    """Return the times `t` as an index, with periods and date objects converted to timestamps."""
    times = pd.Index(t)
    if isinstance(times, pd.PeriodIndex):
        return times.to_timestamp()
    if len(times) and isinstance(times[0], datetime.date):
        return pd.DatetimeIndex(times)
    return times
