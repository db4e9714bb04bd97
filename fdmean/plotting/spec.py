"""Plot specifications: plain data that matplotlib, base R and ggplot2 draw without computing.

R reads the fields of `Layer` and `PlotSpec` by name.
"""

from dataclasses import dataclass, replace

import pandas as pd

from fdmean.exceptions import DataError
from fdmean.messages import quote_value

PlotTables = dict[str, pd.DataFrame]  # The result of a ``plot_data`` call.

# The keys are the palette of Okabe and Ito, which stays distinct under the common kinds of colour
# blindness. The values are the grey and the dash pattern that replace them in the journal style.
_JOURNAL_AESTHETICS = {
    "#0072B2": ("#000000", "solid"),
    "#D55E00": ("#555555", "42"),
    "#009E73": ("#999999", "solid"),
    "#CC79A7": ("#333333", "1242"),
    "#E69F00": ("#777777", "82"),
    "#56B4E9": ("#888888", "22"),
    "#000000": ("#111111", "12"),
    "#C9B800": ("#AAAAAA", "1343"),
}
COLOURS = tuple(_JOURNAL_AESTHETICS)
BLUE = COLOURS[0]
RED = COLOURS[1]
GREY = "#8C8C8C"
DARK_GREY = "#333333"


@dataclass(frozen=True, eq=False)
class Layer:
    """One geometry with fixed aesthetics. A "line" or "ribbon" is drawn for each ``id`` in `data`.

    The geometries are "line", "point", "text" (from the column ``text``), "rule" (a horizontal
    line at ``y``), "ribbon" (from ``y`` to ``y2``) and "span" (a ribbon of the panel's height).
    """

    role: str  # What the layer shows, such as "estimate" or "band".
    geometry: str
    data: pd.DataFrame
    label: str | None = None  # The legend entry.
    group: str | None = None  # The category that `colour` identifies, if any.
    colour: str = DARK_GREY
    alpha: float = 1.0
    size: float = 1.0  # The line width or marker diameter, in points.
    dashes: str = "solid"  # Or the lengths of alternating dashes and gaps, as in R's ``lty``.
    shape: str = "circle"  # Or "square" or "ring".
    depth: int = 2  # Layers of greater depth are drawn on top.


@dataclass(frozen=True, eq=False)
class PlotSpec:
    """Layers in legend order, and axes. The backend chooses any limits or ticks that are None."""

    layers: list[Layer]
    title: str
    xlab: str
    ylab: str
    xlim: tuple[float, float] | None = None
    ylim: tuple[float, float] | None = None
    xticks: pd.DataFrame | None = None  # Columns ``at`` and ``text``, as are `yticks` and `top`.
    yticks: pd.DataFrame | None = None
    log: str = ""  # The logarithmic axes: "x", "y" or "xy".
    top: pd.DataFrame | None = None  # The ticks of a secondary x axis along the top.
    toplab: str = ""
    inches: tuple[float, float] = (9.0, 4.8)  # The width and height of a new figure.

    def apply_style(self, style: str) -> "PlotSpec":
        """Return the specification in `style`.

        "journal" uses greys and dash patterns, and omits the title because a caption replaces it.
        """
        if style not in ("colour", "color", "journal"):
            raise DataError(
                f'style must be "colour" or "journal", but it is {quote_value(style)}.',
                code="invalid-argument",
            )
        if style != "journal":
            return self
        layers = [_apply_journal_style(layer) for layer in self.layers]
        return replace(self, layers=layers, title="", inches=(6.5, 0.85 * self.inches[1]))


def _apply_journal_style(layer: Layer) -> Layer:
    """Return `layer` in grey. A solid line that its colour identified also gets a dash pattern."""
    grey, dashes = _JOURNAL_AESTHETICS.get(layer.colour, (layer.colour, "solid"))
    if layer.geometry == "span":
        grey = GREY
    is_identified_by_colour = layer.role in ("estimate", "sources", "means") and layer.group
    if is_identified_by_colour and layer.dashes == "solid":
        return replace(layer, colour=grey, dashes=dashes)
    return replace(layer, colour=grey)
