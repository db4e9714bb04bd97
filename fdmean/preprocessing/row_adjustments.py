"""The stages that drop or reorder rows after the diagnostics have accepted a table."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fdmean.core.arrays import Ints
from fdmean.core.block import Block
from fdmean.core.block_collection import BlockCollection
from fdmean.core.design_detection import count_replicates
from fdmean.core.sample import Sample
from fdmean.preprocessing.baseline import BaselineCounts, BaselineExtractor, check_baselines
from fdmean.preprocessing.diagnostics.context import DiagnosticContext
from fdmean.preprocessing.diagnostics.midnight import detect_midnight_crossing
from fdmean.preprocessing.diagnostics.outlier_detection import drop_outliers
from fdmean.preprocessing.parsing.time_axis import TimeAxis
from fdmean.preprocessing.row_validation import ReadPlan
from fdmean.preprocessing.validated_data import RowIndex


@dataclass(frozen=True, eq=False)
class SelectedRows:
    """The rows that remain after a stage, with numeric times, and the counts that describe them."""

    sample: Sample
    row_index: RowIndex | None
    dropped_counts: dict[str, Ints]  # row counts by reason, for each group of the plan
    replicate_counts: Ints
    domain: tuple[float, float]
    missing_baseline_counts: Ints | None = None  # subjects, for each target

    def with_blocks(self, blocks: BlockCollection) -> "SelectedRows":
        """Return a copy with these `blocks`, and with their statistics and replicate counts."""
        sample = Sample.from_blocks(blocks)
        replicate_counts = count_replicates(blocks, sample.group_count)
        return replace(self, sample=sample, replicate_counts=replicate_counts)

    def with_dropped_rows(
        self, reason: str, row_counts: Ints, context: DiagnosticContext
    ) -> "SelectedRows":
        """Return a copy that records `row_counts`, one per group of `sample`, under `reason`."""
        counts_by_plan_group = np.zeros(len(context.plan.groups), np.intp)
        counts_by_plan_group[context.group_indices] = row_counts
        return replace(self, dropped_counts=self.dropped_counts | {reason: counts_by_plan_group})


def drop_source_outliers(rows: SelectedRows, context: DiagnosticContext) -> SelectedRows:
    """Drop the outliers of the sources. Those of the targets are kept."""
    source_outliers = {
        group_index: outliers
        for group_index, outliers in context.outliers.items()
        if group_index >= context.target_count
    }
    if not source_outliers:
        return rows
    blocks = rows.sample.blocks.map(partial(drop_outliers, outliers=source_outliers))
    retained = rows.with_blocks(blocks)
    row_counts = rows.sample.statistics.row_counts - retained.sample.statistics.row_counts
    # The reason is a key of results and saved fits, so its text is fixed.
    return retained.with_dropped_rows("wild value in a source", row_counts, context)


def extract_baseline(rows: SelectedRows, context: DiagnosticContext, baseline: Any) -> SelectedRows:
    """Move the targets' baseline rows to `Block.baseline`. `baseline` is the unparsed argument."""
    if context.plan.baseline is None:
        return rows
    target_count = context.target_count
    extractor = BaselineExtractor(context.plan.baseline, rows.sample, target_count)
    counts = BaselineCounts(*rows.sample.blocks.reduce(extractor.count_by_group, np.add))
    check_baselines(counts, context.group_labels[:target_count], baseline, context.columns.t)

    rows = rows.with_dropped_rows("no baseline", counts.rows_without_baseline, context)
    rows = rows.with_dropped_rows("up to the baseline", counts.rows_up_to_baseline, context)
    if rows.row_index is not None:
        retained_mask = extractor.mark_retained_rows(_collect_indexed_rows(rows, context))
        rows = replace(rows, row_index=rows.row_index.select_rows(np.flatnonzero(retained_mask)))
    rows = replace(rows, missing_baseline_counts=counts.subjects_without_baseline[:target_count])
    return rows.with_blocks(rows.sample.blocks.map(extractor.extract_values))


def unwrap_midnight(rows: SelectedRows, context: DiagnosticContext, period: Any) -> SelectedRows:
    """If `period` is one day, move the clock times after midnight to the next day."""
    time_type = context.plan.time_type
    columns = context.columns
    if period is None or not context.target_count or "midnight" in columns.skip_checks:
        return rows
    crossing = detect_midnight_crossing(context.sample, time_type, columns.t)
    if crossing is None:
        return rows
    period_in_days = TimeAxis(time_type, 0, crossing.day_length, columns.t).scale_duration(period)
    if not np.isclose(period_in_days, 1):
        return rows
    if rows.row_index is not None:
        _, row_order = crossing.shift_times(_collect_indexed_rows(rows, context))
        rows = replace(rows, row_index=rows.row_index.select_rows(row_order))
    rows = replace(rows, domain=ReadPlan.domain)  # The default, which is unbounded.
    return rows.with_blocks(rows.sample.blocks.map(crossing.shift_block))


def _collect_indexed_rows(rows: SelectedRows, context: DiagnosticContext) -> Block:
    """Return the rows of the groups that `rows.row_index` covers, as one block."""
    group_count = min(context.plan.indexed_group_count, rows.sample.group_count)
    return rows.sample.slice_groups(0, group_count).collect_block()
