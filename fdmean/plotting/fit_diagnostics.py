"""Plot specifications of the borrowing table, the study plan and the residuals."""

from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.plotting.layers import (
    build_layer_data,
    build_reference_line,
    build_round_ticks,
    build_scatter_layer,
    build_ticks,
    build_vertical_segments,
    compute_axis_limits,
)
from fdmean.plotting.spec import BLUE, COLOURS, GREY, Layer, PlotSpec, PlotTables
from fdmean.validation import check_choice

_MAX_BAR_COUNT = 20
_BAR_HALF_HEIGHT = 0.35
_Y_LABEL_BY_MEASURE = {
    "error": "Expected mean squared error of {outcome}",
    "width": "Mean width of the 95% band for {outcome}",
    "detectable": "Change in {outcome} detectable with 80% power",
}
_SHAPE_BY_DESIGN: dict[Any, str] = {"common": "square", "independent": "circle"}
_DASHES_BY_SOURCE_USE: dict[Any, str] = {True: "solid", False: "42"}


def build_borrowing_spec(table: pd.DataFrame) -> PlotSpec:
    """Return a bar for each source's ``share``, annotated with its distance and roughness."""
    if not len(table):
        raise DataError(
            "This fit has no sources, so there is no borrowing to draw.", code="no-sources"
        )
    sorted_table = table.sort_values("share", ascending=False, kind="stable")
    shown_sources = sorted_table.iloc[:_MAX_BAR_COUNT]
    omitted_sources = sorted_table.iloc[_MAX_BAR_COUNT:]
    y = -np.arange(len(shown_sources))
    percentages = 100 * shown_sources["share"].to_numpy()
    annotations = _format_source_annotations(shown_sources)
    bar_ends = pd.DataFrame({"x": percentages, "y": y, "id": y, "text": annotations})

    layers = [Layer("notes", "text", bar_ends)]
    set_aside_mask = shown_sources["set_aside"].to_numpy()
    for mask, colour in ((~set_aside_mask, BLUE), (set_aside_mask, GREY)):
        if mask.any():
            layers.append(_build_bar_layer(bar_ends[mask], colour))

    title = "Borrowing by source"
    if len(omitted_sources):
        title += (
            f": the first {len(shown_sources)}; {len(omitted_sources):,} more give "
            f"{omitted_sources['share'].sum():.0%}"
        )
    x_maximum = max(2 * bar_ends["x"].max(), 1)  # The right half is for the annotations.
    return PlotSpec(
        layers,
        title,
        xlab="Share of the target's shape (%)",
        ylab="",
        xlim=(0, x_maximum),
        xticks=build_round_ticks(0, min(x_maximum, 100)),
        yticks=build_ticks(y, shown_sources.index),
        inches=(8, 1.8 + 0.3 * len(y)),
    )


def _format_source_annotations(table: pd.DataFrame) -> list[str]:
    """Return the text beside the bar of each source in the borrowing `table`."""
    annotations = []
    rows = table[["distance", "roughness", "set_aside"]].to_numpy()
    for distance, roughness, is_set_aside in rows:
        prefix = "set aside; " if is_set_aside else ""
        annotations.append(f" {prefix}distance {distance:.3g}, roughness {roughness:.3g}")
    return annotations


def _build_bar_layer(bar_ends: pd.DataFrame, colour: str) -> Layer:
    """Return a horizontal bar from x = 0 to each row of `bar_ends`."""
    data = pd.concat([bar_ends.assign(x=0.0), bar_ends])
    data = data.assign(y=data["y"] - _BAR_HALF_HEIGHT, y2=data["y"] + _BAR_HALF_HEIGHT)
    return Layer("shares", "ribbon", data, colour=colour)


def build_plan_spec(table: pd.DataFrame, measure: str, outcome_name: str) -> PlotSpec:
    """Return the column `measure` of a plan against visits, with a line for each kind of study."""
    check_choice("measure", measure, list(_Y_LABEL_BY_MEASURE))
    data = build_layer_data(table, y=measure, x="visits")
    layers = []
    for (subject_count, studies), colour in zip(data.groupby("subjects"), cycle(COLOURS)):
        layers += _build_study_layers(studies, f"{subject_count:,} subjects", colour)
    layers += _build_plan_legend_layers(data)
    has_wide_y_range = data["y"].max() > 4 * data["y"].min() > 0
    return PlotSpec(
        layers,
        title="What a future study would achieve",
        xlab="Visits per subject",
        ylab=_Y_LABEL_BY_MEASURE[measure].format(outcome=outcome_name),
        xticks=build_ticks(table["visits"].unique()),
        log="xy" if has_wide_y_range else "x",
    )


def _build_study_layers(studies: pd.DataFrame, label: str, colour: str) -> list[Layer]:
    """Return the layers of the planned `studies` that have one number of subjects.

    On each line, a ring marks the first study for which more visits would gain little.
    """
    layers = [Layer("key", "line", studies[:0], label, label, colour, size=4)]
    for (design, uses_sources), data in studies.groupby(["design", "sources"]):
        shape = _SHAPE_BY_DESIGN[design]
        markers = Layer("studies", "point", data, group=label, colour=colour, size=5, shape=shape)
        layers.append(markers)
        if len(data) > 1:
            dashes = _DASHES_BY_SOURCE_USE[uses_sources]
            layers.append(replace(markers, geometry="line", size=1.4, dashes=dashes))
        sufficient_studies = data[data["enough_visits"]]
        if len(sufficient_studies):
            layers.append(replace(markers, data=sufficient_studies[:1], size=13, shape="ring"))
    return layers


def _build_plan_legend_layers(data: pd.DataFrame) -> list[Layer]:
    """Return empty layers whose legend entries explain the dashes and markers of a plan."""
    empty_data = data[:0]
    layers = []
    for uses_sources in data["sources"].unique():
        label = "With sources" if uses_sources else "Target alone"
        dashes = _DASHES_BY_SOURCE_USE[uses_sources]
        layers.append(Layer("key", "line", empty_data, label, dashes=dashes))
    for design in data["design"].unique():
        label = f"{design.capitalize()} design"
        shape = _SHAPE_BY_DESIGN[design]
        layers.append(Layer("key", "point", empty_data, label, size=5, shape=shape))
    if data["enough_visits"].any():
        label = "More visits gain little"
        layers.append(Layer("key", "point", empty_data, label, size=10, shape="ring"))
    return layers


def build_residual_spec(tables: PlotTables) -> PlotSpec:
    """Return the residuals, and their binned means with 95% intervals, which should cover zero."""
    labels = tables["labels"].iloc[0]
    means = build_layer_data(tables["means"], x="x")
    residuals = build_layer_data(tables["rows"], x="x")
    required_values = [0, *means["lower"], *means["upper"], *means["y"]]
    ylim = compute_axis_limits(required_values, residuals["y"], margin_factor=4)
    label = "Binned means, 95% intervals"
    markers = Layer("means", "point", means, label, label, BLUE, size=6, depth=5)
    bar_data = build_vertical_segments(means.assign(y=means["lower"]), means["upper"])
    bars = replace(markers, role="band", geometry="line", data=bar_data, label=None, size=2)
    layers = [markers, bars, build_reference_line(0.0)]
    if len(residuals):
        layers.append(build_scatter_layer(residuals, labels["rows"], ylim))
    return PlotSpec(layers, labels["title"], labels["x"], labels["y"], ylim=ylim)
