"""The saved format's kinds and keys, and the classes that they map to. See docs/saving.md.

Kinds and keys are fixed once released; classes and fields may be renamed at will. The package
`migrations` gives older files the keys that they lack.
The parameters of the ``_decode_*`` functions are saved keys.
"""

from dataclasses import asdict
from typing import Any

import numpy as np

from fdmean import state
from fdmean.core import support
from fdmean.core.arrays import Floats
from fdmean.core.families import FAMILIES
from fdmean.core.scaling import Scaling
from fdmean.estimators.estimates import (
    BorrowingDiagnostics,
    CovariateEffects,
    DropoutDiagnostic,
    GroupContrast,
    VarianceComponent,
)
from fdmean.estimators.mmrm.fitted import MmrmArmFit
from fdmean.estimators.mmrm.method import MmrmModel
from fdmean.estimators.spline.likelihood.subject_detail import SubjectDetail
from fdmean.estimators.spline.method import SplineModel
from fdmean.estimators.spline.priors.source_prior import SourcePrior
from fdmean.estimators.spline.state import SplineState
from fdmean.inference.change_baseline import ChangeBaseline
from fdmean.inference.curve import NumericCurve, replace_coefficients
from fdmean.local import Local, LocalReport
from fdmean.local.method import LocalModel
from fdmean.preprocessing import Columns, GroupCounts, TableSchema
from fdmean.preprocessing.parsing.covariates import Covariate
from fdmean.preprocessing.parsing.time_axis import TimeAxis
from fdmean.preprocessing.parsing.time_type import TimeType
from fdmean.serialization.codec import TypeCodec, build_dataclass_codec

SavedValues = dict[str, Any]


def _encode_curve(curve: NumericCurve) -> SavedValues:
    """Flatten a curve, whose mean is a SciPy PPoly or BSpline."""
    mean = curve.mean
    is_piecewise_polynomial = hasattr(mean, "x")
    if is_piecewise_polynomial:
        return {"knots": mean.x, "coefficients": mean.c}
    return {
        "knots": mean.t,
        "degree": mean.k,
        "periodic": mean.extrapolate == "periodic",
        "coefficients": mean.c,
        "covariance_root": None if curve.error_spline is None else curve.error_spline.c,
        "df": curve.df,
        "family": curve.family.name,
        "visit_df": curve.visit_df,
        "reserve": curve.correction_rank,
        "bound_intervals": curve.bound_intervals,
    }


def _decode_curve(**values: Any) -> NumericCurve:
    """Reverse `_encode_curve`. A curve without a `degree` is a piecewise polynomial."""
    return _decode_b_spline(**values) if "degree" in values else _decode_polynomial(**values)


def _decode_polynomial(knots: Floats, coefficients: Floats) -> NumericCurve:
    from scipy.interpolate import PPoly

    return NumericCurve(PPoly(coefficients, knots))


def _decode_b_spline(
    knots: Floats,
    coefficients: Floats,
    degree: int,
    periodic: bool,
    covariance_root: Floats | None,
    df: float,
    family: str,
    visit_df: Floats | None,
    reserve: int,
    bound_intervals: Floats | None,
) -> NumericCurve:
    from scipy.interpolate import BSpline

    mean = BSpline(knots, coefficients, degree, "periodic" if periodic else True)
    error_spline = None if covariance_root is None else replace_coefficients(mean, covariance_root)
    return NumericCurve(
        mean,
        error_spline,
        df,
        FAMILIES[family],
        visit_df=visit_df,
        correction_rank=reserve,
        bound_intervals=bound_intervals,
    )


_SCALING_CODEC = build_dataclass_codec(
    Scaling,
    "scale",
    "x_scale",
    "family",
    "event_size",
    "typical_exposure",
    "exact_times",
    centre="center",
    x_centre="x_center",
    most_visits="max_effective_visits",
    ceiling="max_linear_predictor",
)


def _encode_scaling(scaling: Scaling) -> SavedValues:
    """Save the family by name, and omit the limit that applies only during fitting."""
    values = _SCALING_CODEC.encode_fields(scaling)
    values["family"] = scaling.family.name
    del values["ceiling"]
    return values


def _decode_scaling(family: str, **values: Any) -> Scaling:
    return _SCALING_CODEC.decode_fields(family=FAMILIES[family], **values)


def _decode_local_options(**values: Any) -> Local:
    """Restore the options without validation, since their limits may have been wider."""
    options = Local()
    for name, value in values.items():
        object.__delattr__(options, name)  # Raises AttributeError for an unknown name.
        object.__setattr__(options, name, value)
    return options


_SUPPORT_CODEC = build_dataclass_codec(
    support.GroupSupport,
    "start",
    "end",
    "gaps",
    "period",
    "schedule",
    visits="visit_times",
    seen="observed_times",
    attendance="attendance_counts",
    exits="follow_up_breaks",
    remaining="follow_up_counts",
)


def _encode_support(group_support: support.GroupSupport) -> SavedValues:
    """Save the integer follow-up times as fractions of the group's range."""
    values = _SUPPORT_CODEC.encode_fields(group_support)
    values["exits"] = group_support.follow_up_breaks / support.TIME_RESOLUTION
    return values


def _decode_support(exits: Floats, **values: Any) -> support.GroupSupport:
    follow_up_breaks = np.rint(exits * support.TIME_RESOLUTION).astype(np.intp)
    return _SUPPORT_CODEC.decode_fields(exits=follow_up_breaks, **values)


