"""Read a table into a `ValidatedData`: list its groups, validate, diagnose and scale its rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats, Ints
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.exceptions import DataError
from fdmean.formatting import raise_validation_error
from fdmean.messages import format_option
from fdmean.preprocessing import data_checks
from fdmean.preprocessing.backends.base import AssembledTable, TableBackend
from fdmean.preprocessing.backends.dispatch import open_table
from fdmean.preprocessing.clusters import assign_cluster_ids, check_clusters
from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.diagnostics import reject_restarting_ids, run_diagnostics
from fdmean.preprocessing.diagnostics.context import DiagnosticContext
from fdmean.preprocessing.groups import (
    check_group_count,
    choose_groups,
    list_groups,
    match_group,
    merge_group_lists,
)
from fdmean.preprocessing.identifiability import check_identifiability
from fdmean.preprocessing.parsing.covariates import expand_dummies
from fdmean.preprocessing.parsing.labels import (
    Label,
    find_case_variants,
    sort_labels,
    warn_about_case_variants,
)
from fdmean.preprocessing.parsing.time_axis import TimeAxis
from fdmean.preprocessing.partition import SINGLE_GROUP_LABEL
from fdmean.preprocessing.row_adjustments import (
    SelectedRows,
    drop_source_outliers,
    extract_baseline,
    unwrap_midnight,
)
from fdmean.preprocessing.row_validation import ReadPlan, RowCheckResult
from fdmean.preprocessing.type_inference import build_read_plan
from fdmean.preprocessing.validated_data import RowIndex, TableSchema, ValidatedData


@dataclass(frozen=True)
class _ReadOptions:
    """The arguments of a public call that affect how rows are read, before they are parsed."""

    domain: Any = None
    period: Any = None
    baseline: Any = None
    family: str = "auto"


def describe_groups(data: Any, columns: Columns) -> pd.DataFrame:
    """Return one row per group: subjects, rows, dropped, visits, start, end and design."""
    table = open_table(data, columns, requires_group=False)
    with data_checks.add_shifted_columns_hint(table):
        labels = sort_labels(_read_group_labels(table), _get_group_dtype(table))
        validated_data = _read_groups(table, labels, 0, _ReadOptions())
    description = validated_data.build_group_counts().to_frame(validated_data.schema)
    dropped_by_group = validated_data.count_dropped_by_group()
    if len(dropped_by_group) == len(description):
        return description
    # Add the groups that have no usable row.
    description = description.reindex(pd.Index(validated_data.requested_groups, name="group"))
    counts = description[["subjects", "rows"]].fillna(0).astype(np.int64)
    return description.assign(**counts, dropped=list(dropped_by_group.values()))


def read_table(
    data: Any,
    columns: Columns,
    *,
    targets: Sequence[Any],
    sources: Any = None,
    domain: Any = None,
    period: Any = None,
    baseline: Any = None,
    family: str = "auto",
    allows_single_subject: bool = False,
) -> ValidatedData:
    """Validate the table `data`, and order its groups: the `targets` first, then the `sources`.

    A target of None is the table's only group. Without `targets`, the groups are in the order of
    their categories or of first appearance, and outliers are kept. With a `baseline`, the targets
    keep only their later rows, and `Block.baseline` has the values. `family` is the argument
    ``family=``, which determines whether the diagnostics of a binary outcome's coding apply. With
    `allows_single_subject`, a target may have one subject if the sources have enough.
    """
    requires_group = any(
        target is not None and str(target) != SINGLE_GROUP_LABEL for target in targets
    )
    table = open_table(data, columns, requires_group=requires_group)
    options = _ReadOptions(domain, period, baseline, family)
    with data_checks.add_shifted_columns_hint(table):
        labels = _read_group_labels(table)
        dtype = _get_group_dtype(table)
        sorted_labels = sort_labels(labels, dtype)
        if targets or sources is not None:
            labels = choose_groups(labels, targets, sources, table.example_partition, dtype)
        elif isinstance(dtype, pd.CategoricalDtype):
            labels = sorted_labels
        validated_data = _read_groups(table, labels, len(targets), options)
        source_sizes = None
        if allows_single_subject:
            source_sizes = validated_data.sample.statistics.effective_sizes[len(targets) :]
        validated_data = check_targets(
            validated_data, len(targets), validated_data.is_single_visit, source_sizes
        )
    return _assign_group_ranks(validated_data, sorted_labels)


def read_all_groups(
    data: Any,
    columns: Columns,
    sources: Any,
    domain: Any,
    period: Any,
    baseline: Any,
    family: str = "auto",
) -> tuple[ValidatedData, Ints]:
    """Read every group as a target. Return the data and the group indices of the `sources`.

    The caller must apply `check_targets` to each group that it fits.
    """
    table = open_table(data, columns, requires_group=True)
    options = _ReadOptions(domain, period, baseline, family)
    with data_checks.add_shifted_columns_hint(table):
        dtype = _get_group_dtype(table)
        labels = sort_labels(_read_group_labels(table), dtype)
        source_labels = set(choose_groups(labels, [], sources, table.example_partition, dtype))
        validated_data = _read_groups(table, labels, None, options)
    is_source = [label in source_labels for label in validated_data.schema.group_labels]
    return _assign_group_ranks(validated_data, labels), np.flatnonzero(is_source)


def find_groups(
    data: Any, columns: Columns, **requested_by_role: Sequence[Any]
) -> tuple[list[Label], list[list[Label]]]:
    """Return the table's sorted group labels and, for each role, those that were requested."""
    table = open_table(data, columns, requires_group=True)
    with data_checks.add_shifted_columns_hint(table):
        labels = _read_group_labels(table)
        dtype = _get_group_dtype(table)
    matches = [
        [match_group(label, labels, table.example_partition, role) for label in requested_labels]
        for role, requested_labels in requested_by_role.items()
    ]
    return sort_labels(labels, dtype), matches


