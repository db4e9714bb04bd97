"""Descriptive statistics of each group, computed by map-reduce over blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block, iter_groups
from fdmean.core.block_collection import BlockCollection, merge_by_key
from fdmean.core.design_detection import detect_common_designs
from fdmean.core.moments import RunningMoments


@dataclass(frozen=True, eq=False)
class GroupStatistics:
    """Descriptive statistics. The first axis of every array runs over the groups."""

    subject_counts: Ints
    row_counts: Ints
    start: Floats  # the first time
    end: Floats  # the last time
    y_mean: Floats  # over rows, unweighted
    y_sd: Floats  # over rows, unweighted, dividing by the row count; exactly 0 for a constant y
    weight_sums: Floats  # the sum of the subjects' weights
    effective_sizes: Floats  # Kish's effective number of subjects, (sum w)^2 / sum w^2
    x_mean: Floats  # (groups, columns) the weighted mean over subjects of their mean covariates
    x_sd: Floats  # (groups, columns) over rows, unweighted
    is_common_design: Bools  # whether the subjects share a schedule
    y_min: Floats
    y_max: Floats
    cluster_counts: Ints  # the highest cluster id plus 1; 0 without clusters
    baseline_range: Floats  # the maximum minus the minimum baseline; NaN without a baseline
    is_pooled: Bools  # as in `Block`

    def select_groups(self, group_indices: Sequence[int]) -> "GroupStatistics":
        """Return the statistics of the groups at `group_indices`, in that order."""
        indices = np.asarray(group_indices, np.intp)
        return GroupStatistics(*(values[indices] for values in vars(self).values()))


def compute_group_statistics(blocks: BlockCollection) -> GroupStatistics:
    """Return the statistics of groups 0, 1, ..., none of which may be empty."""
    totals_by_group = blocks.reduce(_compute_totals, partial(merge_by_key, merge=_Totals.merge))
    totals = [totals_by_group[group_index] for group_index in range(len(totals_by_group))]

    def stack_field(name: str) -> np.ndarray:
        return np.array([getattr(group_totals, name) for group_totals in totals])

    subject_counts = stack_field("subject_count")
    start = stack_field("start")
    end = stack_field("end")
    weight_sums = stack_field("weight_sum")
    # Each has shape (1 + covariate columns, groups), with y first.
    value_counts, means, sums_of_squares, minima, maxima = stack_field("moments").T
    row_counts = value_counts[0].astype(np.intp)
    sds = np.sqrt(sums_of_squares / value_counts)
    return GroupStatistics(
        subject_counts=subject_counts,
        row_counts=row_counts,
        start=start,
        end=end,
        y_mean=means[0],
        y_sd=sds[0],
        weight_sums=weight_sums,
        effective_sizes=weight_sums**2 / stack_field("squared_weight_sum"),
        x_mean=stack_field("weighted_x_sum") / weight_sums[:, None],
        x_sd=sds[1:].T,
        is_common_design=detect_common_designs(blocks, subject_counts, row_counts, start, end),
        y_min=minima[0],
        y_max=maxima[0],
        cluster_counts=stack_field("cluster_count"),
        baseline_range=stack_field("baseline_max") - stack_field("baseline_min"),
        is_pooled=stack_field("is_pooled"),
    )


class _Totals(NamedTuple):
    """The mergeable totals of a subset of one group's subjects."""

    subject_count: int
    start: float
    end: float
    weight_sum: float
    squared_weight_sum: float
    weighted_x_sum: Floats  # of the subjects' mean covariates
    moments: list[RunningMoments]  # of y, and then of each covariate column
    cluster_count: int
    baseline_min: float
    baseline_max: float
    is_pooled: bool

    @staticmethod
    def from_block(block: Block) -> "_Totals":
        """Return the totals of a `block` that holds one group."""
        weighted_x_sum: Floats = np.empty(0)
        if block.x.size:
            weighted_x_sum = (block.weight / block.row_counts) @ block.sum_per_subject(block.x)
        return _Totals(
            subject_count=len(block.weight),
            start=float(block.t[block.start[:-1]].min()),
            end=float(block.t[block.start[1:] - 1].max()),
            weight_sum=float(block.weight.sum()),
            squared_weight_sum=float((block.weight**2).sum()),
            weighted_x_sum=weighted_x_sum,
            moments=[RunningMoments.from_values(values) for values in (block.y, *block.x.T)],
            cluster_count=0 if block.unit is None else int(block.unit.max()) + 1,
            baseline_min=np.nan if block.baseline is None else float(block.baseline.min()),
            baseline_max=np.nan if block.baseline is None else float(block.baseline.max()),
            is_pooled=block.is_pooled,
        )

    def merge(self, other: "_Totals") -> "_Totals":
        """Return the totals of both subsets. A missing baseline propagates as NaN."""
        return _Totals(
            subject_count=self.subject_count + other.subject_count,
            start=min(self.start, other.start),
            end=max(self.end, other.end),
            weight_sum=self.weight_sum + other.weight_sum,
            squared_weight_sum=self.squared_weight_sum + other.squared_weight_sum,
            weighted_x_sum=self.weighted_x_sum + other.weighted_x_sum,
            moments=list(map(RunningMoments.merge, self.moments, other.moments)),
            cluster_count=max(self.cluster_count, other.cluster_count),
            baseline_min=np.minimum(self.baseline_min, other.baseline_min),
            baseline_max=np.maximum(self.baseline_max, other.baseline_max),
            is_pooled=self.is_pooled,
        )


def _compute_totals(block: Block) -> dict[int, _Totals]:
    """Return the totals of each group in `block`, by group index."""
    return {index: _Totals.from_block(group_block) for index, group_block in iter_groups(block)}
