"""A subsample of bounded size from each group, on which its covariance is estimated.

Subjects are ranked by a hash of their standardized data, so the selection does not depend on row
order, labels, units or the division of the rows into blocks.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.block import Block
from fdmean.core.block_collection import BlockCollection
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.sample import Sample

MAX_TARGET_SUBJECTS = 1000
THINNED_ROW_COUNT = 512  # a longer series is thinned evenly to about this many rows

# The groups share this many subjects equally, within the limits for one source.
_TOTAL_SUBJECTS = 8192
_MIN_SOURCE_SUBJECTS = 32
_MAX_SOURCE_SUBJECTS = 256
_HASH_MULTIPLIER = 1009


def subsample_groups(sample: Sample, target_count: int) -> BlockCollection:
    """Return the subsample as one block. The first `target_count` groups retain more subjects.

    Identical subjects in a subsampled group appear once, with the sum of their weights.
    """
    equal_size = _TOTAL_SUBJECTS // sample.group_count
    source_size = np.clip(equal_size, _MIN_SOURCE_SUBJECTS, _MAX_SOURCE_SUBJECTS)
    max_sizes = np.full(sample.group_count, source_size)
    max_sizes[:target_count] = MAX_TARGET_SUBJECTS
    subsample_block = partial(_subsample_block, statistics=sample.statistics, max_sizes=max_sizes)
    return sample.blocks.reduce_to_block(subsample_block)


def compute_subject_keys(block: Block, statistics: GroupStatistics) -> Floats:
    """Return a pseudo-random key in [0, 1) for each subject, which rounding barely changes."""
    time_weights = block.t + np.pi / 4
    np.reciprocal(time_weights, out=time_weights)
    weighted_deviations = block.expand_to_rows(-statistics.y_mean[block.group])
    weighted_deviations += block.y
    weighted_deviations *= time_weights
    y_sd = np.where(statistics.y_sd > 0, statistics.y_sd, 1.0)[block.group]
    y_term = np.abs(block.sum_per_subject(weighted_deviations)) / y_sd
    time_term = block.sum_per_subject(time_weights)

    x_means = block.sum_per_subject(block.x) / block.row_counts[:, None]
    x_sd = np.where(statistics.x_sd > 0, statistics.x_sd, 1.0)[block.group]
    x_term = (np.abs(x_means - statistics.x_mean[block.group]) / x_sd).sum(axis=1)

    total = (y_term + time_term) / np.sqrt(block.row_counts) + x_term
    return _HASH_MULTIPLIER * total % 1


def _subsample_block(block: Block, statistics: GroupStatistics, max_sizes: Ints) -> Block:
    """Thin long series, and retain the `max_sizes` subjects with the lowest keys in each group."""
    block = _thin_long_series(block, statistics)
    is_subsampled = (statistics.subject_counts > max_sizes)[block.group]
    if not is_subsampled.any():
        return block
    subject_indices = np.arange(len(block.group))
    keys = np.where(is_subsampled, compute_subject_keys(block, statistics), subject_indices)
    order = keys.argsort()
    # numpy uses radix sort for a stable sort of 16-bit integers.
    order = order[block.group[order].astype(np.int16).argsort(kind="stable")]
    keys = keys[order]
    groups = block.group[order]

    is_distinct = np.append(True, (keys[1:] != keys[:-1]) | (groups[1:] != groups[:-1]))
    distinct_indices = np.flatnonzero(is_distinct)
    weights = np.add.reduceat(block.weight[order], distinct_indices)
    groups = groups[distinct_indices]
    ranks = np.arange(len(groups)) - np.searchsorted(groups, groups)
    is_retained = ranks < max_sizes[groups]
    retained = block.select_subjects(order[distinct_indices[is_retained]])
    return replace(retained, weight=weights[is_retained])


def _thin_long_series(block: Block, statistics: GroupStatistics) -> Block:
    """Retain evenly spaced rows of each subject with at least twice THINNED_ROW_COUNT rows."""
    if block.row_counts.max() < 2 * THINNED_ROW_COUNT:
        return block
    strides = np.maximum(block.row_counts // THINNED_ROW_COUNT, 1)
    # Subjects start at different rows, so that together they still cover every scheduled time.
    phases = (compute_subject_keys(block, statistics) * strides).astype(np.intp)
    row_positions = np.arange(len(block.t)) - block.expand_to_rows(block.start[:-1] + phases)
    return block.filter_rows(row_positions % block.expand_to_rows(strides) == 0)
