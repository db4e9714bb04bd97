"""The plot specification of a group's principal components."""

from itertools import cycle

from fdmean.plotting.layers import build_layer_data, build_reference_line
from fdmean.plotting.spec import COLOURS, Layer, PlotSpec, PlotTables


def build_components_spec(tables: PlotTables) -> PlotSpec:
    """Return a line for each component in `tables`, with its share of variance in the legend."""
    labels = tables["labels"].iloc[0]
    components = tables["curves"].groupby("component", sort=False)
    layers = []
    for (name, curve), colour in zip(components, cycle(COLOURS)):
        label = f"{name} ({curve['share'].iloc[0]:.1%})"
        data = build_layer_data(curve, "value")
        layers.append(Layer("means", "line", data, label, str(name), colour, size=2))
    layers.append(build_reference_line(0.0))
    return PlotSpec(layers, labels["title"], labels["x"], "Change in the curve for a score of 1")
