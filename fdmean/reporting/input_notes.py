"""Summary notes on how the input table was interpreted, where it has several interpretations."""

from collections.abc import Sequence

from fdmean.formatting import format_count, format_list
from fdmean.preprocessing import Covariate, TableSchema
from fdmean.preprocessing.parsing.labels import Label
from fdmean.preprocessing.parsing.time_formats import ISO_LOCAL, ISO_WEEK
from fdmean.preprocessing.parsing.visit_labels import LABEL_FORMAT_UNITS
from fdmean.reporting.labels import format_group_name, format_times
from fdmean.state import FitMetadata


def build_input_notes(metadata: FitMetadata) -> dict[str, str]:
    """Return the notes on times, covariates, replicates, baselines and clusters, by heading."""
    schema = metadata.schema
    group_counts = metadata.group_counts
    notes = _build_time_note(schema)
    if schema.covariates:
        descriptions = "; ".join(map(_describe_covariate, schema.covariates))
        notes["Covariates"] = f"Read {descriptions}."
    if group_counts.replicate_counts is not None:
        replicate_count = int(group_counts.replicate_counts.sum())
        row_count = int(group_counts.row_counts.sum())
        notes["Replicates"] = (
            f"{format_count(replicate_count, 'row')} of {row_count:,} came at a visit that the "
            "subject already had, and added no visit."
        )
    if kinds := group_counts.external_kinds:
        notes["No rows"] = _describe_external_sources(schema.group_labels[-len(kinds) :], kinds)
    return notes | _build_baseline_note(metadata) | _build_cluster_note(metadata)


def _build_time_note(schema: TableSchema) -> dict[str, str]:
    """Return the "Time" note, or no note if the time column has only one interpretation."""
    time_type = schema.time_axis.time_type
    if time_type.time_format == ISO_LOCAL:
        return {"Time": "The cycle follows each row's local time, without its offset from UTC."}
    if time_type.is_wall_clock:
        return {"Time": f"The cycle follows the wall clock in {time_type.zone}."}
    if time_type.time_format == ISO_WEEK:
        text = f"Read {schema.columns.t} as ISO weeks. A week without a day is its Monday."
        return {"Time": text}
    if unit := LABEL_FORMAT_UNITS.get(time_type.time_format or ""):
        return {"Time": f"The labels in {schema.columns.t} were read as numbers of {unit}s."}
    return {}


def _build_baseline_note(metadata: FitMetadata) -> dict[str, str]:
    """Return the "Baseline" note, or no note if the model has no baseline adjustment."""
    schema = metadata.schema
    missing_counts = metadata.group_counts.missing_baseline_counts
    if schema.baseline_time is None or missing_counts is None:
        return {}
    time_axis = schema.time_axis
    scaled_baseline_time = (schema.baseline_time - time_axis.start) / time_axis.width
    (time_text,) = format_times(time_axis, [scaled_baseline_time])
    adjustment = f"adjusted for each subject's value at {time_axis.name} {time_text}"
    if time_axis.start == time_axis.end:
        model_text = f"The one later visit is {adjustment}."
    else:
        model_text = f"Later visits are {adjustment}, with an effect that changes over time."

    count_texts = [
        f"{count:,} in {format_group_name(schema, group_index)}"
        for group_index, count in enumerate(missing_counts)
        if count
    ]
    if not count_texts:
        return {"Baseline": f"{model_text} Every subject with a later visit has one."}
    dropped_text = format_count(int(missing_counts.sum()), "subject")
    if len(missing_counts) > 1:
        dropped_text += f" ({format_list(count_texts, as_prose=True)})"
    return {"Baseline": f"{model_text} Left out for lack of one: {dropped_text}."}


def _build_cluster_note(metadata: FitMetadata) -> dict[str, str]:
    """Return the "Clusters" or "Pairs" note, or no note if the subjects are independent."""
    schema = metadata.schema
    # Entry (i, j) counts the clusters that have subjects in both group i and group j.
    cluster_counts = metadata.group_counts.cluster_counts
    if cluster_counts is None:
        return {}
    if len(cluster_counts) == 1:
        text = f"{cluster_counts[0, 0]:,} in all"
    else:
        count_texts = [
            f"{count:,} in {format_group_name(schema, group_index)}"
            for group_index, count in enumerate(cluster_counts.diagonal())
        ]
        text = format_list(count_texts, as_prose=True)
    if len(cluster_counts) == 2:
        shared_count = cluster_counts[0, 1]
        text += f", {shared_count:,} of them in both" if shared_count else ", none in both"
    if schema.columns.cluster is None:
        return {"Pairs": f"An id in more than one group is one subject: {text}."}
    return {"Clusters": f"The sampling unit is the {schema.columns.cluster}: {text}."}


def _describe_external_sources(labels: Sequence[Label], kinds: Sequence[str]) -> str:
    """Describe the sources that were given as fits or references, one of `kinds` per label."""
    text = f"Only a curve is known of {format_list(labels, as_prose=True)}."
    if "fit" in kinds:
        text += " A fit contributes its target-only curve, and no shape that it borrowed."
    labels_without_se = [
        label for label, kind in zip(labels, kinds, strict=True) if kind.endswith("no se")
    ]
    if labels_without_se:
        text += (
            f" Without standard errors, {format_list(labels_without_se, as_prose=True)} can only "
            "guide the estimate, and the band allows for another shape."
        )
    return text


def _describe_covariate(covariate: Covariate) -> str:
    """Describe the coding of `covariate`: numeric, or categorical with its reference level."""
    if not covariate.levels:
        return f"{covariate.name} as a number, with one slope"
    text = f"{covariate.name} as {len(covariate.levels)} levels, against {covariate.levels[0]}"
    if covariate.source_levels:
        source_levels = format_list(covariate.source_levels, as_prose=True)
        text += f", and apart from {source_levels} in the sources"
    return text
