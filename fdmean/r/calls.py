"""The functions and methods that R can request by name. R passes their arguments by name too."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fdmean import api, datasets
from fdmean.local.rates import rates as compute_rates
from fdmean.pipeline.options import ESTIMATOR_CLASSES
from fdmean.r import result_calls
from fdmean.r.objects import build_effects_table, describe_curve, extract_description, to_r_object
from fdmean.r.packing import RDataFrame, RList
from fdmean.r.plot_specs import export_comparisons_plot, export_curve_plot, export_table_plot
from fdmean.r.times import infer_group_time_class, infer_time_class
from fdmean.results.loading import load
from fdmean.simulation import simulate
from fdmean.validation import ensure_list

_MAX_R_SEED = 2**31 - 1


def _run_estimation(
    api_function: Callable[..., Any],
    data: RDataFrame,
    method: Any,
    external_sources: list[dict[str, Any]] | None = None,
    **options: Any,
) -> RList:
    """Call `api_function`, such as `fit` or `compare`, on `data`, and return an R object."""
    if isinstance(method, dict):
        method = _build_method_options(**method)
    if external_sources:
        options["sources"] = result_calls.combine_sources(options["sources"], external_sources)
    result = api_function(data.frame, method=method, **options)
    return to_r_object(result, data.time_classes)


def _build_method_options(name: str, **options: Any) -> Any:
    """Return the options object, such as `Spline`, of the method `name`."""
    options_classes = {estimator.method: estimator.options_class for estimator in ESTIMATOR_CLASSES}
    return options_classes[name](**options)


def _describe_groups(data: RDataFrame, **columns: Any) -> RList:
    """Return `fdmean.describe` of `data`, with times in the R class of its time column."""
    groups = api.describe(data.frame, **columns)
    time_class = data.time_classes.get(columns["t"]) or infer_group_time_class(groups)
    return RList({"groups": groups}, time_class=time_class)


def _export_trajectories(data: RDataFrame, **options: Any) -> RList:
    """Return `fdmean.plot_data` of `data`, with times in the R class of its time column."""
    tables = api.plot_data(data.frame, **options)
    time_column = tables["labels"]["x"].item()
    time_class = data.time_classes.get(time_column) or infer_time_class(tables["trajectories"]["t"])
    return RList(tables, ["fdmean_trajectories"], time_class)


def _describe_reference(**options: Any) -> str:
    """Validate the reference with `options`, and return the text that R prints for it."""
    return extract_description(repr(result_calls.build_reference(**options)))


def _export_rates(**options: Any) -> pd.DataFrame:
    """Return `fdmean.rates` as a table of one row."""
    rates = compute_rates(**options)
    return pd.DataFrame([asdict(rates) | {"minimax": rates.minimax}])


def _simulate_study(**options: Any) -> pd.DataFrame:
    """Return `fdmean.simulate`, for `options` that may be R functions."""
    for name in ("process", "noise"):
        if callable(options.get(name)):
            options[name] = partial(_call_with_seed, options[name])
    if "source_means" in options:
        options["source_means"] = ensure_list(options["source_means"])
    return simulate(**options)


def _call_with_seed(r_function: Callable[..., Any], rng: np.random.Generator, t: np.ndarray) -> Any:
    """Call `r_function` on `t` with a seed from `rng`, because it uses R's random generator."""
    seed = int(rng.integers(_MAX_R_SEED))
    return r_function(seed, t)


def _export_summary(result: Any) -> RList:
    """Return the summary of `result` as an R object."""
    summary = result.summary()
    elements = {"title": summary.title, "notes": summary.notes, "text": str(summary)}
    return RList(elements, ["summary.fdmean"])


def _export_peak(curve: Any, **options: Any) -> pd.DataFrame:
    """Return the peak of `curve` as one row: an R column cannot hold a time and a height."""
    peak = curve.peak(**options)
    row = {}
    for quantity in ("time", "height"):
        row[quantity] = peak.loc[quantity, "estimate"]
        row[f"{quantity}_lower"] = peak.loc[quantity, "lower"]
        row[f"{quantity}_upper"] = peak.loc[quantity, "upper"]
    row["at_edge"] = peak["at_edge"].iloc[0]
    return pd.DataFrame([row])


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "fit": partial(_run_estimation, api.fit),
    "compare": partial(_run_estimation, api.compare),
    "compare_all": partial(_run_estimation, api.compare_all),
    "fit_all": partial(_run_estimation, api.fit_all),
    "fits_summary": lambda fits: _export_summary(result_calls.restore_fits(fits)),
    "fits_panels": result_calls.export_panels,
    "fits_save": lambda fits, path: result_calls.restore_fits(fits).save(path),
    "reference": _describe_reference,
    "describe": _describe_groups,
    "trajectories": _export_trajectories,
    "plot_spec": export_table_plot,
    "load": lambda path: to_r_object(load(path)),
    "dataset": lambda name: getattr(datasets, name)(),
    "rates": _export_rates,
    "simulate": _simulate_study,
}

# Each takes the result as its first argument. Any other name calls the result's method unchanged.
METHODS: dict[str, Callable[..., Any]] = {
    "name": lambda curve: {"name": curve.name, "text": describe_curve(curve)},
    "predict": lambda curve, t: curve.predict(t).rename_axis("t").to_frame(),
    "fitted": lambda fit: fit.fitted().to_numpy(),
    "residuals": lambda fit: fit.residuals().to_numpy(),
    "estimates": lambda curve, **options: curve.estimates(**options).reset_index(drop=True),
    "effects": build_effects_table,
    "summary": _export_summary,
    "peak": _export_peak,
    "components": result_calls.export_components,
    "plot_spec": export_curve_plot,
    "comparisons_plot_spec": export_comparisons_plot,
    "predict_subjects": lambda fit, rows, **options: fit.predict_subjects(rows.frame, **options),
    "local_fits": result_calls.export_local_regressions,
}
