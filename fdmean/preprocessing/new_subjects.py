"""Read the visits of new subjects with the schema of a fitted table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Floats
from fdmean.core.block import Block
from fdmean.exceptions import DataError
from fdmean.formatting import ValidationRule, format_list, raise_validation_error
from fdmean.preprocessing.backends.dispatch import open_partition, to_pandas
from fdmean.preprocessing.block_assembly import build_block
from fdmean.preprocessing.columns import ColumnName, Columns
from fdmean.preprocessing.data_checks import build_no_rows_error
from fdmean.preprocessing.parsing.covariates import Covariate, expand_dummies
from fdmean.preprocessing.parsing.labels import to_plain_label
from fdmean.preprocessing.parsing.time_axis import TIME_TOLERANCE
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.row_validation import ReadPlan, RowValidator
from fdmean.preprocessing.validated_data import TableSchema


def read_subjects(data: Any, schema: TableSchema) -> tuple[Block, pd.Index]:
    """Return the subjects of the table `data` as one group with scaled times, and their ids.

    `data` needs no column of groups, weights or clusters.
    """
    frame = to_pandas(data, schema.columns)
    partition = open_partition(frame, _drop_optional_roles(schema.columns), requires_group=False)
    _check_ids_in_one_group(partition, schema.columns.group)
    partition = _apply_schema(partition, schema)

    plan = ReadPlan(tuple(partition.groups.to_list()), covariates=schema.covariates)
    validator = RowValidator(partition, plan)
    _record_unknown_levels(validator, schema.covariates)
    raise_validation_error(validator.result.violations)

    block, ids, *_ = build_block(validator.collect_rows(), 1, partition.columns)
    if not len(block.t):
        raise build_no_rows_error("The table of visits", validator.result, slice(None))
    if schema.covariates:
        block = expand_dummies(block, schema.covariates)
    subject_ids = [to_plain_label(subject_id) for subject_id in ids.values[ids.codes]]
    return block, pd.Index(subject_ids, name=partition.columns.subject)


def compute_scaled_times(
    partition: TablePartition, schema: TableSchema, row_mask: Bools | bool = True
) -> Floats:
    """Return each row's time on the axis of `schema`, which maps the domain to [0, 1].

    The result is NaN outside `row_mask`, for a missing time, and up to the baseline.
    """
    time_axis = schema.time_axis
    time_type = time_axis.time_type
    is_used = partition.t.notna().to_numpy() & row_mask
    if partition.columns.t_codes:
        numeric_times = time_type.to_numeric(pd.Index(partition.t[is_used]))
        is_used[is_used] = ~time_type.is_missing_code(numeric_times, partition.columns.t_codes)
    if schema.baseline_time is not None:
        numeric_times = time_type.to_numeric(pd.Index(partition.t[is_used]))
        tolerance = TIME_TOLERANCE * (time_axis.end - schema.baseline_time)
        is_used[is_used] = ~(numeric_times <= schema.baseline_time + tolerance)
    scaled_times = np.full(len(partition.t), np.nan)
    scaled_times[is_used] = time_axis.to_scaled(partition.t[is_used])
    return scaled_times


def _drop_optional_roles(columns: Columns) -> Columns:
    return replace(columns, weights=None, group=None, cluster=None)


def _apply_schema(partition: TablePartition, schema: TableSchema) -> TablePartition:
    """Return `partition` with scaled times, and with the column names of the fitted table."""
    fitted_columns = replace(_drop_optional_roles(schema.columns), t_codes=None)
    values: dict[ColumnName, Any] = {
        fitted_name: partition.get_column(name).array
        for name, fitted_name in zip(partition.columns.names, fitted_columns.names, strict=True)
    }
    values[fitted_columns.t] = compute_scaled_times(partition, schema, ~partition.y.is_missing)
    return TablePartition(pd.DataFrame(values, index=partition.frame.index), fitted_columns)


def _record_unknown_levels(validator: RowValidator, covariates: tuple[Covariate, ...]) -> None:
    """Record a violation for each row with a level for which the fit has no effect."""
    for covariate, level_indices in zip(covariates, validator.x, strict=True):
        if not covariate.levels:
            continue
        rule = ValidationRule(
            "has a level that the target lacks",
            "Use one of {0}.",
            format_list(covariate.levels),
            code="unknown-level",
        )
        is_unknown = (level_indices == -1) | (level_indices >= len(covariate.levels))
        validator.record_violation(is_unknown, rule, covariate.name)


def _check_ids_in_one_group(partition: TablePartition, group_column: ColumnName | None) -> None:
    """Raise for an id in two groups. Reading the rows as one group would merge its subjects."""
    if group_column not in partition.frame.columns:
        return
    grouped_partition = TablePartition(
        partition.frame, replace(partition.columns, group=group_column)
    )
    has_labels = (partition.subjects.codes >= 0) & (grouped_partition.groups.codes >= 0)
    subject_codes = partition.subjects.codes[has_labels]
    group_codes = grouped_partition.groups.codes[has_labels]
    last_group_codes = np.empty(len(partition.subjects.values), group_codes.dtype)
    last_group_codes[subject_codes] = group_codes
    conflicting_codes = subject_codes[last_group_codes[subject_codes] != group_codes]
    if len(conflicting_codes):
        subject_id = to_plain_label(partition.subjects.values[conflicting_codes.min()])
        raise DataError(
            f"Id {subject_id!r} is in more than one group of {group_column!r}. Pass the rows of "
            "one group at a time.",
            code="id-in-multiple-groups",
        )
