"""The plot specification of an input table: trajectories by group, above strips of visit times."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fdmean.formatting import format_count
from fdmean.plotting.layers import (
    build_layer_data,
    build_line_layers,
    build_round_ticks,
    build_vertical_segments,
    compute_axis_limits,
)
from fdmean.plotting.spec import COLOURS, GREY, Layer, PlotSpec, PlotTables

_STRIP_HEIGHT_FRACTION = 0.035  # The height of one strip of visits, relative to the range of y.


class _ColourCategory(NamedTuple):
    """The groups that share a colour, a legend entry and a strip of visits."""

    groups: list[str]
    name: str
    label: str
    colour: str

    def select_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `table` whose ``group`` is in this category."""
        return table[table["group"].isin(self.groups)]


def build_trajectory_spec(tables: PlotTables) -> PlotSpec:
    """Return the plot of the `tables` from `fdmean.plot_data`."""
    labels = tables["labels"].iloc[0]
    trajectories = tables["trajectories"]
    # Trajectories of zeros and ones would only obscure the proportions, so they are not drawn.
    is_binary = trajectories["y"].isin((0, 1)).all()
    row_values = [] if is_binary else trajectories["y"]
    minimum, maximum = compute_axis_limits(tables["means"]["y"], row_values, margin_factor=4)
    strip_height = _STRIP_HEIGHT_FRACTION * (maximum - minimum or 1.0)
    trajectory_count = trajectories["line"].nunique()
    alpha = float(np.clip(3.5 / np.sqrt(trajectory_count + 1), 0.08, 0.6))

    categories = _assign_colours(tables["groups"])
    layers = []
    for index, category in enumerate(categories):
        if not is_binary:
            layers += _build_trajectory_layers(trajectories, category, alpha)
        layers += _build_mean_layers(tables["means"], category)
        strip_bottom = minimum - strip_height * (index + 2)
        layers += _build_visit_layers(tables, category, strip_bottom, strip_height)

    subject_count = tables["groups"]["subjects"].sum()
    if is_binary or trajectory_count == subject_count:
        subject_text = format_count(subject_count, "subject")
    else:
        subject_text = f"{trajectory_count:,} of {subject_count:,} subjects"
    return PlotSpec(
        layers,
        title=f"{subject_text}, group means (bold) and visit times (bars)",
        xlab=labels["x"],
        ylab=labels["y"],
        ylim=(minimum - strip_height * (len(categories) + 1), maximum),
        yticks=build_round_ticks(minimum, maximum),
        inches=(9, 5.4),
    )


def _assign_colours(groups: pd.DataFrame) -> list[_ColourCategory]:
    """Return a category for each of `groups`. If colours run out, the smaller groups share grey."""
    if len(groups) > len(COLOURS):
        named_groups = groups.nlargest(len(COLOURS) - 2, "subjects")
        colour_indices = list(range(len(named_groups)))
    else:
        named_groups = groups
        colour_indices = list(groups["rank"].argsort().argsort())
    categories = []
    for name, subject_count, colour_index in zip(
        named_groups["group"], named_groups["subjects"], colour_indices, strict=True
    ):
        label = f"{name} ({format_count(subject_count, 'subject')})"
        categories.append(_ColourCategory([name], name, label, COLOURS[colour_index]))
    remaining_groups = groups["group"].drop(named_groups.index).tolist()
    if remaining_groups:
        label = f"{len(remaining_groups):,} other groups"
        categories.append(_ColourCategory(remaining_groups, label, label, GREY))
    return categories


def _build_trajectory_layers(
    trajectories: pd.DataFrame, category: _ColourCategory, alpha: float
) -> list[Layer]:
    """Return a thin line of opacity `alpha` for each subject in `category`."""
    rows = category.select_rows(trajectories)
    return build_line_layers(
        "trajectories",
        build_layer_data(rows, id=rows["line"]),
        group=category.name,
        colour=category.colour,
        alpha=alpha,
        size=0.6,
        depth=0 if len(category.groups) > 1 else 2,
    )


def _build_mean_layers(means: pd.DataFrame, category: _ColourCategory) -> list[Layer]:
    """Return the mean of each group in `category`: bold, or thin if groups share the colour."""
    rows = category.select_rows(means)
    is_shared_colour = len(category.groups) > 1
    return build_line_layers(
        "means",
        build_layer_data(rows, id=rows["group"]),
        label=category.label,
        group=category.name,
        colour=category.colour,
        size=0.5 if is_shared_colour else 2.4,
        depth=1 if is_shared_colour else 3,
    )


def _build_visit_layers(
    tables: PlotTables, category: _ColourCategory, strip_bottom: float, strip_height: float
) -> list[Layer]:
    """Return the strip of `category`: a bar at each visit time, whose height shows its rows."""
    visits = category.select_rows(tables["visits"])
    height_fractions = 0.15 + 0.7 * visits["rows"] / visits["rows"].max()
    bar_bottoms = build_layer_data(visits.assign(y=strip_bottom))
    bars = build_vertical_segments(bar_bottoms, strip_bottom + strip_height * height_fractions)
    # Irregular visits are binned. Their bars touch, so that the bins do not resemble a schedule.
    has_common_design = category.select_rows(tables["groups"])["common"].all()
    width = 2.5 if has_common_design else 7
    return build_line_layers(
        "visits", bars, group=category.name, colour=category.colour, size=width
    )
