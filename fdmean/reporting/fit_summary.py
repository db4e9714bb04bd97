"""The summaries of one fit and of every group's fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.formatting import format_count
from fdmean.inference.curve import NumericCurve
from fdmean.inference.distributions import compute_t_critical_value
from fdmean.inference.functionals import compute_band
from fdmean.messages import get_phrase
from fdmean.preprocessing import TableSchema
from fdmean.preprocessing.parsing.labels import Label
from fdmean.reporting import shared_notes
from fdmean.reporting.labels import format_group_name, format_prose_list, format_times
from fdmean.reporting.rate_notes import build_rate_note
from fdmean.reporting.summary import Summary
from fdmean.reporting.time_domain import CurveDomain
from fdmean.state import AuxiliaryCurves, FitMetadata

MAX_SUMMARIZED_FITS = 30
# A relative change in the band's width up to this is reported as "about as wide".
_WIDTH_CHANGE_THRESHOLD = 0.05
_SINGLE_SUBJECT_TEXT = (
    "The variance between subjects comes from the sources' subjects, so the band assumes that the "
    "group's subjects vary roughly as theirs do. The curve is close to that one subject's own, "
    "and so is a saved fit."
)
_NO_SOURCES_TEXT = "None: there are no sources."


@dataclass(frozen=True, eq=False)
class FitSummaryData:
    """The values that the summary of a fit reports."""

    title: str
    name: str  # of the outcome
    metadata: FitMetadata
    domain: CurveDomain  # holds the fitted curve
    auxiliary_curves: AuxiliaryCurves
    sources_only_fraction: float  # of the range, where the sources alone determine the shape
    is_dropout_adjusted: bool  # whether the mean is of the whole group, not of those observed
    has_family: bool  # whether the method models the outcome's family
    method_notes: dict[str, str]  # the notes that the estimator supplies, by heading
    covariance_type: str | None  # of a model with a mean for each visit
    borrowing: pd.DataFrame | None  # the table of `Fit.borrowing`, if the model has one
    effects: pd.DataFrame | None  # the table of `Fit.effects`, if the model has one


def summarize_fit(fit: FitSummaryData) -> Summary:
    """Return the summary of one fit."""
    metadata = fit.metadata
    schema = metadata.schema
    curve = fit.domain.curve
    notes = {"Estimate": _describe_estimand(fit), "Data": _describe_sample_sizes(metadata)}
    if fit.has_family:
        notes |= shared_notes.build_model_notes(metadata, curve.family, fit.covariance_type)
    notes |= fit.method_notes
    source_shares = None
    if fit.borrowing is not None:
        half_width, target_only_half_width = _compute_half_widths(fit)
        notes["Method"] = (
            f"Penalised spline. {_describe_sampling_unit(schema)}; the pointwise 95% band reaches "
            f"{half_width:.3g} to each side on average."
        )
        notes["Borrowing"] = _describe_borrowing(
            fit.borrowing, metadata, half_width, target_only_half_width
        )
        source_shares = fit.borrowing["share"].to_numpy()
    if metadata.group_counts.subject_counts[0] == 1:
        notes["One subject"] = f"The target has one subject. {_SINGLE_SUBJECT_TEXT}"
    if fit.sources_only_fraction:
        notes["Caution"] = (
            f"Over {max(fit.sources_only_fraction, 0.01):.0%} of the range no target row is near, "
            "and the shape rests on the sources alone. The target's rows cannot show whether it is "
            "right."
        )
    if dropout := fit.auxiliary_curves.dropout:
        target_support = metadata.support.groups[0]
        text = shared_notes.describe_dropout(dropout, curve, target_support, schema.time_axis)
        notes["Dropout"] = f"{text[0].upper()}{text[1:]} The plot shows both."
    notes |= shared_notes.build_common_notes(metadata, fit.domain)
    tables = shared_notes.build_summary_tables(metadata, fit.effects, source_shares)
    return Summary(fit.title, notes, tables)


def summarize_fits(
    metadata_list: Sequence[FitMetadata], displayed_fits: Sequence[FitSummaryData]
) -> Summary:
    """Return the summary of every group's fit.

    `metadata_list` has an entry for every fit. `displayed_fits` has the first
    `MAX_SUMMARIZED_FITS` of them, which get a row in the table.
    """
    first_fit = displayed_fits[0]
    schema = first_fit.metadata.schema
    group_text = format_count(len(metadata_list), "group")
    subject_count = sum(metadata.group_counts.subject_counts[0] for metadata in metadata_list)
    row_count = sum(metadata.group_counts.row_counts[0] for metadata in metadata_list)
    notes = {
        "Estimate": f"The mean of {first_fit.name} in each whole group, by a penalised spline. "
        f"{_describe_sampling_unit(schema)}, and each is for one group by itself.",
        "Data": f"{group_text}, {format_count(subject_count, 'subject')} and "
        f"{format_count(row_count, 'row')}.",
        "Borrowing": "Each group borrows shape from the sources, and never from itself. Below, "
        "band is the average half-width of the pointwise 95% band, and alone is the same "
        "without sources. A group's own summary says more.",
    }
    if all(len(metadata.schema.group_labels) == 1 for metadata in metadata_list):
        notes["Borrowing"] = _NO_SOURCES_TEXT
    notes |= build_rate_note(metadata_list)
    if schema.baseline_time is not None:
        notes["Baseline"] = "Later visits are adjusted for each subject's value at the baseline."
    dropout_groups = [
        format_group_name(fit.metadata.schema, 0)
        for fit in displayed_fits
        if fit.auxiliary_curves.dropout
    ]
    if dropout_groups:
        group_list = format_prose_list(dropout_groups)
        notes["Dropout"] = f"In {group_list} the curve parts from the mean of those observed."
    single_subject_groups = [
        format_group_name(metadata.schema, 0)
        for metadata in metadata_list
        if metadata.group_counts.subject_counts[0] == 1
    ]
    if single_subject_groups:
        group_list = format_prose_list(single_subject_groups)
        notes["One subject"] = f"Groups of one subject: {group_list}. {_SINGLE_SUBJECT_TEXT}"
    if unfitted_labels := _find_unfitted_groups(metadata_list):
        notes["Not fitted"] = f"Used only as sources: {format_prose_list(unfitted_labels)}."
    common_notes = shared_notes.build_common_notes(first_fit.metadata, first_fit.domain)
    for heading in ("Cycle", "Left out", "Time", "No rows"):  # These apply to every group.
        if heading in common_notes:
            notes[heading] = common_notes[heading]

    labels = [fit.metadata.schema.group_labels[0] for fit in displayed_fits]
    table = pd.DataFrame([_build_fit_row(fit) for fit in displayed_fits], index=labels)
    caption = shared_notes.format_groups_caption(len(displayed_fits), len(metadata_list))
    return Summary(f"Mean of {first_fit.name} in {group_text}", notes, {caption: table})


def _find_unfitted_groups(metadata_list: Sequence[FitMetadata]) -> list[Label]:
    """Return the labels of the input table's groups that are the target of no fit."""
    fitted_labels = {metadata.schema.group_labels[0] for metadata in metadata_list}
    labels = metadata_list[0].schema.group_labels
    table_group_count = len(labels) - len(metadata_list[0].group_counts.external_kinds)
    return [label for label in labels[:table_group_count] if label not in fitted_labels]