def check_targets(
    validated_data: ValidatedData,
    target_count: int,
    is_single_visit: bool = False,
    source_sizes: Floats | None = None,
) -> ValidatedData:
    """Raise unless the first `target_count` groups are estimable. Return the data with cluster ids.

    With `is_single_visit`, a target needs only one distinct time. `source_sizes` is as in
    `data_checks.check_subject_count`.
    """
    for group_index in range(target_count):
        data_checks.check_subject_count(validated_data, group_index, source_sizes)
        if not is_single_visit:
            data_checks.check_time_range(validated_data, group_index)
    data_checks.check_baseline_variation(validated_data, target_count)
    if not target_count:
        return validated_data
    schema = validated_data.schema
    if schema.covariates:
        target_sample = validated_data.sample.slice_groups(0, target_count)
        check_identifiability(target_sample, schema.covariates)
    if not schema.columns.paired and schema.columns.cluster is None:
        return validated_data
    sample, cluster_counts = assign_cluster_ids(validated_data.sample, target_count)
    check_clusters(cluster_counts, schema.group_labels, schema.columns)
    return replace(validated_data, sample=sample, cluster_counts=cluster_counts)


def _get_group_dtype(table: TableBackend) -> Any:
    group_column = table.example_partition.columns.group
    return None if group_column is None else table.get_dtype(group_column)


def _read_group_labels(table: TableBackend) -> list[Label]:
    """Return the group labels in order of appearance. Raise if there are none, or too many."""
    group_column = table.example_partition.columns.group
    labels = table.reduce(list_groups, merge_group_lists, group_column)
    check_group_count(labels, group_column)
    if not labels:
        row_checks, _ = table.read_rows(build_read_plan(table, [], 0, None))
        raise_validation_error(row_checks.violations)
        raise data_checks.build_no_rows_error("The table", RowCheckResult({}, {}), slice(None))
    warn_about_case_variants(find_case_variants(labels), group_column)
    return labels


def _assign_group_ranks(validated_data: ValidatedData, sorted_labels: list[Label]) -> ValidatedData:
    """Record each group's index in `sorted_labels` in the schema."""
    rank_by_label = {label: rank for rank, label in enumerate(sorted_labels)}
    schema = validated_data.schema
    group_ranks = tuple(rank_by_label[label] for label in schema.group_labels)
    return replace(validated_data, schema=replace(schema, group_ranks=group_ranks))


