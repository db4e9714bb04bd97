"""Raw means in time bins, which plots show for groups that have no fitted curve."""

from functools import partial

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.core.block import Block
from fdmean.core.sample import Sample

TIME_BIN_COUNT = 64

_PADDED_BIN_COUNT = TIME_BIN_COUNT + 2  # with one bin for earlier rows and one for later rows
_END_MARGIN = 0.01  # in bins; keeps rows at the ends of the range out of those two bins


def compute_binned_sums(sample: Sample, start: float, end: float) -> Floats:
    """Return the row count, sum of t and sum of y in even bins from `start` to `end`.

    The result has shape (3, groups, TIME_BIN_COUNT).
    """
    sum_block = partial(_sum_by_bin, group_count=sample.group_count, start=start, end=end)
    return sample.blocks.reduce(sum_block, np.add)[:, :, 1:-1]


def compute_binned_means(binned_sums: Floats, is_common_design: Bools) -> Floats:
    """Return rows of (group index, mean t, mean y) from the result of `compute_binned_sums`.

    Without a common design each bin holds different subjects, so adjacent bins are pooled to
    reduce the noise.
    """
    points = [np.empty((0, 3))]
    for group_index in np.flatnonzero(binned_sums[0].any(axis=1)):
        is_occupied = binned_sums[0, group_index] > 0
        group_sums = binned_sums[:, group_index, is_occupied]
        bin_row_counts = group_sums[0]
        rows_per_point = 1.0
        if not is_common_design[group_index]:
            row_count = bin_row_counts.sum()
            rows_per_point = min(2.5 * np.sqrt(row_count), 3 + row_count / 12)
        preceding_row_counts = np.cumsum(bin_row_counts) - bin_row_counts
        first_bins = np.unique(preceding_row_counts // rows_per_point, return_index=True)[1]
        row_counts, t_sums, y_sums = np.add.reduceat(group_sums, first_bins, axis=1)
        group_column = np.full(len(row_counts), group_index)
        points.append(np.column_stack([group_column, t_sums / row_counts, y_sums / row_counts]))
    return np.concatenate(points)


def _sum_by_bin(block: Block, group_count: int, start: float, end: float) -> Floats:
    """Return the row count, sum of t and sum of y, of shape (3, groups, _PADDED_BIN_COUNT)."""
    bins_per_time = (TIME_BIN_COUNT - 2 * _END_MARGIN) / (end - start or 1.0)
    positions = (block.t - start) * bins_per_time + (1 + _END_MARGIN)
    bins = np.clip(positions, 0, _PADDED_BIN_COUNT - 1, out=positions).astype(np.intp)
    bins += block.expand_to_rows(block.group.astype(np.intp) * _PADDED_BIN_COUNT)
    sums = [
        np.bincount(bins, values, group_count * _PADDED_BIN_COUNT)
        for values in (None, block.t, block.y)
    ]
    return np.reshape(sums, (3, group_count, _PADDED_BIN_COUNT))
