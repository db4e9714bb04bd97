"""The map-reduce interface to blocks, its in-memory implementation, and common merge functions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol, TypeVar

from fdmean.core.arrays import Ints
from fdmean.core.block import Block, concatenate_blocks

T = TypeVar("T")


class BlockCollection(Protocol):
    """Blocks in this process or on a cluster. `map_block` is never called on an empty block."""

    def map(self, map_block: Callable[[Block], Block], /) -> "BlockCollection":
        """Return the collection with `map_block` applied to every block."""

    def reduce(self, map_block: Callable[[Block], T], merge: Callable[[T, T], T], /) -> T:
        """Apply `map_block` to every block, and `merge` the results in an unspecified order."""

    def reduce_to_block(self, map_block: Callable[[Block], Block], /) -> "BlockCollection":
        """Return a collection of one block, which stays in the process that holds the rows.

        `map_block` is applied to every block, and again to every concatenation of its results.
        """

    def map_groups(
        self, row_counts: Ints, group_task: Callable[[int, "BlockCollection"], T], /
    ) -> Iterator[T]:
        """Yield ``group_task(group_index, group_blocks)`` for each group.

        In `group_blocks` the group has index 0. `row_counts` holds the size of every group.
        """


@dataclass(frozen=True, eq=False)
class InMemoryBlocks:
    """A `BlockCollection` in this process."""

    parts: tuple[Block, ...]

    def map(self, map_block: Callable[[Block], Block]) -> "InMemoryBlocks":
        mapped_blocks = map(map_block, self.parts)
        return InMemoryBlocks(tuple(block for block in mapped_blocks if len(block.t)))

    def reduce(self, map_block: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return reduce(merge, map(map_block, self.parts))

    def reduce_to_block(self, map_block: Callable[[Block], Block]) -> "InMemoryBlocks":
        mapped_blocks = tuple(map(map_block, self.parts))
        if len(mapped_blocks) == 1:
            return InMemoryBlocks(mapped_blocks)
        return InMemoryBlocks((map_block(concatenate_blocks(mapped_blocks)),))

    def map_groups(
        self, row_counts: Ints, group_task: Callable[[int, BlockCollection], T]
    ) -> Iterator[T]:
        for group_index in range(len(row_counts)):
            extract_group = partial(extract_groups, start=group_index, stop=group_index + 1)
            yield group_task(group_index, self.map(extract_group))


def extract_groups(block: Block, start: int, stop: int) -> Block:
    """Return the groups in ``range(start, stop)``, renumbered from 0."""
    selected = block.slice_groups(start, stop)
    return replace(selected, group=selected.group - start)


def add_tuples(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
    """Merge two partial results by adding their corresponding elements."""
    return tuple(a + b for a, b in zip(left, right, strict=True))


def merge_by_key(
    left: dict[T, Any], right: dict[T, Any], merge: Callable[[Any, Any], Any] = add_tuples
) -> dict[T, Any]:
    """Return the union of two partial results, applying `merge` to the values of a shared key."""
    merged = dict(left)
    for key, value in right.items():
        merged[key] = merge(left[key], value) if key in left else value
    return merged
