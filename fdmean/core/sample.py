"""The sample: a collection of blocks, with the statistics of its groups."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fdmean.core.arrays import find_run_offsets
from fdmean.core.block import Block, concatenate_blocks, split_block
from fdmean.core.block_collection import BlockCollection, InMemoryBlocks, extract_groups
from fdmean.core.group_statistics import GroupStatistics, compute_group_statistics

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Sample:
    """The validated rows of groups 0, 1, ..., none of which is empty.

    The targets come first: group 0 in a fit, and groups 0 and 1 in a comparison. The remaining
    groups are the sources.
    """

    blocks: BlockCollection
    statistics: GroupStatistics

    @classmethod
    def from_blocks(cls, blocks: BlockCollection) -> "Sample":
        """Return the sample of `blocks`, reading them to compute the group statistics."""
        return cls(blocks, compute_group_statistics(blocks))

    @property
    def group_count(self) -> int:
        return len(self.statistics.row_counts)

    def slice_groups(self, start: int, stop: int) -> "Sample":
        """Return the groups in ``range(start, stop)``, renumbered from 0."""
        blocks = self.blocks.map(partial(extract_groups, start=start, stop=stop))
        return Sample(blocks, self.statistics.select_groups(range(start, stop)))

    def map_groups(self, group_task: Callable[[int, BlockCollection], T]) -> Iterator[T]:
        """Yield the result of `group_task` for each group, as `BlockCollection.map_groups` does."""
        return self.blocks.map_groups(self.statistics.row_counts, group_task)

    def collect_block(self) -> Block:
        """Return all rows as one block in this process."""
        return concatenate_blocks(self.blocks.reduce(lambda block: [block], add))


def build_sample_from_block(block: Block) -> Sample:
    """Return the sample of one `block` with groups 0, 1, ..., splitting it if it is large."""
    return Sample.from_blocks(InMemoryBlocks(split_block(block)))


def build_sample_from_arrays(
    subject: ArrayLike, t: ArrayLike, y: ArrayLike, group: ArrayLike | None = None
) -> Sample:
    """Return the sample of valid rows in any order, with `t` in [0, 1].

    Groups are numbered in the sorted order of their labels. Subject ids may restart in each group.
    """
    times = np.asarray(t, dtype=float)
    values = np.asarray(y, dtype=float)
    subject_codes = np.unique(np.asarray(subject), return_inverse=True)[1]
    if group is None:
        group_codes = np.zeros_like(subject_codes)
    else:
        group_codes = np.unique(group, return_inverse=True)[1]
    subject_keys = group_codes * len(subject_codes) + subject_codes
    order = np.lexsort((values, times, subject_keys))
    offsets = find_run_offsets(subject_keys[order])
    block = Block(
        group=group_codes[order[offsets[:-1]]],
        weight=np.ones(len(offsets) - 1),
        start=offsets,
        t=times[order],
        y=values[order],
        x=np.empty((len(order), 0)),
    )
    return build_sample_from_block(block)
