"""The notes and tables that the summaries of fits and of comparisons share."""

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.core.families import Family
from fdmean.core.support import CommonSupport, GroupSupport
from fdmean.estimators.estimates import DropoutDiagnostic
from fdmean.formatting import format_count
from fdmean.inference.curve import NumericCurve
from fdmean.preprocessing import TableSchema, TimeAxis
from fdmean.reporting.input_notes import build_input_notes
from fdmean.reporting.labels import format_prose_list, format_times
from fdmean.reporting.rate_notes import build_rate_note
from fdmean.reporting.time_domain import CurveDomain
from fdmean.state import FitMetadata

_MAX_GROUP_ROWS = 12


def format_time_range(domain: CurveDomain) -> str:
    """Format the default range of `domain`, such as "week from 0 to 12"."""
    time_axis = domain.axis
    if domain.is_single_visit:
        (visit_time,) = format_times(time_axis, [0.0])
        return f"{time_axis.name} = {visit_time}"
    start, end = format_times(time_axis, domain.default_range)
    return f"{time_axis.name} from {start} to {end}"


def format_group_size(metadata: FitMetadata, group_index: int) -> str:
    """Format a group's subject and row counts, and its effective size under sampling weights."""
    group_counts = metadata.group_counts
    subject_text = format_count(group_counts.subject_counts[group_index], "subject")
    row_text = format_count(group_counts.row_counts[group_index], "row")
    text = f"{subject_text} and {row_text}"
    weights_column = metadata.schema.columns.weights
    if weights_column is None:
        return text
    effective_size = group_counts.effective_sizes[group_index]
    return f"{text} (weighted by {weights_column}: {effective_size:.1f} effective subjects)"


def build_model_notes(
    metadata: FitMetadata, family: Family, covariance_type: str | None
) -> dict[str, str]:
    """Return the "Family" and "Rate" notes and, with a `covariance_type`, the "Method" note.

    `covariance_type` names the standard errors of a model with a mean for each visit, and is None
    for a smooth curve.
    """
    notes = {"Family": _describe_family(metadata, family, covariance_type)}
    notes |= build_rate_note([metadata])
    if covariance_type:
        notes["Method"] = _describe_visit_model(metadata.schema, family, covariance_type)
    return notes


def _describe_family(metadata: FitMetadata, family: Family, covariance_type: str | None) -> str:
    """State the family, how it was chosen, the scale of its effects and its working variance."""
    schema = metadata.schema
    text = family.kind.capitalize()
    if metadata.requested_family == "auto":
        text += ", chosen automatically"
    elif metadata.requested_family is not None:
        text += ", as given"
    text += "."
    if schema.columns.exposure is not None:
        quantity = "share" if family.has_trials else "rate per unit"
        text += f" The curve is a {quantity} of {schema.columns.exposure}."
    if family.is_identity:
        return text
    if schema.covariates or schema.baseline_time is not None:
        scale = "log odds" if family.link_name == "logit" else family.effect_scale
        text += f" Effects are on the {scale} scale."
    if covariance_type:
        return f"{text} The working variance is {family.gee_variance_description}."
    return f"{text} The working variance is {family.spline_variance_description}."


def _describe_visit_model(schema: TableSchema, family: Family, covariance_type: str) -> str:
    """Describe a model with a mean for each visit, as a paper's methods section would."""
    if covariance_type == "model":
        error_text = "Errors are the model's, with Satterthwaite's degrees of freedom."
    else:
        sampling_unit = "subject" if schema.columns.cluster is None else schema.columns.cluster
        error_text = (
            f"Errors are a bias-reduced sandwich by {sampling_unit}, with Welch's degrees of "
            "freedom."
        )
    if schema.columns.is_pooled:
        return f"Marginal model (GEE) with independence as the working covariance. {error_text}"
    if schema.time_axis.start == schema.time_axis.end:
        model_name = "Analysis of covariance" if family.is_identity else "Generalised linear model"
        return f"{model_name}, with one slope on the baseline. {error_text}"

    if family.is_identity:
        model_name = "Mixed model for repeated measures (REML)"
    else:
        model_name = "Marginal model (GEE)"
    terms = "a mean for each visit"
    if len(schema.group_labels) > 1:
        terms += " in each group"
    if schema.baseline_time is not None:
        terms += ", a slope on the baseline at each visit"
    return f"{model_name}: {terms}, and one unstructured covariance. {error_text}"


