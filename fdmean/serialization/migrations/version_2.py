"""Convert the plain data of format version 2 to version 3."""

from typing import Any

import numpy as np

from fdmean.core.arrays import Floats

SavedValues = dict[str, Any]

# By kind, the keys that a version 2 state may lack, each with the value that its absence means.
_OPTIONAL_KEYS: dict[str, SavedValues] = {
    "borrowing": {"lag": np.nan},
    "census": {"replicates": None, "units": None, "no_baseline": None, "without_rows": []},
    "columns": {
        "exposure": None,
        "y_codes": None,
        "t_codes": None,
        "cluster": None,
        "paired": False,
        "skip_checks": [],
    },
    "comparison": {"scale": "difference", "comparisons": 1, "effective_tests": 1.0},
    "contrast": {
        "dropout": [None, None],
        "visit_df": None,
        "errors": None,
        "converged": True,
        "iteration_count": 0,
    },
    "covariate": {"source_levels": []},
    "effects": {"root": None, "baseline_times": None},
    "layout": {"ranks": [], "baseline": None},
    "setting": {
        "family_asked": None,
        "source_rows": None,
        "change_baseline": None,
        "crude_rates": None,
        "outcome_moments": None,
    },
    "source_prior": {"unproven": 0.0, "relative_subject_covariance": None},
    "spline_fit": {
        "at_average_covariates": None,
        "effects_with_baseline": None,
        "converged": True,
        "iteration_count": 0,
    },
    "standardisation": {
        "family": "gaussian",
        "event_size": 0.0,
        "typical_exposure": 1.0,
        "most_visits": np.inf,
        "exact_times": [],
    },
    "support": {"seen": None, "period": None, "schedule": None, "attendance": None},
    "time_axis": {"explicit_ends": [False, False]},
    "time_type": {"wall_clock": False},
    "visit_fit": {"converged": True, "iteration_count": 0},
}
_OPTIONAL_B_SPLINE_KEYS = {
    "family": "gaussian",
    "visit_df": None,
    "reserve": 0,
    "bound_intervals": None,
}

# Version 2 estimated neither of these, so a migrated prior has version 3's initial values.
_DEVIATION_KERNEL_COUNT = 8
_LOG_SCALE_VARIANCE = 1.0


def migrate_version_2(plain_data: Any) -> Any:
    """Return a version 2 state, or any part of one, in version 3."""
    if isinstance(plain_data, list):
        return [migrate_version_2(item) for item in plain_data]
    if not isinstance(plain_data, dict):
        return plain_data
    values = {key: migrate_version_2(value) for key, value in plain_data.items()}
    values = _OPTIONAL_KEYS.get(values["is"], {}) | values
    match values["is"]:
        case "curve" if "degree" in values:
            values = _OPTIONAL_B_SPLINE_KEYS | values
        case "comparison":
            has_covariance_type = values["contrast"]["errors"] is not None
            values.setdefault("method", "visits" if has_covariance_type else "spline")
        case "spline_fit":
            values = _migrate_spline_fit(values)
        case "fit":
            setting = values["setting"]
            setting["outcome_moments"] = setting["outcome_moments"] or _get_moments(values["model"])
    return values


def _get_moments(model: SavedValues) -> list[float] | None:
    """Return the mean and SD of y if `model` was standardized by them, and otherwise None."""
    if model["is"] != "spline_model":
        return None
    scaling = model["fit"]["standardisation"]
    return [scaling["centre"], scaling["scale"]] if scaling["family"] == "gaussian" else None


def _migrate_spline_fit(fit: SavedValues) -> SavedValues:
    """Convert the basis, the noise variance and the source prior. The curves do not change."""
    source_prior = fit["source_prior"]
    if source_prior is not None:
        source_prior = _migrate_source_prior(_compute_within_variance(fit), **source_prior)
    retained_values = {key: value for key, value in fit.items() if key != "resolution"}
    return retained_values | {
        "visit_times": None,
        "variance_components": [],
        "subject_detail": None,
        "noise_variance": _compute_noise_by_break(fit),
        "source_prior": source_prior,
    }


def _compute_noise_by_break(fit: SavedValues) -> Floats:
    """Convert the noise variance from one value per random-effect interval to one per break.

    A break between two of those intervals gets their mean, since it is nearest to rows of both.
    """
    curve = fit["curve"]
    breaks = curve["knots"][curve["degree"] : -curve["degree"]]
    knot_indices = np.searchsorted(breaks, fit["random_effect_knots"])
    by_knot_interval = np.repeat(fit["noise_variance"], np.diff(knot_indices))
    padded = np.pad(by_knot_interval, 1, "wrap" if curve["periodic"] else "edge")
    return (padded[:-1] + padded[1:]) / 2


def _compute_within_variance(fit: SavedValues) -> float:
    """Return the variance of a target row about its subject's level, averaged over time."""
    covariance = fit["random_effect_covariance"]
    return float(covariance.diagonal().mean() - covariance.mean() + fit["noise_variance"].mean())


def _migrate_source_prior(
    within_variance: float,
    templates: Floats,
    template_covariances: Floats,
    shared_error_loadings: Floats,
    template_sets: Floats,
    unproven: Floats | float,
    relative_subject_covariance: Floats | None,
    **other_values: Any,
) -> SavedValues:
    """Convert templates, (size, template_count), to their weighted mean and their covariance.

    Each template is the mean curve of similar sources, and becomes one source. Its error has an
    independent part, `template_covariances`, and `shared_error_loadings` on a common one.
    """
    weights = template_sets[-1]  # The last set contains every template.
    template_count = len(weights)
    centered_templates = templates - templates.mean(axis=0)
    mean = centered_templates @ weights

    shared_loadings = np.tensordot(weights, shared_error_loadings, 1)
    independent_covariance = np.tensordot(weights**2, template_covariances, 1)

    deviations = centered_templates.T - mean
    between_covariance = deviations.T @ deviations / max(template_count - 1, 1)
    return other_values | {
        "mean": mean,
        "covariance": independent_covariance + shared_loadings @ shared_loadings.T,
        "between_covariance": between_covariance,
        "subject_covariance": relative_subject_covariance,
        "within_variance": within_variance,
        "log_weight_offsets": np.zeros(_DEVIATION_KERNEL_COUNT),
        "log_scale_variance": _LOG_SCALE_VARIANCE,
        "source_count": template_count,
        "missing_se_fraction": float(np.sum(weights * unproven)),
    }
