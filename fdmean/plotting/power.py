"""The plot specification of a two-arm study's power."""

from dataclasses import replace
from itertools import cycle

import pandas as pd

from fdmean.plotting.layers import build_layer_data, build_reference_line, build_round_ticks
from fdmean.plotting.spec import COLOURS, Layer, PlotSpec

_CONVENTIONAL_POWER_PERCENT = 80


def build_power_spec(table: pd.DataFrame, effect_name: str) -> PlotSpec:
    """Return power against sample size, with a line for each ``difference`` in `table`.

    Each legend entry starts with `effect_name`, as in "Difference of 2".
    """
    data = build_layer_data(table.assign(percent=100 * table["power"]), y="percent", x="subjects")
    layers = []
    for (difference, studies), colour in zip(data.groupby("difference"), cycle(COLOURS)):
        label = f"{effect_name} of {difference:g}"
        line = Layer("estimate", "line", studies, label, group=label, colour=colour, size=1.8)
        markers = replace(line, geometry="point", size=5)
        if len(studies) > 1:
            layers += [line, replace(markers, label=None)]
        else:
            layers.append(markers)
    layers.append(build_reference_line(_CONVENTIONAL_POWER_PERCENT))
    return PlotSpec(
        layers,
        title="Power of a future study",
        xlab="Subjects in each group",
        ylab="Power (%)",
        ylim=(0, 100),
        yticks=build_round_ticks(0, 100),
    )
