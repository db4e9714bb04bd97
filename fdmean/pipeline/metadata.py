"""Compute the `FitMetadata` of a validated table."""

from dataclasses import replace

from fdmean.core.crude_rates import compute_crude_rates
from fdmean.core.group_support import compute_group_support
from fdmean.core.source_support import compute_source_support
from fdmean.core.support import CommonSupport
from fdmean.estimators.base import VisitSchedule
from fdmean.inference.change_baseline import find_change_baseline
from fdmean.preprocessing import ValidatedData
from fdmean.state import FitMetadata


def build_metadata(
    data: ValidatedData, target_count: int, seed: int, requested_family: str
) -> FitMetadata:
    """Summarize `data`, whose first `target_count` groups are targets and the rest sources."""
    sample = data.sample
    schema = data.schema
    group_supports = tuple(
        compute_group_support(sample.slice_groups(index, index + 1), schema.time_axis.period)
        for index in range(target_count)
    )
    support = CommonSupport(group_supports)

    source_support = None
    if sample.group_count > target_count:
        sources = sample.slice_groups(target_count, sample.group_count)
        source_support = compute_source_support(sources, support)

    change_baseline = None
    if target_count > 1 and schema.baseline_time is None:
        change_baseline = find_change_baseline(sample.slice_groups(0, target_count), support)

    crude_rates = None
    if schema.columns.exposure is not None and not schema.columns.is_pooled:
        crude_rates = compute_crude_rates(sample.slice_groups(0, target_count))

    outcome_moments = None
    if target_count == 1:
        outcome_moments = (float(sample.statistics.y_mean[0]), float(sample.statistics.y_sd[0]))

    return FitMetadata(
        schema=schema,
        group_counts=data.build_group_counts(target_count),
        support=support,
        dropped_by_reason=tuple(data.dropped_by_reason.items()),
        seed=seed,
        requested_family=requested_family,
        source_support=source_support,
        change_baseline=change_baseline,
        crude_rates=crude_rates,
        outcome_moments=outcome_moments,
    )


def with_visit_schedule(metadata: FitMetadata, schedule: VisitSchedule | None) -> FitMetadata:
    """Return `metadata` with the estimator's `schedule`, if any, as the results' default times."""
    if schedule is None:
        return metadata
    group_supports = tuple(
        replace(
            support, visit_times=schedule.times, schedule=schedule.times, attendance_counts=counts
        )
        for support, counts in zip(metadata.support.groups, schedule.subject_counts, strict=True)
    )
    return replace(metadata, support=CommonSupport(group_supports))
