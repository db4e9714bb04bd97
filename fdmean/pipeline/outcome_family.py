"""Resolve ``family=`` for a table, and reject rows that lie outside the family's range."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fdmean.core.block import Block
from fdmean.core.block_collection import BlockCollection
from fdmean.core.families import FAMILIES, PERCENT, Family
from fdmean.core.family_selection import is_percent_coded, select_family
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.sample import Sample
from fdmean.core.subsampling import subsample_groups
from fdmean.exceptions import DataError
from fdmean.formatting import RowMatches
from fdmean.messages import format_choice, format_option, get_phrase
from fdmean.preprocessing import ValidatedData
from fdmean.preprocessing.backends.dispatch import open_table
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.row_validation import ReadPlan, RowValidator


def get_named_family(name: str, data: ValidatedData, target_count: int) -> Family | None:
    """Return the family called `name`, or None for "auto".

    Raise a `DataError` if a value of the first `target_count` groups is outside its range.
    """
    if name == "auto":
        return None
    family = FAMILIES[name]
    statistics = data.sample.statistics
    columns = data.schema.columns
    if family.has_trials and columns.exposure is None and is_percent_coded(statistics):
        return PERCENT

    y_min = statistics.y_min[:target_count].min()
    y_max = statistics.y_max[:target_count].max()
    if y_min < family.bounds[0]:
        violation = f"is as low as {y_min:g}"
        remedy = f"Use {format_choice('family', 'gaussian')}, or correct the negative values"
    elif y_max <= family.bounds[1]:
        return family
    elif columns.exposure is None:
        violation = f"is as high as {y_max:g}"
        remedy = f"Code it as 0 and 1, or name the trials with {format_option('exposure')}"
    else:
        violation = f"exceeds its trials in {columns.exposure!r}"
        remedy = f"For counts, use {format_choice('family', 'poisson')}"
    raise DataError(
        f"{format_choice('family', name)} does not suit column {columns.y!r}, which {violation}. "
        f"{remedy}.",
        code="family-bounds",
    )


def select_shared_family(table: Any, data: ValidatedData, target_count: int) -> Family:
    """Select one family for the first `target_count` groups of `data`, read from `table`."""
    sample = _read_without_domain(table, data, target_count)
    target_indices = list(range(target_count))
    target_blocks = sample.slice_groups(0, target_count).blocks
    family = _select_for_targets(target_blocks, sample.statistics, target_indices)
    check_family_bounds(table, data, target_indices, family)
    return family


def select_group_families(table: Any, data: ValidatedData) -> list[Family]:
    """Select a family for each group. The caller checks the bounds of the groups that it fits."""
    sample = _read_without_domain(table, data, data.sample.group_count)
    return list(sample.map_groups(partial(_select_for_group, statistics=sample.statistics)))


def check_family_bounds(
    table: Any, data: ValidatedData, target_indices: list[int], family: Family
) -> None:
    """Raise a `DataError` naming the targets' rows that are outside the selected `family`."""
    statistics = data.sample.statistics.select_groups(target_indices)
    lower_bound, upper_bound = family.bounds
    has_negative_values = statistics.y_min.min() < lower_bound
    has_excessive_values = statistics.y_max.max() > upper_bound
    if not has_negative_values and not has_excessive_values:
        return

    columns = data.schema.columns
    violations = []
    if has_negative_values:
        violations.append("negative")
    if has_excessive_values:
        limit = f"{upper_bound:g}" if columns.exposure is None else repr(columns.exposure)
        violations.append(f"above {limit}")
    matches = _find_out_of_bounds_rows(table, data, target_indices, family)
    alternative = format_choice("family", "gaussian" if has_negative_values else "poisson")
    raise DataError(
        f"Column {columns.y!r} is {' or '.join(violations)} in {matches}. The other rows "
        f"suit the {family.kind} family, which excludes such values, so these few would change "
        f"the model. Correct them, or set them to {get_phrase('nan')} to leave them out. If they "
        f"are valid, pass {alternative}.",
        code="family-bounds",
    )


