"""The drawing of one layer in matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.plotting.matplotlib_axes import to_x_coordinates
from fdmean.plotting.spec import Layer

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_layer(ax: Axes, layer: Layer, duration_unit: str | None) -> Any:
    """Draw `layer` on `ax`, and return the artist that represents it in a legend.

    Each artist is labelled with the role after an underscore, which `ax.legend()` skips.
    """
    properties: dict[str, Any] = {
        "color": layer.colour,
        "alpha": layer.alpha,
        "zorder": layer.depth + 0.4,
        "label": f"_{layer.role}",
    }
    if layer.geometry == "rule":
        return ax.axhline(layer.data["y"].item(), linewidth=layer.size, **properties)
    x = to_x_coordinates(layer.data["x"], duration_unit)
    draw_geometry = _DRAW_FUNCTION_BY_GEOMETRY[layer.geometry]
    return draw_geometry(ax, layer, x, properties)


def _draw_text(ax: Axes, layer: Layer, x: Floats, properties: dict[str, Any]) -> Any:
    """Draw the ``text`` of each row of `layer` to the right of its position."""
    return [
        ax.text(text_x, text_y, text, va="center", fontsize="small", **properties)
        for text_x, text_y, text in zip(x, layer.data["y"], layer.data["text"], strict=True)
    ]


def _draw_ribbons(ax: Axes, layer: Layer, x: Floats, properties: dict[str, Any]) -> Any:
    """Fill a ribbon or a span for each ``id`` of `layer`, and return the last artist."""
    if layer.geometry == "span":
        transform = ax.get_xaxis_transform()  # y runs from 0 to 1 over the height of the axes.
        lower = np.zeros(len(x))
        upper = np.ones(len(x))
    else:
        transform = ax.transData
        lower = np.asarray(layer.data["y"])
        upper = np.asarray(layer.data["y2"])
    artists = [
        ax.fill_between(
            x[rows], lower[rows], upper[rows], linewidth=0, transform=transform, **properties
        )
        for rows in layer.data.groupby("id").indices.values()
    ]
    return artists[-1]


def _draw_points(ax: Axes, layer: Layer, x: Floats, properties: dict[str, Any]) -> Any:
    """Draw a marker for each row of `layer`."""
    marker = "s" if layer.shape == "square" else "o"
    fill: Any = {"markerfacecolor": "none"} if layer.shape == "ring" else {"markeredgewidth": 0}
    y = np.asarray(layer.data["y"])
    return ax.plot(x, y, marker, markersize=layer.size, **fill, **properties)[0]


def _draw_lines(ax: Axes, layer: Layer, x: Floats, properties: dict[str, Any]) -> Any:
    """Draw a line for each ``id`` of `layer`. Several lines form one collection, for speed."""
    from matplotlib.collections import LineCollection

    line_style: Any = "-" if layer.dashes == "solid" else (0, tuple(map(int, layer.dashes)))
    properties = properties | {"linestyle": line_style, "linewidth": layer.size}
    y = np.asarray(layer.data["y"])
    rows_by_id = layer.data.groupby("id").indices
    if len(rows_by_id) < 2:
        return ax.plot(x, y, **properties)[0]
    paths = [np.column_stack([x[rows], y[rows]]) for rows in rows_by_id.values()]
    collection = ax.add_collection(LineCollection(paths, **properties))
    ax.autoscale_view()
    return collection


_DRAW_FUNCTION_BY_GEOMETRY = {
    "text": _draw_text,
    "ribbon": _draw_ribbons,
    "span": _draw_ribbons,
    "point": _draw_points,
    "line": _draw_lines,
}
