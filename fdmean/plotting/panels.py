"""Grids of plots: a panel for each group, with one legend and one pair of axis labels."""

import math
from dataclasses import dataclass, replace
from typing import Any

from fdmean.plotting.curves import build_curve_spec
from fdmean.plotting.spec import GREY, Layer, PlotSpec, PlotTables

MAX_PANELS = 100


@dataclass(frozen=True, eq=False)
class PanelGridSpec:
    """Plot specifications in a grid, in row-major order. R reads the fields by name."""

    panels: list[PlotSpec]
    columns: int  # The number of columns.
    same_scale: bool  # Whether the panels share their y axis.

    def apply_style(self, style: str) -> "PanelGridSpec":
        """Return the grid in `style`. Every style retains the titles, which name the groups."""
        panels = [replace(panel.apply_style(style), title=panel.title) for panel in self.panels]
        return replace(self, panels=panels)


def build_curve_panels(
    tables_by_group: dict[str, PlotTables], layer_names: Any, style: str, same_scale: bool
) -> PanelGridSpec:
    """Return a grid with a panel for each group's ``plot_data`` in `tables_by_group`."""
    if layer_names is None:
        layer_names = ["marks"] if style == "journal" else ["rows", "target_only", "marks"]
    panels = []
    for name, tables in tables_by_group.items():
        spec = build_curve_spec(tables, layer_names, style)
        layers = [_apply_panel_aesthetics(layer) for layer in spec.layers]
        panels.append(replace(spec, layers=layers, title=name, top=None))
    if same_scale:
        minima, maxima = zip(*(panel.ylim for panel in panels if panel.ylim), strict=True)
        shared_ylim = min(minima), max(maxima)
        panels = [replace(panel, ylim=shared_ylim) for panel in panels]
    column_count = len(panels) if len(panels) < 4 else math.ceil(math.sqrt(len(panels)))
    return PanelGridSpec(panels, column_count, same_scale)


def _apply_panel_aesthetics(layer: Layer) -> Layer:
    """Return `layer` with a label and aesthetics that suit a small panel and a shared legend."""
    if layer.role == "sources":
        return replace(layer, label="Sources", group=None, colour=GREY, alpha=0.6, size=0.7)
    if layer.role == "rows":
        return replace(layer, label="Rows", size=2.0, alpha=0.25)
    if layer.role == "estimate" and layer.label:
        return replace(layer, size=1.6)
    return layer
