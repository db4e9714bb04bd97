"""Compute a `SourceSupport` from the rows of the sources."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fdmean.core.arrays import Bools, Ints
from fdmean.core.block import Block, iter_groups
from fdmean.core.block_collection import merge_by_key
from fdmean.core.sample import Sample
from fdmean.core.support import GRID_SIZE, CommonSupport, SourceSupport, find_long_gaps


def compute_source_support(sources: Sample, target_support: CommonSupport) -> SourceSupport:
    """Return the support that `sources` add to `target_support`, on a grid of GRID_SIZE steps."""
    mark_block = partial(_mark_occupied_times, period=target_support.period)
    is_occupied = sources.blocks.reduce(mark_block, np.logical_or)
    return _build_source_support(is_occupied, target_support)


def build_source_support_lookup(
    sample: Sample, source_indices: Ints, period: float | None
) -> Callable[[int, CommonSupport], SourceSupport | None]:
    """Read `sample` once, and return a function of a target's group index and support.

    The function returns the support of the groups in `source_indices` other than the target, or
    None if there are no others.
    """

    def mark_groups(block: Block) -> dict[int, Bools]:
        return {
            group_index: _mark_occupied_times(group_block, period)
            for group_index, group_block in iter_groups(block)
        }

    group_masks = sample.blocks.reduce(mark_groups, partial(merge_by_key, merge=np.logical_or))
    source_masks = {index: group_masks[index] for index in source_indices.tolist()}
    source_counts = np.sum(list(source_masks.values()), axis=0)

    def get_support(target_index: int, target_support: CommonSupport) -> SourceSupport | None:
        is_occupied = source_counts > source_masks.get(target_index, 0)
        return _build_source_support(is_occupied, target_support) if is_occupied.any() else None

    return get_support


def _mark_occupied_times(block: Block, period: float | None) -> Bools:
    """Mark the GRID_SIZE + 1 grid times, on [0, 1] or on one `period`, that are nearest a row."""
    grid_indices = (block.t * (GRID_SIZE / (period or 1.0)) + 0.5).astype(np.intp)
    if period:
        grid_indices %= GRID_SIZE
    return np.bincount(grid_indices, minlength=GRID_SIZE + 1) > 0


def _build_source_support(is_occupied: Bools, target_support: CommonSupport) -> SourceSupport:
    """Join the intervals between occupied grid times in which the sources add information.

    They add none in a long gap, or between two times at which the targets are observed too.
    """
    period = target_support.period
    times = np.flatnonzero(is_occupied) * (period or 1.0) / GRID_SIZE
    if period:
        times = np.append(times, times[0] + period)
    span = np.ptp(times) or 1.0
    gap_starts = times[0] + span * find_long_gaps((times - times[0]) / span)[:, 0]
    is_source_only = target_support.is_unobserved(times)
    is_supported = is_source_only[:-1] | is_source_only[1:]
    is_supported[np.searchsorted(times, gap_starts) - 1] = False
    is_endpoint = np.diff(is_supported, prepend=False, append=False)
    return SourceSupport(times[is_endpoint].reshape(-1, 2), period)