def _find_out_of_bounds_rows(
    table: Any, data: ValidatedData, target_indices: list[int], family: Family
) -> RowMatches:
    """Read `table` again, to locate the targets' rows that are outside the bounds of `family`."""
    schema = data.schema
    labels = tuple(schema.group_labels[index] for index in target_indices)
    starts, ends = data.time_ranges
    map_partition = partial(
        _match_out_of_bounds,
        plan=ReadPlan(labels, schema.time_axis.time_type),
        time_range=(float(starts[target_indices].min()), float(ends[target_indices].max())),
        bounds=family.bounds,
    )
    backend = open_table(table, schema.columns, requires_group=False)
    return backend.reduce(map_partition, RowMatches.merge)


def _match_out_of_bounds(
    partition: TablePartition,
    plan: ReadPlan,
    time_range: tuple[float, float],
    bounds: tuple[float, float],
) -> RowMatches:
    """Return the usable rows of `partition` within `time_range` whose y is outside `bounds`."""
    validator = RowValidator(partition, plan)
    is_in_range = (validator.t.values >= time_range[0]) & (validator.t.values <= time_range[1])
    is_out_of_bounds = (validator.y < bounds[0]) | (validator.y > bounds[1])
    match_mask = validator.is_usable & is_in_range & is_out_of_bounds
    return partition.find_rows(match_mask, partition.columns.y)


def _read_without_domain(table: Any, data: ValidatedData, target_count: int) -> Sample:
    """Return the sample of `data` with the rows that ``domain=`` excluded, if those are valid."""
    if "outside the domain" not in data.dropped_counts:
        return data.sample
    schema = data.schema
    backend = open_table(table, schema.columns, requires_group=False)
    plan = ReadPlan(schema.group_labels[: data.sample.group_count], schema.time_axis.time_type)
    _, assembled_table = backend.read_rows(plan)
    if assembled_table is None:
        return data.sample
    blocks = assembled_table.blocks
    if schema.baseline_time is not None:
        blocks = blocks.map(
            partial(
                _select_follow_up_rows,
                baseline_time=schema.baseline_time,
                target_count=target_count,
            )
        )
    return Sample.from_blocks(blocks)


def _select_follow_up_rows(block: Block, baseline_time: float, target_count: int) -> Block:
    """Drop the targets' rows at or before `baseline_time`."""
    is_source = block.expand_to_rows(block.group >= target_count)
    return block.filter_rows(is_source | (block.t > baseline_time))


def _select_for_group(
    group_index: int, blocks: BlockCollection, statistics: GroupStatistics
) -> Family:
    """Select the family of the single group in `blocks`. `statistics` covers all groups."""
    return _select_for_targets(blocks, statistics, [group_index])


def _select_for_targets(
    blocks: BlockCollection, statistics: GroupStatistics, target_indices: list[int]
) -> Family:
    """Select a family from a bounded subsample of `blocks`, which number the targets from 0.

    `statistics` covers all groups, and `target_indices` locates the targets in it.
    """
    target_count = len(target_indices)
    target_statistics = statistics.select_groups(target_indices)
    start = float(target_statistics.start.min())
    end = float(target_statistics.end.max())
    no_covariates = np.empty((target_count, 0))
    sample = Sample(
        blocks.map(partial(_normalize_block, start=start, end=end)),
        replace(target_statistics, x_mean=no_covariates, x_sd=no_covariates),
    )
    single_block = subsample_groups(sample, target_count)
    return single_block.reduce(
        lambda block: select_family(block, statistics, target_indices), lambda family, _: family
    )


def _normalize_block(block: Block, start: float, end: float) -> Block:
    """Remove what must not affect the selection: weights, covariates and the time axis."""
    scaled_times = (block.t - start) / (end - start or 1.0)
    return replace(block, t=scaled_times, weight=np.ones_like(block.weight), x=block.x[:, :0])
