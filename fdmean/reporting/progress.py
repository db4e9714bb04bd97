"""Progress bars.

With ``progress=None``, a bar appears only in a terminal or a notebook, and only after a delay.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from fdmean.core.arrays import Ints
from fdmean.core.block import Block
from fdmean.core.block_collection import BlockCollection
from fdmean.core.sample import Sample

T = TypeVar("T")

_DELAY_SECONDS = 2.0


def show_progress(steps: Iterable[T], progress: bool | None, label: str) -> Iterable[T]:
    """Return `steps`, wrapped in a progress bar with this `label` if `progress` enables one."""
    if not _is_progress_enabled(progress):
        return steps
    return _create_progress_bar(steps, progress, desc=label)


@contextmanager
def show_pass_progress(sample: Sample, progress: bool | None) -> Iterator[Sample]:
    """Yield `sample`, with a counter of the passes over its rows if `progress` enables one."""
    if not _is_progress_enabled(progress):
        yield sample
        return
    bar_format = "Fitting: {n} passes over the rows [{elapsed}]"
    with _create_progress_bar(None, progress, bar_format=bar_format) as progress_bar:
        yield replace(sample, blocks=_PassCountingBlocks(sample.blocks, progress_bar.update))


def _is_progress_enabled(progress: bool | None) -> bool:
    """Return `progress` or, if it is None, whether the output is interactive."""
    if progress is not None:
        return progress
    is_notebook = "ipykernel" in sys.modules
    return is_notebook or (sys.stderr is not None and sys.stderr.isatty())


def _create_progress_bar(steps: Iterable[Any] | None, progress: bool | None, **options: Any) -> Any:
    """Return a tqdm bar. With ``progress=True`` it appears at once and stays when finished."""
    from tqdm import tqdm

    delay = 0 if progress else _DELAY_SECONDS
    return tqdm(steps, delay=delay, leave=bool(progress), **options)


@dataclass(frozen=True, eq=False)
class _PassCountingBlocks:
    """A `BlockCollection` that calls `count_pass` after each reduction of `blocks`."""

    blocks: BlockCollection
    count_pass: Callable[[], Any]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only `blocks`: a task that refers to the sample may be sent to a Dask worker."""
        return copy, (self.blocks,)

    def map(self, map_block: Callable[[Block], Block]) -> BlockCollection:
        return _PassCountingBlocks(self.blocks.map(map_block), self.count_pass)

    def reduce(self, map_block: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        result = self.blocks.reduce(map_block, merge)
        self.count_pass()
        return result

    def reduce_to_block(self, map_block: Callable[[Block], Block]) -> BlockCollection:
        return _PassCountingBlocks(self.blocks.reduce_to_block(map_block), self.count_pass)

    def map_groups(
        self, row_counts: Ints, group_task: Callable[[int, BlockCollection], T]
    ) -> Iterator[T]:
        return self.blocks.map_groups(row_counts, group_task)
