"""Hold validated blocks in Dask, and run passes over them on the active scheduler."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import pairwise
from typing import TypeVar

import dask
import numpy as np
from dask.delayed import Delayed, delayed
from dask.sizeof import sizeof

from fdmean.core.arrays import Ints, find_run_offsets
from fdmean.core.block import Block, concatenate_blocks, split_block
from fdmean.core.block_collection import BlockCollection, InMemoryBlocks, extract_groups
from fdmean.preprocessing.backends.dask_tasks import map_delayed, merge_results, reduce_delayed
from fdmean.preprocessing.backends.heap_reservation import reserve_heap

T = TypeVar("T")
BlockTransforms = tuple[Callable[[Block], Block], ...]
GroupRange = tuple[int, int]  # Half-open: the start and stop of some consecutive group indices.
PARTITION_ROW_COUNT = 1_000_000  # The intended size of a partition after the shuffle.


@dataclass(frozen=True, eq=False)
class DaskBlocks:
    """A `BlockCollection` in Dask. Each partition is one large block, which a task splits."""

    partitions: tuple[Delayed, ...]
    transforms: BlockTransforms = ()  # Applied again in every pass, so rows are stored once.
    is_unsplittable: bool = False  # Whether each partition must be read as one block.

    def map(self, map_block: Callable[[Block], Block]) -> "DaskBlocks":
        return replace(self, transforms=(*self.transforms, map_block))

    def reduce(self, map_block: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return self._build_reduction(map_block, merge).compute()

    def reduce_to_block(self, map_block: Callable[[Block], Block]) -> "DaskBlocks":
        def merge_blocks(left: Block, right: Block) -> Block:
            return map_block(concatenate_blocks([left, right]))

        partition = self._build_reduction(map_block, merge_blocks).persist()
        return DaskBlocks((partition,), is_unsplittable=True)

    def map_groups(
        self, row_counts: Ints, group_task: Callable[[int, BlockCollection], T]
    ) -> Iterator[T]:
        """Yield `group_task` of each group, after one pass that splits the rows by group.

        Small groups are batched, and each batch runs in one Dask task. A group of more than
        `PARTITION_ROW_COUNT` rows stays distributed, and its `group_task` runs in this process.
        """
        is_large = row_counts > PARTITION_ROW_COUNT
        batches = _batch_groups(row_counts, is_large)
        split = partial(_split_by_batch, transforms=self.transforms, batches=batches)
        build_split_task = delayed(split, pure=False, nout=len(batches))
        blocks_by_partition = [build_split_task(partition) for partition in self.partitions]
        blocks_by_batch = dask.persist(*zip(*blocks_by_partition, strict=True))

        build_batch_task = delayed(_run_batch, pure=False)
        # Inside a list, the callable is one value in the graph, which all batches share.
        wrapped_task = delayed([group_task], pure=False, traverse=False)
        batch_tasks = [
            build_batch_task(wrapped_task, batch, blocks)
            for batch, blocks in zip(batches, blocks_by_batch, strict=True)
            if not is_large[batch[0]]
        ]
        batch_results = iter(dask.compute(*batch_tasks))
        for (start, _), blocks in zip(batches, blocks_by_batch, strict=True):
            if is_large[start]:
                yield group_task(int(start), DaskBlocks(tuple(blocks)))
            else:
                yield from next(batch_results)

    def _build_reduction(
        self, map_block: Callable[[Block], T], merge: Callable[[T, T], T]
    ) -> Delayed:
        reduce_partition = partial(
            _reduce_partition,
            transforms=self.transforms,
            is_unsplittable=self.is_unsplittable,
            map_block=map_block,
            merge=merge,
        )
        return reduce_delayed(map_delayed(reduce_partition, self.partitions), merge)


@sizeof.register(Block)
def _count_block_bytes(block: Block) -> int:
    """Return the size by which Dask's workers decide when to spill `block` to disk."""
    return sum(sizeof(getattr(block, field.name)) for field in fields(block))


def _batch_groups(row_counts: Ints, is_large: np.ndarray) -> list[GroupRange]:
    """Return ranges of about `PARTITION_ROW_COUNT` rows. A large group is a range by itself."""
    size_boundaries = np.cumsum(row_counts) // PARTITION_ROW_COUNT
    follows_large = np.roll(is_large, 1)
    batch_ids = size_boundaries + np.cumsum(is_large) + np.cumsum(follows_large)
    return list(pairwise(find_run_offsets(batch_ids)))


def _apply_transforms(blocks: tuple[Block, ...], transforms: BlockTransforms) -> InMemoryBlocks:
    collection = InMemoryBlocks(blocks)
    for transform in transforms:
        collection = collection.map(transform)
    return collection


@reserve_heap()
def _reduce_partition(
    partition: Block | None,
    transforms: BlockTransforms,
    is_unsplittable: bool,
    map_block: Callable[[Block], T],
    merge: Callable[[T, T], T],
) -> T | None:
    """Return the merged `map_block` results of one partition, or None if it has no rows."""
    if partition is None:
        return None
    total: T | None = None
    for block in (partition,) if is_unsplittable else split_block(partition):
        # Transforming one block at a time avoids a copy of the partition.
        for transformed_block in _apply_transforms((block,), transforms).parts:
            total = merge_results([total, map_block(transformed_block)], merge)
    return total


def _split_by_batch(
    partition: Block | None, transforms: BlockTransforms, batches: list[GroupRange]
) -> list[Block | None]:
    """Return the partition's subjects in each batch (or None), with groups numbered from 0."""
    blocks = _apply_transforms(() if partition is None else split_block(partition), transforms)

    def extract_batch(start: int, stop: int) -> Block | None:
        batch_blocks = blocks.map(lambda block: extract_groups(block, start, stop)).parts
        return concatenate_blocks(batch_blocks) if batch_blocks else None

    return [extract_batch(start, stop) for start, stop in batches]


@reserve_heap()
def _run_batch(
    wrapped_task: list[Callable[[int, BlockCollection], T]],
    batch: GroupRange,
    blocks: Iterable[Block | None],
) -> list[T]:
    """Run the one callable in `wrapped_task` on each group in `batch`."""
    (group_task,) = wrapped_task
    start, stop = batch
    batch_block = concatenate_blocks([block for block in blocks if block is not None])
    collection = InMemoryBlocks(split_block(batch_block))

    def run_group_task(index_in_batch: int, group_blocks: BlockCollection) -> T:
        return group_task(int(start) + index_in_batch, group_blocks)

    # In memory, `map_groups` reads only the length of its first argument.
    return list(collection.map_groups(np.arange(start, stop), run_group_task))