def describe_dropout(
    dropout: DropoutDiagnostic,
    curve: NumericCurve,
    group_support: GroupSupport,
    time_axis: TimeAxis,
) -> str:
    """State where `curve` differs from the observed mean. The text starts in lower case."""
    start, end, max_gap_time = format_times(
        time_axis, [dropout.start, dropout.end, dropout.max_gap_time]
    )
    scaled_times = np.array([dropout.max_gap_time])
    followed_text = format_count(group_support.count_followed(scaled_times)[0], "subject")
    estimate = curve(scaled_times)[0]
    observed_mean = dropout.observed_mean(scaled_times)[0]
    return (
        f"from {start} to {end} the curve parts from the mean of those still observed. "
        f"At {max_gap_time}, with {followed_text} still followed, it is {estimate:.4g} against "
        f"their {observed_mean:.4g}."
    )


def build_common_notes(metadata: FitMetadata, domain: CurveDomain) -> dict[str, str]:
    """Return the applicable notes on the period, visits, gaps, dropped rows and input parsing."""
    time_axis = domain.axis
    notes = {}
    if period := domain.curve.period:
        notes["Cycle"] = f"The curve repeats every {_format_period(time_axis, period)}."
    if len(domain.support.visit_times) > 1:
        visits = format_prose_list(format_times(time_axis, domain.support.visit_times))
        notes["Visits"] = f"Results are given at the visits, {visits}. Little is known in between."
    gap_texts = [" to ".join(format_times(time_axis, gap)) for gap in _merge_gaps(domain.support)]
    if gap_texts:
        gaps = format_prose_list(gap_texts)
        notes["Gaps"] = f"No rows lie near {gaps}, so the curve is extrapolated there."
    dropped_texts = [
        f"{format_count(row_count, 'row')} ({reason})"
        for reason, row_count in metadata.dropped_by_reason
        if row_count
    ]
    if dropped_texts:
        notes["Left out"] = f"{format_prose_list(dropped_texts, limit=len(dropped_texts))}."
    return notes | build_input_notes(metadata)


def _format_period(time_axis: TimeAxis, scaled_period: float) -> str:
    """Format a period as it follows the word "every": "day", "7 days" or "12 units of t"."""
    domain_length, time_unit = time_axis.measure_span()
    unit_text = f"{time_unit}s" if time_unit else f"units of {time_axis.name}"
    text = f"{scaled_period * domain_length:.6g} {unit_text}"
    return "day" if text == "1 days" else text


def _merge_gaps(support: CommonSupport) -> Floats:
    """Return the union of the groups' gaps as disjoint intervals, of shape (gap_count, 2)."""
    gaps = np.concatenate([group_support.gaps for group_support in support.groups])
    starts, ends = np.sort(gaps, axis=0).T
    previous_ends = np.append(-np.inf, ends)[:-1]
    is_union_start = starts > previous_ends
    is_union_end = np.roll(is_union_start, -1)
    return np.column_stack([starts[is_union_start], ends[is_union_end]])


def build_summary_tables(
    metadata: FitMetadata, effects: pd.DataFrame | None, source_shares: Floats | None = None
) -> dict[str, pd.DataFrame]:
    """Return the formatted tables of groups and of any `effects`, by caption.

    With `source_shares`, the sources follow the target in decreasing order of share.
    """
    groups = _format_group_table(metadata)
    if source_shares is not None and len(source_shares):
        groups["share"] = ["", *(f"{share:.0%}" for share in source_shares)]
        source_order = np.argsort(-source_shares, kind="stable")
        groups = groups.iloc[np.append(0, 1 + source_order)]
    displayed_groups = groups.head(_MAX_GROUP_ROWS)
    tables = {format_groups_caption(len(displayed_groups), len(groups)): displayed_groups}
    if effects is not None and len(effects):
        tables["Covariate effects, with 95% intervals"] = effects.map("{:.3g}".format)
    return {caption: table.rename_axis(index=None) for caption, table in tables.items()}


def format_groups_caption(displayed_count: int, group_count: int) -> str:
    """Return the caption of a table of groups, with both counts if the table is truncated."""
    if displayed_count < group_count:
        return f"Groups ({displayed_count} of {group_count:,})"
    return "Groups"


def _format_group_table(metadata: FitMetadata) -> pd.DataFrame:
    """Return the table of groups with its visit counts and times formatted as text."""
    group_counts = metadata.group_counts
    time_axis = metadata.schema.time_axis
    groups = metadata.build_group_table()
    has_rows = group_counts.row_counts > 0
    if not has_rows.all():  # A reference has no counts, so its cells are blank.
        for column in ("subjects", "rows", "dropped"):
            groups[column] = groups[column].astype(str).where(has_rows, "")
    return groups.assign(
        visits=[f"{visits:.4g}" if visits > 0 else "" for visits in groups["visits"].round(1)],
        start=format_times(time_axis, time_axis.scale_numeric_times(group_counts.start)),
        end=format_times(time_axis, time_axis.scale_numeric_times(group_counts.end)),
    )
