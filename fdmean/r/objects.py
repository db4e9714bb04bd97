"""Conversion of fits and comparisons to the R package's objects, which are plain R lists.

R's users save these lists, so the names of their elements must not change.
"""

from typing import Any

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.preprocessing import TableSchema
from fdmean.r.packing import RList
from fdmean.r.times import RTimeClass, infer_group_time_class
from fdmean.results.comparison import Comparison
from fdmean.results.comparisons import Comparisons
from fdmean.results.curve import Curve
from fdmean.results.fit import Fit
from fdmean.results.fits import Fits
from fdmean.results.loading import LoadedResult
from fdmean.serialization import json_format

_PREVIEW_TIME_COUNT = 6


def to_r_object(result: LoadedResult, time_classes: dict[str, RTimeClass] | None = None) -> RList:
    """Return `result` as an R object.

    `time_classes` has the R class of each time column, if the input table came from R.
    """
    if isinstance(result, Fits):
        fits = {str(label): to_r_object(fit, time_classes) for label, fit in result.items()}
        return RList(fits, ["fdmean_fits"])
    if not isinstance(result, Fit | Comparison | Comparisons):
        raise DataError(
            f"result must be a fit or a comparison, not a {type(result).__name__}.",
            code="invalid-argument",
        )
    time_column = str(result.state.metadata.schema.columns.t)
    time_class = (time_classes or {}).get(time_column) or infer_group_time_class(result.groups)
    if isinstance(result, Comparisons):
        elements = _build_comparisons_elements(result, time_classes)
        return RList(elements, ["fdmean_comparisons"], time_class)
    elements = _build_curve_elements(result, time_class)
    if isinstance(result, Comparison):
        elements["p_value"] = result.p_value
        return RList(elements, ["fdmean_comparison", "fdmean_curve"], time_class)
    elements["rows"] = result.to_arrays()
    return RList(elements, ["fdmean_fit", "fdmean_curve"], time_class)


def _build_curve_elements(
    result: Fit | Comparison, time_class: RTimeClass | None
) -> dict[str, Any]:
    """Return the elements that the R objects of a fit and of a comparison share."""
    schema = result.state.metadata.schema
    return {
        "method": result.state.method,
        "family": result.family,
        "groups": result.groups,
        "columns": tuple(map(str, schema.columns.names)),
        "factors": _list_factor_columns(schema),
        "time": {"column": str(schema.columns.t), "style": time_class and tuple(time_class)},
        "brief": _build_preview(result),
        "state": json_format.serialize_state(result.state).encode(),
    }


def _build_comparisons_elements(
    result: Comparisons, time_classes: dict[str, RTimeClass] | None
) -> dict[str, Any]:
    """Return the elements of the R object of `compare_all`'s `result`."""
    comparisons = {
        format_key(key): to_r_object(comparison, time_classes) for key, comparison in result.items()
    }
    elements = {"p_value": result.p_value, "comparisons": comparisons, "tests": result.tests()}
    first_comparison = next(iter(comparisons.values()))
    for name in ("method", "family", "columns", "factors", "time"):
        elements[name] = first_comparison.elements[name]
    return elements | {"groups": result.groups, "state": result.to_json().encode()}


def _list_factor_columns(schema: TableSchema) -> list[str]:
    """Return the columns in which R must replace codes that have value labels by those labels."""
    names = [str(covariate.name) for covariate in schema.covariates if covariate.levels]
    if schema.columns.group is not None and isinstance(schema.group_labels[0], str):
        names.append(str(schema.columns.group))
    return names


def _build_preview(result: Fit | Comparison) -> dict[str, Any]:
    """Return what R prints for `result` without Python. The summary would need another fit."""
    has_standard_errors = result._curve.error_spline is not None
    curve = result.estimates() if has_standard_errors else result.predict().to_frame()
    positions = np.linspace(0, len(curve) - 1, _PREVIEW_TIME_COUNT)
    row_indices = np.unique(positions.round().astype(int))
    schema = result.state.metadata.schema
    has_effects = schema.covariates or schema.baseline_time is not None
    return {
        "title": describe_curve(result),
        "curve": curve.iloc[row_indices].rename_axis("t"),
        "effects": build_effects_table(result) if has_effects else None,
    }


def format_key(key: Any) -> str:
    """Return a group, or a pair of groups, as the name of an element of an R list."""
    return " - ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def extract_description(representation: str) -> str:
    """Return the description in a `representation` of the form "<Class: description>"."""
    return representation.partition(": ")[2][:-1]


def describe_curve(curve: Curve) -> str:
    """Return the name and the time range of `curve`, as one line."""
    return extract_description(Curve.__repr__(curve))


def build_effects_table(result: Any, **options: Any) -> pd.DataFrame:
    """Return the effects with their scale as a column, since R's columns have no axis name."""
    effects = result.effects(**options)
    return effects.assign(scale=effects.columns.name)