def _build_fit_row(fit: FitSummaryData) -> dict[str, object]:
    """Return one fit's row in the table of groups."""
    assert fit.borrowing is not None
    group_counts = fit.metadata.group_counts
    start, end = format_times(fit.domain.axis, fit.domain.default_range)
    half_width, target_only_half_width = _compute_half_widths(fit)
    shares = fit.borrowing.loc[~fit.borrowing["set_aside"], "share"]
    return {
        "subjects": group_counts.subject_counts[0],
        "rows": group_counts.row_counts[0],
        "start": start,
        "end": end,
        "family": fit.domain.curve.family.kind,
        "band": f"{half_width:.3g}",
        "alone": f"{target_only_half_width:.3g}",
        "main source": f"{shares.idxmax()} ({shares.max():.0%})" if len(shares) else "",
    }


def _describe_sampling_unit(schema: TableSchema) -> str:
    """State whether the bands treat subjects or clusters as independent."""
    sampling_unit = "subject" if schema.columns.cluster is None else "cluster"
    return f"Bands take the {sampling_unit} as the sampling unit"


def _describe_estimand(fit: FitSummaryData) -> str:
    """State the population, times and covariate values to which the curve refers."""
    metadata = fit.metadata
    time_range = shared_notes.format_time_range(fit.domain)
    if not fit.is_dropout_adjusted:
        return f"The mean of {fit.name} in those observed, for {time_range}."
    text = f"The mean of {fit.name} in the whole group, for {time_range}"
    if covariates := metadata.schema.columns.covariates:
        text += f", at the group's average {format_prose_list(covariates)}"
    completer_count = metadata.support.count_followed(np.array([metadata.support.end]))[0]
    has_dropouts = completer_count != metadata.group_counts.subject_counts[0]
    if not has_dropouts or metadata.schema.columns.is_pooled:
        return f"{text}."
    return (
        f"{text}. Subjects who leave early still count, assuming that leaving depends only on "
        "values already seen."
    )


