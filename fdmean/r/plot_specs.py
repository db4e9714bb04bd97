"""Plot specifications as R lists, for R/draw_base.R and R/draw_ggplot.R.

R passes the arguments of the calls by name.
"""

from typing import Any

from fdmean.plotting.curves import build_curve_pair_spec, build_curve_spec
from fdmean.plotting.fit_diagnostics import build_borrowing_spec, build_plan_spec
from fdmean.plotting.power import build_power_spec
from fdmean.plotting.spec import PlotSpec
from fdmean.plotting.trajectories import build_trajectory_spec
from fdmean.r.objects import format_key
from fdmean.r.packing import RDataFrame, RList
from fdmean.validation import ensure_list


def export_curve_plot(
    curve: Any, curves: bool, against: Any, layers: Any, style: str, **options: Any
) -> dict[str, Any]:
    """Return the plot of `curve`. `options` are those of its ``plot_data``.

    `against` selects the plot of residuals instead, and `curves` that of a comparison's groups.
    """
    if against is not None:
        return export_plot_spec(curve._build_residual_spec(against), style)
    build_spec = build_curve_pair_spec if curves else build_curve_spec
    spec = build_spec(curve.plot_data(**options), layers, style)
    return export_plot_spec(spec, style)


def export_comparisons_plot(
    comparisons: Any, curves: bool, which: Any, style: str, **options: Any
) -> dict[str, Any]:
    """Return the plot of the contrasts in `comparisons`, or of its groups if `curves` is true.

    `which` selects among them by their names in the R list.
    """
    if which is not None:
        keys = comparisons.curves if curves else comparisons
        key_by_name = {format_key(key): key for key in keys}
        which = [key_by_name.get(str(name), name) for name in ensure_list(which)]
    return export_plot_spec(comparisons._build_plot_spec(curves, which, **options), style)


def export_table_plot(
    kind: str, tables: dict[str, RDataFrame], style: str, y: Any, measure: str = "error"
) -> RList:
    """Return the plot of `tables` of the `kind` "trajectories", "power", "plan" or "borrowing".

    `y` is the name of the outcome in a plan, or of the effect in a power table.
    """
    frames = {name: table.frame for name, table in tables.items()}
    time_class = None
    if kind == "trajectories":
        spec = build_trajectory_spec(frames)
        time_class = tables["visits"].time_classes.get("t")
    elif kind == "power":
        spec = build_power_spec(frames["table"], y or "Difference")
    elif kind == "plan":
        spec = build_plan_spec(frames["table"], measure, y or "y")
    else:
        spec = build_borrowing_spec(frames["table"].set_index("source"))
    return RList(export_plot_spec(spec, style), time_class=time_class)


def export_plot_spec(spec: PlotSpec, style: str = "colour") -> dict[str, Any]:
    """Return the fields of `spec` and of its layers as dictionaries, in `style`."""
    styled_spec = spec.apply_style(style)
    return vars(styled_spec) | {"layers": [vars(layer) for layer in styled_spec.layers]}
