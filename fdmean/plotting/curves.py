"""Plot specifications of one curve, of a comparison's two groups, and of several curves."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.messages import quote_value
from fdmean.plotting.curve_layers import (
    add_fine_curve,
    build_auxiliary_curve_layers,
    build_band_layer,
    build_estimate_layers,
    build_group_layers,
    build_source_layers,
    build_span_layers,
)
from fdmean.plotting.curve_limits import collect_curve_values, compute_y_limits, is_ratio
from fdmean.plotting.layers import (
    build_layer_data,
    build_reference_line,
    build_scatter_layer,
    build_ticks,
    compute_axis_limits,
)
from fdmean.plotting.spec import BLUE, COLOURS, PlotSpec, PlotTables
from fdmean.validation import ensure_list

# The names that ``layers=`` accepts, and the table from which each of these layers is built.
_TABLE_NAME_BY_LAYER = {
    "rows": "rows",
    "sources": "sources",
    "target_only": "target_only",
    "observed": "observed",
    "windows": "windows",
    "counts": "followed",
    "simultaneous": "outer",
    "marks": "marks",
}
_JOURNAL_LAYER_NAMES = ("simultaneous", "windows", "marks")


def build_curve_spec(tables: PlotTables, layer_names: Any, style: str) -> PlotSpec:
    """Return the plot of a curve's ``plot_data``.

    `layer_names` selects the optional layers. None selects the default for `style`.
    """
    tables = _select_tables(tables, layer_names, style)
    labels = tables["labels"].iloc[0]
    visits_only = labels["visits_only"]
    ylim = compute_y_limits(tables)
    if "fine_curve" in tables:  # Forecast times are not visits, so they get no markers.
        tables["curve"] = tables["curve"][tables["curve"]["followed"] > 0]

    layers = build_estimate_layers(tables["curve"], visits_only, labels["curve"], BLUE)
    for table_name, role in (("curve", "band"), ("outer", "outer")):
        if "lower" in tables.get(table_name, ()):
            label = labels[role]
            band = build_band_layer(role, tables[table_name], visits_only, label, label, BLUE)
            layers.append(band)
    if "fine_curve" in tables:
        layers = add_fine_curve(layers, tables["fine_curve"])
    layers += build_auxiliary_curve_layers(tables)
    if np.isfinite(labels["reference"]):
        layers.append(build_reference_line(labels["reference"]))
    if "rows" in tables:
        layers.append(build_scatter_layer(build_layer_data(tables["rows"]), labels["rows"], ylim))
    if "sources" in tables:
        layers += build_source_layers(tables["sources"], ylim)

    log_axes = "y" if is_ratio(tables) else ""
    spec = PlotSpec(layers, labels["title"], labels["x"], labels["y"], ylim=ylim, log=log_axes)
    return _add_time_annotations(spec, tables)


def build_curve_pair_spec(tables: PlotTables, layer_names: Any, style: str) -> PlotSpec:
    """Return the plot of both groups' means in a comparison's ``plot_data``."""
    if layer_names is None:
        layer_names = _JOURNAL_LAYER_NAMES
    tables = _select_tables(tables, layer_names, style)
    labels = tables["labels"].iloc[0]
    # A group's rank gives it the same colour as in the plot of the input table.
    ranks = [labels["rank_a"], labels["rank_b"]]
    if max(ranks) >= len(COLOURS) or style == "journal":
        ranks = list(np.argsort(ranks))
    aesthetics = [(COLOURS[rank], "42" if rank == max(ranks) else "solid") for rank in ranks]
    curves = tables["curves"]
    fine_curves = tables.get("fine_curves")
    layers = build_group_layers(curves, fine_curves, labels["visits_only"], aesthetics)
    if fine_curves is not None:
        curves = fine_curves
        # The groups share `sources_only`, so either one's table gives the shading.
        tables["fine_curve"] = curves[curves["group"] == curves["group"].iloc[0]]
    title = f"Mean of {labels['curves_y']}, with each group's {labels['band']}"
    ylim = compute_axis_limits(collect_curve_values(curves))
    spec = PlotSpec(layers, title, labels["x"], labels["curves_y"], ylim=ylim)
    return _add_time_annotations(spec, tables)


def build_multi_curve_spec(tables: PlotTables) -> PlotSpec:
    """Return the plot of each ``group`` in ``tables["curves"]``, coloured by its ``rank``."""
    labels = tables["labels"].iloc[0]
    curves = tables["curves"]
    colour_count = len(COLOURS)
    ranks = curves.groupby("group", sort=False)["rank"].first()
    if ranks.max() >= colour_count:
        ranks = ranks.rank().astype(int) - 1
    aesthetics = [
        (COLOURS[rank % colour_count], "solid" if rank < colour_count else "42") for rank in ranks
    ]
    fine_curves = tables.get("fine_curves")
    layers = build_group_layers(curves, fine_curves, labels["visits_only"], aesthetics)
    if np.isfinite(labels["reference"]):
        layers.append(build_reference_line(labels["reference"]))

    if fine_curves is not None:
        curves = fine_curves
    stacked_tables = {"labels": tables["labels"], "curve": curves}
    ylim = compute_y_limits(stacked_tables)
    log_axes = "y" if is_ratio(stacked_tables) else ""
    spec = PlotSpec(layers, labels["title"], labels["x"], labels["y"], ylim=ylim, log=log_axes)
    if curves["t"].nunique() > 1:
        return spec
    return _with_single_time_axis(spec, curves["t"])


def _select_tables(tables: PlotTables, layer_names: Any, style: str) -> PlotTables:
    """Return a copy of `tables` without the tables of the optional layers not in `layer_names`.

    The key "marks" is present if the intervals without nearby rows are to be shaded.
    """
    valid_names = list(_TABLE_NAME_BY_LAYER)
    if layer_names is None:
        layer_names = _JOURNAL_LAYER_NAMES if style == "journal" else valid_names
    requested_names = ensure_list(layer_names)
    for name in requested_names:
        if name not in valid_names:
            raise DataError(
                f"There is no layer {quote_value(name)}. Choose among {', '.join(valid_names)}.",
                code="invalid-argument",
            )
    selected_tables = tables | {"marks": tables["curve"]}
    for layer_name, table_name in _TABLE_NAME_BY_LAYER.items():
        if layer_name not in requested_names:
            selected_tables.pop(table_name, None)
    return selected_tables


def _add_time_annotations(spec: PlotSpec, tables: PlotTables) -> PlotSpec:
    """Return `spec` with its shaded intervals, and with the subject counts along the top."""
    curve = tables.get("fine_curve", tables["curve"])
    if len(curve) == 1:
        return _with_single_time_axis(spec, curve["t"])
    layers = spec.layers + build_span_layers(curve, tables)
    top_ticks = None
    if "followed" in tables:
        counts = tables["followed"]
        top_ticks = build_ticks(counts["t"], map("{:,}".format, counts["followed"]))
    return replace(spec, layers=layers, top=top_ticks, toplab=tables["labels"]["followed"].iloc[0])


def _with_single_time_axis(spec: PlotSpec, times: pd.Series) -> PlotSpec:
    """Return `spec` with its groups at x = 0, 1, ... and one tick, for `times` that are equal."""
    groups = dict.fromkeys(layer.group for layer in spec.layers if layer.role == "estimate")
    x_by_group = {group: float(index) for index, group in enumerate(groups)}
    layers = [
        replace(layer, data=layer.data.assign(x=x_by_group.get(layer.group, 0.0)))
        if "x" in layer.data
        else layer
        for layer in spec.layers
    ]
    center_tick = build_ticks([(len(groups) - 1) / 2], times.astype(str)[:1])
    return replace(spec, layers=layers, xlim=(-1.0, float(len(groups))), xticks=center_tick)
