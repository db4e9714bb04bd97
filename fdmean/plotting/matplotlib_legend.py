"""The legend of one set of matplotlib axes."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.legend import Legend

MAX_LEGEND_COLUMNS = 4
_MAX_LABEL_WIDTH = 32  # In characters.
_MAX_HEIGHT_FRACTION = 0.6  # Of the axes, reserved for a legend inside them.
# A legend inside the axes stores, under this name, the upper y limit before space was reserved.
_DATA_TOP_ATTRIBUTE = "fdmean_data_top"


class LegendEntry(NamedTuple):
    """An artist and its text in a legend."""

    handle: Any
    label: str


def read_legend_entries(ax: Axes, legend: Legend) -> list[LegendEntry]:
    """Return the entries of the existing `legend` of `ax`, for a plot that gains another curve.

    "Estimate" would become ambiguous, so the first plot's title replaces it. The legend's ``gid``
    holds that title if the style omitted it from the axes.
    """
    first_title: Any = ax.get_title() or legend.get_gid()
    entries = []
    for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True):
        label = text.get_text()
        entries.append(LegendEntry(handle, first_title if label == "Estimate" else label))
    return entries


def get_data_y_limits(ax: Axes) -> tuple[float, ...]:
    """Return the y limits of `ax` without the space reserved for a legend, or () if it is empty."""
    if not ax.has_data():
        return ()
    bottom, top = ax.get_ylim()
    data_top = getattr(ax.get_legend(), _DATA_TOP_ATTRIBUTE, top)
    return bottom, min(top, data_top)


def draw_outside_legend(ax: Axes, entries: list[LegendEntry]) -> Legend:
    """Draw a frameless legend to the right of `ax`."""
    return _create_legend(ax, entries, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def draw_inside_legend(ax: Axes, entries: list[LegendEntry]) -> Legend:
    """Draw a legend at the top of `ax`, and raise the upper y limit so that it hides no data."""
    figure: Any = ax.get_figure(root=True)
    if layout_engine := figure.get_layout_engine():
        layout_engine.execute(figure)  # The number of columns depends on the final size of `ax`.
    for column_count in range(min(len(entries), MAX_LEGEND_COLUMNS), 0, -1):
        legend = _create_legend(
            ax, entries, loc="upper center", ncols=column_count, edgecolor="none", framealpha=1
        )
        legend_box = legend.get_window_extent()
        if legend_box.width < 0.97 * ax.bbox.width:
            break
    legend.set_in_layout(False)
    setattr(legend, _DATA_TOP_ATTRIBUTE, ax.get_ylim()[1])
    height_fraction = 1.1 * (ax.bbox.y1 - legend_box.y0) / ax.bbox.height
    _reserve_top_space(ax, min(height_fraction, _MAX_HEIGHT_FRACTION))
    return legend


def _reserve_top_space(ax: Axes, height_fraction: float) -> None:
    """Raise the upper y limit, on any scale, to leave the top `height_fraction` of `ax` empty."""
    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform(np.array(ax.get_ylim()))
    raised_top = bottom + (top - bottom) / (1 - height_fraction)
    ax.set_ylim(top=scale.inverted().transform(np.array([raised_top]))[0])


def _create_legend(ax: Axes, entries: list[LegendEntry], **options: Any) -> Legend:
    """Create the legend of `ax`, with wrapped labels. `options` are those of `Axes.legend`."""
    handles = [entry.handle for entry in entries]
    # matplotlib skips a label that starts with an underscore, so the labels are set afterwards.
    legend = ax.legend(handles, ["-"] * len(entries), fontsize="small", **options)
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set_text(textwrap.fill(entry.label, _MAX_LABEL_WIDTH, break_long_words=False))
    return legend