def _read_groups(
    table: TableBackend, labels: list[Label], target_count: int | None, options: _ReadOptions
) -> ValidatedData:
    """Read the groups with these `labels`, of which the first `target_count` are targets.

    With `target_count` None, every group that has a usable row is a target.
    """
    if options.baseline is not None and options.period is not None:
        raise DataError(
            f"A cycle has no start, so it cannot have a {format_option('baseline')}.",
            code="periodic-baseline",
        )
    plan = build_read_plan(
        table, labels, target_count or len(labels), options.domain, options.period, options.baseline
    )
    plan = replace(plan, indexed_group_count=len(labels) if target_count is None else 1)
    row_checks, assembled_table = table.read_rows(plan)
    data_checks.check_rows(table, row_checks)
    assert assembled_table is not None  # It is None only after a violation.
    sample, group_indices, row_index = _build_sample(
        table, assembled_table, plan, row_checks, target_count or 0
    )

    context = DiagnosticContext(
        table=table,
        plan=plan,
        sample=sample,
        group_indices=group_indices,
        target_count=len(group_indices) if target_count is None else target_count,
        is_periodic=options.period is not None,
        family=options.family,
    )
    run_diagnostics(context)

    rows = SelectedRows(
        sample, row_index, dict(row_checks.dropped_counts), context.replicate_counts, plan.domain
    )
    rows = drop_source_outliers(rows, context)
    rows = extract_baseline(rows, context, options.baseline)
    rows = unwrap_midnight(rows, context, options.period)
    return _build_validated_data(rows, context, options.period)


def _build_sample(
    table: TableBackend,
    assembled_table: AssembledTable,
    plan: ReadPlan,
    row_checks: RowCheckResult,
    target_count: int,
) -> tuple[Sample, Ints, RowIndex | None]:
    """Return the usable rows with numeric times, the plan's indices of their groups, and an index.

    Sources without a usable row are omitted. A target without one is an error.
    """
    blocks, subject_checks, row_index = assembled_table
    if (
        subject_checks.in_multiple_groups.subject_count
        or subject_checks.with_varying_weight.subject_count
    ):
        reject_restarting_ids(table, plan)
    data_checks.check_subjects(table, subject_checks)

    group_indices = np.flatnonzero(subject_checks.subject_counts)
    if not len(group_indices):
        raise data_checks.build_no_rows_error("The table", row_checks, slice(None))
    for index in range(target_count):
        if not subject_checks.subject_counts[index]:
            description = f"The target {plan.groups[index]!r}"
            raise data_checks.build_no_rows_error(description, row_checks, slice(index, index + 1))

    if len(group_indices) < len(plan.groups):
        blocks = blocks.map(partial(_renumber_groups, group_indices=group_indices))
    if any(covariate.levels for covariate in plan.covariates):
        blocks = blocks.map(partial(expand_dummies, covariates=plan.covariates))
    return Sample.from_blocks(blocks), group_indices, row_index


def _renumber_groups(block: Block, group_indices: Ints) -> Block:
    """Replace each subject's group with its position in the sorted `group_indices`."""
    return replace(block, group=group_indices.searchsorted(block.group))


def _build_validated_data(
    rows: SelectedRows, context: DiagnosticContext, period: Any
) -> ValidatedData:
    """Choose the time axis, and scale the times of `rows` to [0, 1]."""
    plan = context.plan
    statistics = rows.sample.statistics
    start = statistics.start.min()
    end = statistics.end.max()
    # A single visit after a baseline supports no other time, so `domain=` does not extend it.
    if start < end or plan.baseline is None:
        start, end = np.where(np.isfinite(rows.domain), rows.domain, (start, end))
    time_axis = TimeAxis(plan.time_type, float(start), float(end), context.columns.t)
    if period is not None:
        time_axis = time_axis.with_period(period)
    schema = TableSchema(
        context.columns,
        context.group_labels,
        time_axis,
        plan.covariates,
        baseline_time=plan.baseline,
    )
    return ValidatedData(
        sample=_scale_sample_times(rows.sample, time_axis.scale_numeric_times),
        schema=schema,
        dropped_counts=rows.dropped_counts,
        requested_groups=plan.groups,
        time_ranges=(statistics.start, statistics.end),
        replicate_counts=rows.replicate_counts,
        row_index=rows.row_index,
        missing_baseline_counts=rows.missing_baseline_counts,
    )


def _scale_sample_times(sample: Sample, scale_times: Callable[[Floats], Floats]) -> Sample:
    def scale_block(block: Block) -> Block:
        return replace(block, t=scale_times(block.t))

    statistics = replace(
        sample.statistics,
        start=scale_times(sample.statistics.start),
        end=scale_times(sample.statistics.end),
    )
    return Sample(sample.blocks.map(scale_block), statistics)