CODECS = {
    "fit": build_dataclass_codec(
        state.FitState, "model", setting="metadata", companions="auxiliary_curves"
    ),
    "fits": build_dataclass_codec(state.FitsState, "fits"),
    "comparison": build_dataclass_codec(
        state.ComparisonState,
        "contrast",
        "method",
        "scale",
        setting="metadata",
        comparisons="comparison_count",
        effective_tests="effective_test_count",
    ),
    "comparisons": build_dataclass_codec(
        state.ComparisonsState, "comparisons", setting="metadata", against_reference="has_reference"
    ),
    # The table
    "setting": build_dataclass_codec(
        state.FitMetadata,
        "seed",
        "outcome_moments",
        "change_baseline",
        "crude_rates",
        layout="schema",
        census="group_counts",
        reach="support",
        left_out="dropped_by_reason",
        family_asked="requested_family",
        source_rows="source_support",
    ),
    "layout": build_dataclass_codec(
        TableSchema,
        "columns",
        "covariates",
        "time_axis",
        ranks="group_ranks",
        baseline="baseline_time",
        groups="group_labels",
    ),
    "columns": build_dataclass_codec(
        Columns,
        "subject",
        "group",
        "t",
        "y",
        "weights",
        "covariates",
        "nested",
        "exposure",
        "y_codes",
        "t_codes",
        "cluster",
        "paired",
        "skip_checks",
    ),
    "covariate": build_dataclass_codec(Covariate, "name", "levels", "source_levels"),
    "time_axis": build_dataclass_codec(
        TimeAxis, "start", "end", "name", "period", "explicit_ends", "time_type"
    ),
    "time_type": build_dataclass_codec(
        TimeType, "kind", "unit", "zone", spelling="time_format", wall_clock="is_wall_clock"
    ),
    "census": build_dataclass_codec(
        GroupCounts,
        "start",
        "end",
        subjects="subject_counts",
        rows="row_counts",
        dropped="dropped_counts",
        common="is_common_design",
        effective="effective_sizes",
        replicates="replicate_counts",
        units="cluster_counts",
        no_baseline="missing_baseline_counts",
        without_rows="external_kinds",
    ),
    "change_baseline": build_dataclass_codec(ChangeBaseline, "times", "follow_up_start"),
    "reach": build_dataclass_codec(support.CommonSupport, "groups"),
    "coverage": build_dataclass_codec(support.SourceSupport, "period", stretches="intervals"),
    "support": TypeCodec(support.GroupSupport, _encode_support, _decode_support),
    # The estimates
    "curve": TypeCodec(NumericCurve, _encode_curve, _decode_curve),
    "contrast": build_dataclass_codec(
        GroupContrast,
        "curves",
        "df",
        "effects",
        "dropout",
        "visit_df",
        "converged",
        "iteration_count",
        errors="covariance_type",
    ),
    "effects": build_dataclass_codec(
        CovariateEffects, "estimate", "se", "df", "baseline_times", root="covariance_factor"
    ),
    "companions": build_dataclass_codec(state.AuxiliaryCurves, "target_only", "dropout"),
    "dropout": build_dataclass_codec(
        DropoutDiagnostic, "start", "end", "observed_mean", widest="max_gap_time"
    ),
    "spline_model": build_dataclass_codec(SplineModel, fit="state"),
    "spline_fit": build_dataclass_codec(
        SplineState,
        "curve",
        "time_warps",
        "visit_times",
        "variance_components",
        "random_effect_knots",
        "random_effect_covariance",
        "noise_variance",
        "subject_detail",
        "borrowing",
        "source_prior",
        "effects_with_baseline",
        "converged",
        "iteration_count",
        effects="covariate_effects",
        effects_root="effects_factor",
        standardisation="scaling",
        range="time_range",
        at_average_covariates="curve_at_average",
    ),
    "standardisation": TypeCodec(Scaling, _encode_scaling, _decode_scaling),
    "borrowing": build_dataclass_codec(
        BorrowingDiagnostics, "share", "distance", "roughness", "lag"
    ),
    "subject_detail": build_dataclass_codec(SubjectDetail, "factor", "noise_variance"),
    "variance_component": build_dataclass_codec(VarianceComponent, "level", "kernel", "sd"),
    "source_prior": build_dataclass_codec(
        SourcePrior,
        "mean",
        "covariance",
        "between_covariance",
        "subject_covariance",
        "within_variance",
        "log_weight_offsets",
        "log_scale_variance",
        "source_count",
        "missing_se_fraction",
    ),
    "visit_model": build_dataclass_codec(MmrmModel, "arm"),
    "visit_fit": build_dataclass_codec(
        MmrmArmFit,
        "curve",
        "effects",
        "converged",
        "iteration_count",
        x_centre="x_center",
        errors="covariance_type",
        at_average_covariates="curve_at_average",
    ),
    "local_model": build_dataclass_codec(LocalModel, "report", "options", curve="piecewise_curve"),
    # The options' names are public, so they are as stable as saved keys.
    "local_options": TypeCodec(Local, asdict, _decode_local_options),
    "local_report": build_dataclass_codec(
        LocalReport,
        "design",
        "source_design",
        "transfer",
        "target_intervals",
        "source_intervals",
        "degree",
        "zero_intervals",
        "zero_stretches",
        "zero_share",
    ),
}
