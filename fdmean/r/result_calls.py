"""R's calls for external sources, `fit_all`, principal components and local regressions.

R passes the arguments by name. A serialized fit is a dict of the arguments of `_restore_fit`.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from fdmean import api
from fdmean.exceptions import DataError
from fdmean.plotting.components import build_components_spec
from fdmean.preprocessing.reference import Reference, reference
from fdmean.r.cache import load_from_bytes
from fdmean.r.packing import RDataFrame, RList
from fdmean.r.plot_specs import export_plot_spec
from fdmean.r.times import RTimeClass
from fdmean.results.fit import Fit
from fdmean.results.fits import Fits
from fdmean.validation import ensure_list

_REFIT_TOLERANCE = 1e-8  # Relative to the largest absolute value of the curve.


def build_reference(table: RDataFrame, **options: Any) -> Reference:
    """Return `fdmean.reference` of an R `table`."""
    return reference(table.frame, **options)


def combine_sources(group_labels: Any, external_sources: list[dict[str, Any]]) -> list[Any]:
    """Return the argument ``sources=`` for `group_labels` and `external_sources`.

    Each external source has a ``name``, which may be "", and either a ``fit`` or a ``reference``.
    """
    sources = ensure_list(group_labels)
    for external_source in external_sources:
        name = external_source["name"]
        if "fit" in external_source:
            sources.append({name: _restore_fit(**external_source["fit"])})
        else:
            sources.append({name: build_reference(**external_source["reference"])})
    return sources


def _restore_fit(state: bytes, rows: dict[str, bytes] | None) -> Fit:
    """Return the fit with the JSON `state` and, unless None, the target's `rows`."""
    return load_from_bytes(state, tuple((rows or {}).items()))


def restore_fits(fits: list[dict[str, Any]]) -> Fits:
    """Return the serialized `fits` as a result of `fit_all`."""
    return Fits(_restore_fit(**serialized_fit) for serialized_fit in fits)


def export_panels(
    fits: list[dict[str, Any]], time: Any, style: str, **options: Any
) -> dict[str, Any]:
    """Return the panel grid of the serialized `fits`. `time` has their `RTimeClass`'s fields."""
    grid = restore_fits(fits)._build_panels(None, style=style, **options)
    styled_grid = grid.apply_style(style)
    time_class = RTimeClass(*time) if time else None
    panels = [RList(export_plot_spec(spec), time_class=time_class) for spec in styled_grid.panels]
    return vars(styled_grid) | {"panels": panels}


def export_components(fit: Fit, k: Any, part: str, **options: Any) -> Any:
    """Return one `part` of the first `k` principal components of `fit`.

    "scores" needs the option ``rows``, "plot_spec" needs ``style``, and "curves" and "all" ``t``.
    """
    components = fit.components(k)
    if part == "scores":
        return components.scores(options["rows"].frame).rename_axis("subject")
    if part == "plot_spec":
        return export_plot_spec(build_components_spec(components.plot_data()), options["style"])
    curves = components.predict(options["t"]).rename_axis("t")
    if part == "curves":
        return curves
    variances = components.variances.to_frame().assign(share=components.shares)
    return {"curves": curves, "variances": variances, "text": str(components)}


def export_local_regressions(fit: Any, data: RDataFrame) -> pd.DataFrame:
    """Return a row for each coefficient of each local regression of `fit`.

    R's object holds no rows of the sources, so the fit is repeated on `data`.
    """
    records = []
    for regression in _refit_local(fit, data.frame).local_fits():
        start, end = regression.interval
        estimates = regression.params
        has_residual_df = regression.df_resid > 0
        standard_errors = regression.bse if has_residual_df else np.full(len(estimates), np.nan)
        identifiers = regression.repeat + 1, regression.stage, start, end, int(regression.nobs)
        for power, (estimate, se) in enumerate(zip(estimates, standard_errors, strict=True)):
            records.append((*identifiers, power, estimate, se))
    columns = ["repetition", "stage", "start", "end", "rows", "power", "estimate", "se"]
    table = pd.DataFrame(records, columns=columns)
    time_axis = fit.state.metadata.schema.time_axis
    return table.assign(
        start=time_axis.from_scaled(table["start"]), end=time_axis.from_scaled(table["end"])
    )


def _refit_local(fit: Any, table: pd.DataFrame) -> Fit:
    """Repeat `fit` on `table` with the same options, and verify that the curve is the same."""
    method = fit.state.model.get_regression_options()
    metadata = fit.state.metadata
    schema = metadata.schema
    target, *sources = schema.group_labels
    columns = asdict(schema.columns)
    del columns["paired"]
    missing_codes = {"y": columns.pop("y_codes"), "t": columns.pop("t_codes")}
    repeated_fit = api.fit(
        table,
        target,
        sources=sources,
        method=method,
        domain=schema.time_axis.from_scaled([0, 1]),
        seed=metadata.seed,
        missing=missing_codes,
        **columns,
    )
    original_curve = fit.predict()
    repeated_curve = repeated_fit.predict().reindex(original_curve.index)
    tolerance = _REFIT_TOLERANCE * original_curve.abs().max()
    if not np.allclose(original_curve, repeated_curve, rtol=0, atol=tolerance):
        raise DataError(
            "`data` gives a different curve. Pass the table that the fit was made from.",
            code="mismatched-rows",
        )
    return repeated_fit