def _describe_sample_sizes(metadata: FitMetadata) -> str:
    """State the subject and row counts of the target, and of the sources that have rows."""
    group_counts = metadata.group_counts
    text = f"The target has {shared_notes.format_group_size(metadata, 0)}."
    source_count = len(group_counts.row_counts) - len(group_counts.external_kinds) - 1
    if not source_count:
        return text
    sources = slice(1, 1 + source_count)
    subject_text = format_count(int(group_counts.subject_counts[sources].sum()), "subject")
    row_text = format_count(int(group_counts.row_counts[sources].sum()), "row")
    verb = "adds" if source_count == 1 else "add"
    return f"{text} {format_count(source_count, 'source')} {verb} {subject_text} and {row_text}."


def _compute_half_widths(fit: FitSummaryData) -> tuple[float, float]:
    """Return the mean half-width of the pointwise 95% band, with and without the sources."""
    _, scaled_times = fit.domain.restrict_to_rows().parse_times()
    return (
        _compute_mean_half_width(fit.domain.curve, scaled_times),
        _compute_mean_half_width(fit.auxiliary_curves.target_only, scaled_times),
    )


def _compute_mean_half_width(curve: NumericCurve, scaled_times: Floats) -> float:
    """Return the half-width of the pointwise 95% band of `curve`, averaged over the times."""
    band = compute_band(curve, scaled_times, compute_t_critical_value(curve.df, 0.95))
    return float(np.mean(band.upper - band.lower)) / 2


def _describe_borrowing(
    borrowing: pd.DataFrame, metadata: FitMetadata, half_width: float, target_only_half_width: float
) -> str:
    """State how the sources changed the band's width, and which of them contributed."""
    schema = metadata.schema
    source_count = len(borrowing)
    if not source_count:
        return _NO_SOURCES_TEXT
    text = _describe_width_change(half_width, target_only_half_width)
    unused_sources = [
        format_group_name(schema, 1 + int(source_index))
        for source_index in np.flatnonzero(borrowing["set_aside"])
    ]
    if len(unused_sources) == source_count:
        return f"Every source was set aside. {text}"
    if source_count > 1:
        main_source = format_group_name(schema, 1 + int(borrowing["share"].argmax()))
        text += f" The largest share, {borrowing['share'].max():.0%}, came from {main_source}."
    if unused_sources:
        text += f" Set aside: {format_prose_list(unused_sources)}."
    if metadata.group_counts.subject_counts[0] == 1:
        return text
    return f"{text} {get_phrase('call', name='validate')} tests borrowing on held-out subjects."


def _describe_width_change(half_width: float, target_only_half_width: float) -> str:
    """Compare the band's mean `half_width` with that of the target-only fit."""
    if half_width > (1 + _WIDTH_CHANGE_THRESHOLD) * target_only_half_width > 0:
        increase = half_width / target_only_half_width - 1
        return f"The band is {increase:.0%} wider than from the target alone."
    if half_width < (1 - _WIDTH_CHANGE_THRESHOLD) * target_only_half_width:
        decrease = 1 - half_width / target_only_half_width
        return (
            f"The band is {decrease:.0%} narrower than from the target alone, assuming that the "
            "target resembles the sources wherever its own rows cannot tell."
        )
    return "The band is about as wide as from the target alone."
