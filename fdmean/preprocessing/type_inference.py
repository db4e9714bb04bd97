"""Infer the types of the time column and the covariates, which depend on all partitions."""

import datetime
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from fdmean.core.block_collection import merge_by_key
from fdmean.exceptions import DataError
from fdmean.preprocessing.backends.base import TableBackend
from fdmean.preprocessing.baseline import parse_baseline_time
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.parsing import covariates, time_formats, visit_labels
from fdmean.preprocessing.parsing.durations import is_wall_clock_period
from fdmean.preprocessing.parsing.labels import Label
from fdmean.preprocessing.parsing.numeric import factorize_text
from fdmean.preprocessing.parsing.time_arguments import parse_domain
from fdmean.preprocessing.parsing.time_type import (
    TimeType,
    build_text_time_type,
    infer_time_type,
    to_native_dtype,
)
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.row_validation import ReadPlan, RowValidator


class _TimeScan(NamedTuple):
    """What a pass over a time column of text or Python objects has found."""

    format_matches: dict[str, time_formats.FormatMatch]
    object_types: set[type]

    def merge(self, later: "_TimeScan") -> "_TimeScan":
        format_matches = merge_by_key(
            self.format_matches, later.format_matches, time_formats.FormatMatch.merge
        )
        return _TimeScan(format_matches, self.object_types | later.object_types)


def build_read_plan(
    table: TableBackend,
    groups: list[Label],
    target_count: int,
    domain: Any,
    period: Any = None,
    baseline: Any = None,
) -> ReadPlan:
    """Return the plan for reading `groups`, of which the first `target_count` are targets.

    The targets determine the levels of the covariates. `domain`, `period` and `baseline` are the
    user's arguments, unparsed.
    """
    time_name = table.example_partition.columns.t
    plan = ReadPlan(tuple(groups))
    time_type = _infer_time_column_type(table, plan)
    if time_type.zone and period is not None and is_wall_clock_period(period):
        time_type = _convert_to_wall_clock(table, plan, time_type)
    plan = replace(plan, time_type=time_type, domain=parse_domain(domain, time_type, time_name))
    if baseline is not None:
        plan = replace(plan, baseline=parse_baseline_time(baseline, time_type, time_name))
    inferred_covariates = _infer_covariates(table, plan, target_count)
    covariates.check_column_count(inferred_covariates)
    return replace(plan, covariates=inferred_covariates)


def _infer_time_column_type(table: TableBackend, plan: ReadPlan) -> TimeType:
    """Return the time type from the column's dtype or, for text and objects, from its values."""
    name = table.example_partition.columns.t
    empty_column = pd.Series(dtype=table.get_dtype(name), name=name)
    if empty_column.dtype.kind in "iuf":
        return TimeType()
    if time_type := infer_time_type(to_native_dtype(empty_column).dtype):
        is_arrow_date = str(empty_column.dtype).startswith(("date32", "date64"))
        return replace(time_type, kind="date") if is_arrow_date else time_type
    scan = table.reduce(partial(_scan_times, plan=plan), _TimeScan.merge)
    time_format = time_formats.choose_time_format(scan.format_matches, name)
    if time_format in visit_labels.LABEL_FORMAT_UNITS:
        labels: set[str] = table.reduce(partial(_collect_time_texts, plan=plan), set.union)
        _check_single_stem(labels, name)
    return build_text_time_type(time_format, is_date=scan.object_types == {datetime.date})


def _check_single_stem(labels: set[str], name: ColumnName) -> None:
    """Reject visit labels with different stems, which may have different origins or outcomes."""
    labels_by_stem = visit_labels.group_by_stem(labels)
    if len(labels_by_stem) > 1:
        examples = [stem_labels[0] for stem_labels in labels_by_stem.values()]
        raise DataError(
            f"Column {name!r} has labels that differ in more than their times, such as "
            f"{examples[0]!r} and {examples[1]!r}. If they are different measurements, keep the "
            "rows of one. Otherwise replace each label by its time since a common start.",
            code="mixed-visit-labels",
        )


def _convert_to_wall_clock(table: TableBackend, plan: ReadPlan, time_type: TimeType) -> TimeType:
    """Return the time type that measures local time, as a daily or weekly cycle needs.

    Text has UTC offsets and no time zone. If the offsets vary, they are ignored, which leaves each
    row's local time.
    """
    if time_type.time_format is None:
        return replace(time_type, is_wall_clock=True)
    offsets: set[str] = table.reduce(partial(_collect_utc_offsets, plan=plan), set.union)
    if len(offsets) > 1:
        return replace(time_type, zone=None, time_format=time_formats.ISO_LOCAL)
    return time_type


def _select_used_times(partition: TablePartition, plan: ReadPlan) -> pd.Series:
    """Return the nonmissing times of the rows that are in the plan's groups and have an outcome."""
    group_index = plan.encode_groups(partition)
    is_used = (group_index >= 0) & (group_index < len(plan.groups)) & ~partition.y.is_missing
    return to_native_dtype(partition.t[is_used]).dropna()


def _collect_time_texts(partition: TablePartition, plan: ReadPlan) -> set[str]:
    return set(factorize_text(_select_used_times(partition, plan)).values)


def _collect_utc_offsets(partition: TablePartition, plan: ReadPlan) -> set[str]:
    texts = factorize_text(_select_used_times(partition, plan)).values
    return set(texts.str.extract(time_formats.UTC_OFFSET_PATTERN)[0].dropna())


def _scan_times(partition: TablePartition, plan: ReadPlan) -> _TimeScan:
    times = _select_used_times(partition, plan)
    object_types = set(map(type, times.to_numpy())) if times.dtype == object else set()
    return _TimeScan(time_formats.match_time_formats(factorize_text(times)), object_types)


def _infer_covariates(
    table: TableBackend, plan: ReadPlan, target_count: int
) -> tuple[covariates.Covariate, ...]:
    """Return each covariate as numeric or categorical. Only nonnumeric dtypes need a pass."""
    names = table.example_partition.columns.covariates
    dtypes = {name: table.get_dtype(name) for name in names}
    nonnumeric_names = [name for name in names if covariates.can_be_categorical(dtypes[name])]
    levels = {}
    if nonnumeric_names:
        collect_levels = partial(
            _collect_levels, plan=plan, target_count=target_count, names=nonnumeric_names
        )
        levels = table.reduce(collect_levels, partial(merge_by_key, merge=covariates.merge_levels))

    def build_covariate(name: ColumnName) -> covariates.Covariate:
        if name not in nonnumeric_names:
            return covariates.Covariate(name)
        target_levels = levels[name, target_count]
        all_levels = levels[name, len(plan.groups)]
        return covariates.infer_covariate(name, dtypes[name], target_levels, all_levels)

    return tuple(map(build_covariate, names))


def _collect_levels(
    partition: TablePartition, plan: ReadPlan, target_count: int, names: list[ColumnName]
) -> dict[tuple[ColumnName, int], list[Label]]:
    """Return each column's levels in the targets and in all groups, by (name, group count)."""
    validator = RowValidator(partition, plan)
    levels = {}
    for name in names:
        for group_count in {target_count, len(plan.groups)}:
            row_mask = validator.is_usable & (validator.group < group_count)
            levels[name, group_count] = covariates.find_levels(partition.get_column(name), row_mask)
    return levels
