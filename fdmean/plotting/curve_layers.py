"""The layers of plots of curves: estimates, bands, sources and shaded time intervals.

Throughout, `visits_only` means that a curve is reported at a few visits. It is then drawn with
markers and error bars. A `fine_curve` is the same curve on a fine grid between those visits.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fdmean.plotting.layers import (
    build_layer_data,
    build_line_layers,
    build_vertical_segments,
    to_plot_times,
)
from fdmean.plotting.spec import COLOURS, GREY, RED, Layer, PlotTables

_SOURCE_COLOURS = (*COLOURS[2:6], COLOURS[7], GREY)
# By role: the label, colour and dash pattern.
_AUXILIARY_CURVE_AESTHETICS = {
    "target_only": ("Target alone", RED, "44"),
    "observed": ("Mean of those still observed", "#000000", "12"),
}
# By role: the label, colour and opacity.
_SPAN_AESTHETICS = {
    "windows": ("Groups differ", "#E69F00", 0.13),
    "sources_only": ("Shape from the sources alone", "#8B5FBF", 0.14),
    "extrapolated": ("No rows nearby", GREY, 0.22),
}
# ggplot2's xlim() drops a polygon that has a vertex out of range, so a span has many segments.
_SPAN_SEGMENT_COUNT = 100


def build_estimate_layers(
    curve: pd.DataFrame, visits_only: bool, label: str, colour: str, dashes: str = "solid"
) -> list[Layer]:
    """Return the line through the estimates of `curve`, and their markers if `visits_only`."""
    data = build_layer_data(curve, "estimate")
    line = Layer("estimate", "line", data, label, label, colour, size=2.2, dashes=dashes, depth=5)
    if not visits_only:
        return [line]
    return [line, replace(line, geometry="point", label=None, size=6.0)]


def build_band_layer(
    role: str, curve: pd.DataFrame, visits_only: bool, label: str | None, group: str, colour: str
) -> Layer:
    """Return the confidence limits of `curve` as a ribbon, or as error bars if `visits_only`.

    `role` is "band", or "outer" for the lighter simultaneous band around a pointwise one.
    """
    data = build_layer_data(curve, "lower", y2=curve["upper"])
    is_outer = role == "outer"
    if visits_only:
        bars = build_vertical_segments(data, data["y2"])
        width = 1.2 if is_outer else 5
        return Layer(role, "line", bars, label, group, colour, alpha=0.45, size=width, depth=3)
    alpha = 0.12 if is_outer else 0.25
    return Layer(role, "ribbon", data, label, group, colour, alpha, depth=3)


def add_fine_curve(layers: list[Layer], fine_curve: pd.DataFrame) -> list[Layer]:
    """Return `layers` with `fine_curve` and its band in place of the lines in ``layers[0]``."""
    visit_line, *visit_layers = layers
    line = replace(visit_line, data=build_layer_data(fine_curve, "estimate"))
    if "lower" not in fine_curve:
        return [line, *visit_layers]
    bars = next(layer for layer in layers if layer.role == "band")
    ribbon = build_band_layer("band", fine_curve, False, bars.label, str(bars.group), bars.colour)
    # The markers and bars join the line's group, or ggplot2 would add an empty legend entry.
    visit_layers = [replace(layer, label=None, group=line.group) for layer in visit_layers]
    return [line, ribbon, *visit_layers]


def build_auxiliary_curve_layers(tables: PlotTables) -> list[Layer]:
    """Return a dashed line for the target-only curve and the observed mean, if in `tables`."""
    layers = []
    for role, (label, colour, dashes) in _AUXILIARY_CURVE_AESTHETICS.items():
        if role in tables:
            data = build_layer_data(tables[role], "estimate")
            line = Layer(role, "line", data, label, label, colour, size=1.4, dashes=dashes, depth=6)
            layers.append(line)
    return layers


def build_group_layers(
    curves: pd.DataFrame,
    fine_curves: pd.DataFrame | None,
    visits_only: bool,
    aesthetics: list[tuple[str, str]],
) -> list[Layer]:
    """Return the curve and band of each ``group`` in `curves`.

    `aesthetics` has each group's colour and dash pattern. If `visits_only`, the groups are shifted
    in time, so that their error bars do not overlap.
    """
    group_count = len(aesthetics)
    spacing_fraction = 1 / max(40, 8 * group_count) if visits_only else 0.0
    spacing = np.ptp(to_plot_times(curves["t"])) * spacing_fraction
    layers = []
    for group_index, (name, curve) in enumerate(curves.groupby("group", sort=False)):
        colour, dashes = aesthetics[group_index]
        offset = (group_index - (group_count - 1) / 2) * spacing
        shifted_curve = _shift_times(curve, offset)
        group_layers = build_estimate_layers(shifted_curve, visits_only, str(name), colour, dashes)
        band = build_band_layer("band", shifted_curve, visits_only, None, str(name), colour)
        group_layers.append(band)
        if fine_curves is not None:
            fine_curve = fine_curves[fine_curves["group"] == name]
            group_layers = add_fine_curve(group_layers, _shift_times(fine_curve, offset))
        layers += group_layers
    opacity_factor = np.sqrt(2 / max(group_count, 2))  # Overlapping ribbons must stay legible.
    return [
        replace(layer, alpha=layer.alpha * opacity_factor) if layer.geometry == "ribbon" else layer
        for layer in layers
    ]


def _shift_times(curve: pd.DataFrame, offset: Any) -> pd.DataFrame:
    """Return `curve` with `offset`, a number or a duration, added to its times."""
    return curve.assign(t=to_plot_times(curve["t"]) + offset)


def build_source_layers(sources: pd.DataFrame, ylim: tuple[float, float]) -> list[Layer]:
    """Return the mean of each ``group`` in `sources`, all in grey if there are too few colours.

    The legend identifies a coloured source that lies entirely outside `ylim`.
    """
    data = build_layer_data(sources, id=sources["group"])
    source_count = data["group"].nunique()
    if source_count > len(_SOURCE_COLOURS):
        alpha = float(np.clip(3 / np.sqrt(source_count), 0.1, 0.7))
        label = f"Means of {source_count:,} sources"
        return build_line_layers(
            "sources", data, label=label, colour=GREY, alpha=alpha, size=0.7, depth=1
        )
    layers = []
    means_by_source = data.groupby("id", sort=False)
    for (name, means), colour in zip(means_by_source, _SOURCE_COLOURS, strict=False):
        is_visible = means["y"].between(*ylim).any()
        label = f"{name} (source)" if is_visible else f"{name} (source, off the scale)"
        layers += build_line_layers(
            "sources", means, label=label, group=label, colour=colour, size=1.1
        )
    return layers


def build_span_layers(curve: pd.DataFrame, tables: PlotTables) -> list[Layer]:
    """Return the shading of the windows in `tables`, and of the times that `curve` flags."""
    times = to_plot_times(curve["t"])
    intervals_by_role = {}
    if "windows" in tables:
        windows = tables["windows"]
        intervals_by_role["windows"] = (
            to_plot_times(windows["start"]),
            to_plot_times(windows["end"]),
        )
    if "marks" in tables:
        for role in ("sources_only", "extrapolated"):
            intervals_by_role[role] = _find_flagged_intervals(times, curve[role])
    visits_only = tables["labels"]["visits_only"].iloc[0]
    layers = []
    for role, (starts, ends) in intervals_by_role.items():
        if len(starts):
            is_at_visits = visits_only and (role == "windows" or "fine_curve" not in tables)
            # The margin makes an interval of a single time visible.
            margin = np.ptp(times) * (0.03 if is_at_visits else 0.001)
            layers.append(_build_span_layer(role, starts, ends, margin))
    return layers


def _find_flagged_intervals(times: pd.Index, flags: pd.Series) -> tuple[pd.Index, pd.Index]:
    """Return the first and the last of `times` in each run of true `flags`."""
    transitions = np.diff(np.r_[0, flags, 0])
    return times[transitions[:-1] > 0], times[transitions[1:] < 0]


def _build_span_layer(role: str, starts: pd.Index, ends: pd.Index, margin: Any) -> Layer:
    """Return the shading of the intervals from ``starts - margin`` to ``ends + margin``."""
    vertex_count = _SPAN_SEGMENT_COUNT + 1
    interval_ids, vertex_indices = np.divmod(np.arange(vertex_count * len(starts)), vertex_count)
    widths = (ends - starts)[interval_ids] + 2 * margin
    x = starts[interval_ids] - margin + widths * (vertex_indices / _SPAN_SEGMENT_COUNT)
    data = pd.DataFrame({"x": x, "id": interval_ids})
    label, colour, alpha = _SPAN_AESTHETICS[role]
    return Layer(role, "span", data, label, colour=colour, alpha=alpha, depth=0)
