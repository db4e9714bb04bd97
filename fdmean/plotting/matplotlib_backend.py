"""The drawing of plot specifications in matplotlib, which is imported on first use."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fdmean.plotting.layers import compute_axis_limits
from fdmean.plotting.matplotlib_axes import (
    COUNT_AXIS_LABEL,
    configure_axes,
    configure_time_axis,
    escape_mathtext,
)
from fdmean.plotting.matplotlib_layers import draw_layer
from fdmean.plotting.matplotlib_legend import (
    MAX_LEGEND_COLUMNS,
    LegendEntry,
    draw_inside_legend,
    draw_outside_legend,
    get_data_y_limits,
    read_legend_entries,
)
from fdmean.plotting.pandas_axes import convert_to_pandas_coordinates
from fdmean.plotting.panels import PanelGridSpec
from fdmean.plotting.spec import COLOURS, GREY, PlotSpec

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw_plot(spec: PlotSpec, ax: Axes | None, style: str) -> Axes:
    """Draw `spec` in `style` on `ax`, or on a new figure if `ax` is None, and return the axes.

    A single curve is overlaid on any curves that `ax` already shows, and joins their legend.
    """
    from matplotlib import pyplot

    styled_spec = spec.apply_style(style)
    legend_entries: list[LegendEntry] = []
    # The caller's axes and a journal's figure have no space for a legend beside them.
    is_legend_outside = ax is None and style != "journal"
    if ax is None:
        _, ax = pyplot.subplots(figsize=styled_spec.inches, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    elif _is_single_curve(spec) and _has_estimate(ax):
        if legend := ax.get_legend():
            is_legend_outside = not legend.get_frame_on()
            legend_entries = read_legend_entries(ax, legend)
        _remove_count_axes(ax)
        styled_spec = _build_overlay_spec(spec, ax, style)
    styled_spec = convert_to_pandas_coordinates(styled_spec, ax)

    siblings = ax.get_shared_y_axes().get_siblings(ax)
    existing_y_limits = [limit for sibling in siblings for limit in get_data_y_limits(sibling)]
    duration_unit = configure_time_axis(ax, styled_spec.layers[0].data["x"])
    for layer in styled_spec.layers:
        artist = draw_layer(ax, layer, duration_unit)
        label = escape_mathtext(layer.label or "")
        if label and all(label != entry.label for entry in legend_entries):
            legend_entries.append(LegendEntry(artist, label))
    configure_axes(ax, styled_spec, duration_unit, existing_y_limits)

    if legend_entries:
        draw_legend = draw_outside_legend if is_legend_outside else draw_inside_legend
        legend = draw_legend(ax, legend_entries)
        legend.set_gid(escape_mathtext(spec.title))  # For `read_legend_entries`.
    return ax


def draw_panels(grid: PanelGridSpec, style: str) -> Figure:
    """Draw `grid` in `style` on a new figure, and return the figure."""
    from matplotlib import pyplot

    panels = grid.apply_style(style).panels
    column_count = grid.columns
    row_count = math.ceil(len(panels) / column_count)
    figure_size = max(2.6 * column_count, 7), 2 * row_count + 1.1
    figure = pyplot.figure(figsize=figure_size, layout="constrained")
    artist_by_label: dict[str, Any] = {}
    for index, panel in enumerate(panels):
        first_ax = figure.axes[0] if index else None
        shared_y_ax = first_ax if grid.same_scale else None
        ax = figure.add_subplot(
            row_count, column_count, index + 1, sharex=first_ax, sharey=shared_y_ax
        )
        artist_by_label |= _draw_panel(ax, panel)
        has_x_labels = index + column_count >= len(panels)
        has_y_labels = index % column_count == 0 or not grid.same_scale
        ax.tick_params(labelsize="small", labelbottom=has_x_labels, labelleft=has_y_labels)
        ax.xaxis.get_offset_text().set(visible=has_x_labels, fontsize="small")
    figure.supxlabel(ax.get_xlabel(), fontsize="medium")
    figure.supylabel(ax.get_ylabel(), fontsize="medium")
    for ax in figure.axes:
        ax.set(xlabel="", ylabel="")
    figure.legend(
        list(artist_by_label.values()),
        list(artist_by_label),
        loc="outside upper center",
        ncols=min(len(artist_by_label), MAX_LEGEND_COLUMNS),
        frameon=False,
        fontsize="small",
    )
    return figure


def _draw_panel(ax: Axes, panel: PlotSpec) -> dict[str, Any]:
    """Draw `panel` on `ax` without a legend, and return the artist for each legend label."""
    ax.spines[["top", "right"]].set_visible(False)
    duration_unit = configure_time_axis(ax, panel.layers[0].data["x"], max_tick_count=5)
    artist_by_label = {}
    for layer in panel.layers:
        artist = draw_layer(ax, layer, duration_unit)
        if layer.label:
            artist_by_label[layer.label] = artist
    configure_axes(ax, panel, duration_unit)
    ax.title.set_fontsize("medium")
    return artist_by_label


def _is_single_curve(spec: PlotSpec) -> bool:
    """Return whether `spec` shows the estimates of exactly one group."""
    return len({layer.group for layer in spec.layers if layer.role == "estimate"}) == 1


def _has_estimate(ax: Axes) -> bool:
    """Return whether `draw_plot` has already drawn an estimate on `ax`."""
    return any(line.get_label() == "_estimate" for line in ax.lines)


def _remove_count_axes(ax: Axes) -> None:
    """Remove the subject counts along the top of `ax`, which apply only to its first curve."""
    for child_ax in list(ax.child_axes):
        if child_ax.get_label() == COUNT_AXIS_LABEL:
            child_ax.remove()


def _build_overlay_spec(spec: PlotSpec, ax: Axes, style: str) -> PlotSpec:
    """Return the estimate, band and shading of `spec`, in `style` and a colour not yet on `ax`.

    The title of `spec` becomes the legend entry of its line.
    """
    from matplotlib.colors import to_hex

    line, *other_layers = (layer for layer in spec.layers if layer.role in ("estimate", "band"))
    span_layers = [layer for layer in spec.layers if layer.role in ("sources_only", "extrapolated")]
    used_colours = {to_hex(existing_line.get_color()).upper() for existing_line in ax.lines}
    curve_limits = compute_axis_limits(line.data.filter(["y", "lower", "upper"]))
    minimum, maximum = np.clip(curve_limits, *spec.ylim or ())
    for colour in (*COLOURS, GREY):
        layers = [replace(line, colour=colour, label=spec.title)]
        layers += [replace(layer, colour=colour, label=None) for layer in other_layers]
        overlay = PlotSpec(layers + span_layers, "", spec.xlab, spec.ylab, ylim=(minimum, maximum))
        overlay = overlay.apply_style(style)
        if overlay.layers[0].colour not in used_colours:
            break
    return overlay
