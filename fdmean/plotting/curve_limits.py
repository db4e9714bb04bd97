"""The scale and limits of the y axis in plots of curves."""

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.plotting.layers import compute_axis_limits, filter_near_range
from fdmean.plotting.spec import PlotTables

_CURVE_TABLE_NAMES = ("curve", "fine_curve", "outer", "target_only", "observed")
# A ratio's axis ends within this factor of its extreme estimates.
_RATIO_AXIS_FACTOR = 5
# The axis extends by at most these multiples of its range to include each kind of value.
_FORECAST_MARGIN_FACTOR = 1.5
_ROW_MARGIN_FACTOR = 1.5
_SOURCE_MARGIN_FACTOR = 0.75


def collect_curve_values(curve: pd.DataFrame) -> Floats:
    """Return the estimates and any confidence limits of `curve` as one flat array."""
    return curve.filter(["estimate", "lower", "upper"]).to_numpy().ravel()


def is_ratio(tables: PlotTables) -> bool:
    """Return whether the curve is a ratio: its reference value is 1 and no value is negative.

    This includes an exponentiated difference.
    """
    if tables["labels"]["reference"].item() != 1:
        return False
    return bool(collect_curve_values(tables["curve"]).min() >= 0)


def compute_y_limits(tables: PlotTables) -> tuple[float, float]:
    """Return y limits that show the curves in `tables`.

    Outlying rows and distant sources are excluded, because they would flatten the curves.
    """
    curve_values = [
        _clip_forecast_limits(tables[name]) for name in _CURVE_TABLE_NAMES if name in tables
    ]
    required_values = np.concatenate([tables["labels"]["reference"], *curve_values])
    row_values = tables["rows"]["y"] if "rows" in tables else []
    minimum, maximum = compute_axis_limits(required_values, row_values, _ROW_MARGIN_FACTOR)
    if is_ratio(tables):  # With few events, the band of a ratio is almost unbounded.
        estimates = np.append(tables["curve"]["estimate"], 1)
        minimum = max(minimum, estimates[estimates > 0].min() / _RATIO_AXIS_FACTOR)
        maximum = min(maximum, estimates.max() * _RATIO_AXIS_FACTOR)
    if "sources" not in tables:
        return minimum, maximum
    source_values = tables["sources"]["y"]
    nearby_values = filter_near_range(source_values, minimum, maximum, _SOURCE_MARGIN_FACTOR)
    return compute_axis_limits([minimum, maximum, *nearby_values])


def _clip_forecast_limits(curve: pd.DataFrame) -> Floats:
    """Return the values of `curve`, with a forecast's band clipped near the other values."""
    values = collect_curve_values(curve)
    if "followed" not in curve:
        return values
    forecast_mask = (curve["followed"] == 0) & curve["extrapolated"]
    required_values = np.append(collect_curve_values(curve[~forecast_mask]), curve["estimate"])
    minimum, maximum = compute_axis_limits(required_values)
    margin = _FORECAST_MARGIN_FACTOR * (maximum - minimum)
    return np.clip(values, minimum - margin, maximum + margin)
