"""Detect whether the subjects of a group share a visit schedule (a common design).

Each group's time range is divided into bins that are much narrower than the interval between
visits. The design is common if, at a typical visit, most other subjects have a visit in the same
bin or an adjacent one.
"""

from functools import partial

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block, iter_groups
from fdmean.core.block_collection import BlockCollection, merge_by_key

_MIN_ATTENDANCE_FRACTION = 0.7  # of the other subjects, at a typical visit
_BIN_COUNT = 4096  # bins that are counted for each group
_BINS_PER_VISIT = 64
_END_MARGIN = 0.37  # in bins; keeps the last time inside the last bin


def detect_common_designs(
    blocks: BlockCollection, subject_counts: Ints, row_counts: Ints, start: Floats, end: Floats
) -> Bools:
    """Return whether each group's design is common. The arrays have one entry for each group."""
    # A long series needs more than _BIN_COUNT bins, of which one in every `stride` is counted.
    strides = np.ceil(row_counts / subject_counts * _BINS_PER_VISIT / _BIN_COUNT).astype(np.intp)
    bins_per_time = (_BIN_COUNT * strides - _END_MARGIN) / np.maximum(end - start, 1e-290)
    count_block = partial(
        _count_attendance, start=start, bins_per_time=bins_per_time, strides=strides
    )
    counts_by_group = blocks.reduce(count_block, merge_by_key)
    is_common = [
        _is_common_design(counts_by_group[group_index], subject_count)
        for group_index, subject_count in enumerate(subject_counts)
    ]
    return np.array(is_common)


def _count_attendance(
    block: Block, start: Floats, bins_per_time: Floats, strides: Ints
) -> dict[int, tuple[Ints, int]]:
    """Return, by group index, the number of subjects in each bin and the unresolved visit count.

    A visit is unresolved if it falls in the same bin as an earlier visit of its subject.
    """
    counts_by_group: dict[int, tuple[Ints, int]] = {}
    for group_index, group_block in iter_groups(block):
        t = group_block.t
        bins = ((t - start[group_index]) * bins_per_time[group_index]).astype(np.intp)
        is_new_bin = bins[1:] != bins[:-1]
        is_new_time = t[1:] != t[:-1]
        subject_boundaries = group_block.start[1:-1] - 1
        is_new_bin[subject_boundaries] = True
        is_new_time[subject_boundaries] = True
        if not is_new_bin.all():
            bins = bins[np.append(True, is_new_bin)]
        unresolved_count = np.count_nonzero(is_new_time) + 1 - len(bins)
        stride = strides[group_index]
        if stride > 1:
            bins = _thin_bins(bins, stride)
        attendance = np.bincount(bins, minlength=_BIN_COUNT).astype(np.int32)
        counts_by_group[group_index] = attendance, unresolved_count // stride
    return counts_by_group


def _thin_bins(bins: Ints, stride: int) -> Ints:
    """Retain the `bins` in one of every `stride` runs of _BINS_PER_VISIT, and renumber them."""
    retained = bins[bins // _BINS_PER_VISIT % stride == 0]
    run_indices = retained // (_BINS_PER_VISIT * stride)
    return run_indices * _BINS_PER_VISIT + retained % _BINS_PER_VISIT


def _is_common_design(counts: tuple[Ints, int], subject_count: int) -> bool:
    """Return whether the bins resolve most visits, and most other subjects attend those visits."""
    attendance, unresolved_count = counts
    visit_counts = attendance.astype(float)
    neighborhood_counts = np.convolve(visit_counts, np.ones(3), "same")
    other_subject_counts = np.minimum(neighborhood_counts, subject_count) - 1
    visit_count = visit_counts.sum()
    min_pair_count = _MIN_ATTENDANCE_FRACTION * visit_count * (subject_count - 1)
    pair_count = visit_counts @ other_subject_counts
    return bool(unresolved_count <= visit_count and pair_count >= min_pair_count)


def count_replicates(blocks: BlockCollection, group_count: int) -> Ints:
    """Count each group's rows that have the same subject and time as the preceding row."""
    return blocks.reduce(partial(_count_block_replicates, group_count=group_count), np.add)


def _count_block_replicates(block: Block, group_count: int) -> Ints:
    is_replicate = block.t[1:] == block.t[:-1]
    is_replicate[block.start[1:-1] - 1] = False
    subject_indices = np.searchsorted(block.start, np.flatnonzero(is_replicate), "right") - 1
    return np.bincount(block.group[subject_indices], minlength=group_count)
