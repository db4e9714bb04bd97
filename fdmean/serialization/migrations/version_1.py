"""Convert the plain data of format version 1 to version 2."""

from typing import Any

SavedValues = dict[str, Any]

# Each version 1 kind's new name, and its renamed keys. Any other kind only becomes lower case.
_RENAMED_KINDS: dict[str, tuple[str, dict[str, str]]] = {
    "FitState": ("fit", {}),
    "ComparisonState": ("comparison", {}),
    "Layout": ("layout", {"labels": "groups", "axis": "time_axis"}),
    "TimeAxis": ("time_axis", {"clock": "time_type"}),
    "Clock": ("time_type", {}),
    "Dropout": ("dropout", {"curve": "observed_mean", "at": "widest"}),
    "SplineModel": ("spline_model", {}),
    "SplineFit": ("spline_fit", {}),
    "Scaling": ("standardisation", {}),
    "LocalModel": ("local_model", {}),
    "Local": ("local_options", {}),
    "LocalReport": ("local_report", {}),
}
_VERSION_1_TIME_RESOLUTION = 2**15  # Exit times were integer multiples of its reciprocal.


def migrate_version_1(plain_data: Any) -> Any:
    """Return a version 1 state, or any part of one, in version 2."""
    if isinstance(plain_data, list):
        return [migrate_version_1(item) for item in plain_data]
    if not isinstance(plain_data, dict):
        return plain_data
    values = {key: migrate_version_1(value) for key, value in plain_data.items()}
    kind = values.pop("is")
    match kind:
        case "float":
            return float(values["value"])
        case "Curve":
            values = _migrate_curve(**values)
        case "SplineFit":
            values = _migrate_spline_fit(values)
        case "Support":
            values["exits"] = values["exits"] / _VERSION_1_TIME_RESOLUTION
        case "Contrast":
            values["df"] = values.pop("difference")["df"]
        case "FitState" | "ComparisonState":
            period_owner = values.get("model", values)
            values["setting"]["layout"]["time_axis"]["period"] = period_owner.pop("period", None)
    new_kind, renamed_keys = _RENAMED_KINDS.get(kind, (kind.lower(), {}))
    return {"is": new_kind} | {renamed_keys.get(key, key): value for key, value in values.items()}


def _migrate_curve(mean: Any, errors: Any, df: float) -> SavedValues:
    """Flatten a curve, whose `mean` and `errors` held the attributes of SciPy's splines."""
    is_piecewise_polynomial = {"ppoly": True, "bspline": False}[mean["is"]]
    if is_piecewise_polynomial:
        return {"knots": mean["x"], "coefficients": mean["c"]}
    return {
        "knots": mean["t"],
        "degree": mean["k"],
        "periodic": mean["extrapolate"] == "periodic",
        "coefficients": mean["c"],
        "covariance_root": errors and errors["c"],
        "df": df,
    }


def _migrate_spline_fit(values: SavedValues) -> SavedValues:
    """Convert a spline fit from the standardized scale to the units of the data."""
    basis = values["basis"]
    scaling = values["scaling"]
    y_scale = scaling["scale"] or 1.0
    effect_scales = scaling["scale"] / scaling["x_scale"]
    basis_size = len(basis["breaks"]) + 2
    return {
        "curve": values["curve"],
        "effects": values["effects"]["estimate"],
        "effects_root": values["errors"][basis_size:] * effect_scales[:, None],
        "standardisation": scaling,
        "range": [basis["start"], basis["end"]],
        "time_warps": basis["clocks"],
        "resolution": basis["resolution"],
        "random_effect_knots": basis["breaks"][basis["hats"]],
        "random_effect_covariance": values["covariance"]["curve"][0] * y_scale**2,
        "noise_variance": values["covariance"]["noise"][0] * y_scale**2,
        "borrowing": values["borrowing"],
        "source_prior": values["prior"] and _migrate_source_prior(values["prior"], y_scale),
    }


def _migrate_source_prior(prior: SavedValues, y_scale: float) -> SavedValues:
    """Convert a source prior from the standardized scale to the units of y."""
    return {
        "is": "source_prior",
        "templates": prior["templates"] * y_scale,
        "template_covariances": prior["own"] * y_scale**2,
        "shared_error_loadings": prior["shared"] * y_scale,
        "template_sets": prior["blends"],
    }
