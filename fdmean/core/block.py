"""The block: all the rows of some subjects, stored as flat arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints, compute_offsets, expand_runs, find_run_offsets

BLOCK_ROW_COUNT = 65_536  # small enough for the processor's cache

_Selection = slice | Ints | Bools


@dataclass(frozen=True, eq=False)
class Block:
    """Complete subjects, ordered by group. Each has one row or more, ordered by (t, y).

    The order of subjects within a group is arbitrary, so no result may depend on it.
    """

    group: Ints  # (subjects,) ascending group indices
    weight: Floats  # (subjects,) positive sampling weights, on any scale
    start: Ints  # (subjects + 1,) subject i has rows start[i]:start[i + 1]
    t: Floats  # (rows,) in [0, 1]
    y: Floats  # (rows,) finite, in the user's units; with an exposure, the rate y / exposure
    x: Floats  # (rows, covariate columns) in the user's units; categories as 0/1 columns
    exposure: Floats | None = None  # (rows,) positive: time at risk, population or trials
    # (subjects,) cluster ids from 0, in arbitrary order. Subjects paired across groups form a
    # cluster, and a cluster may span several blocks. None if the subjects are independent.
    unit: Ints | None = None
    # (subjects,) y at the baseline, or NaN. The baseline rows are not in the block.
    baseline: Floats | None = None
    # Whether the estimand is the pooled rate. `weight` is then the subject's total exposure.
    is_pooled: bool = False

    @property
    def cluster_ids(self) -> Ints:
        """`unit`, for a block that is known to have clusters."""
        assert self.unit is not None
        return self.unit

    @cached_property
    def row_counts(self) -> Ints:
        """The number of rows of each subject."""
        return np.diff(self.start)

    @cached_property
    def group_row_counts(self) -> Ints:
        """The number of rows of each group that is present in a non-empty block."""
        return np.diff(self.start[find_run_offsets(self.group)])

    @cached_property
    def is_new_time(self) -> Bools:
        """Whether each row is the first of its subject at its time."""
        is_new_time = np.append(True, self.t[1:] != self.t[:-1])
        is_new_time[self.start[:-1]] = True
        return is_new_time

    def expand_to_rows(self, values: np.ndarray) -> np.ndarray:
        """Repeat `values` of shape (subjects, ...) to shape (rows, ...)."""
        return np.repeat(values, self.row_counts, axis=0)

    def sum_per_subject(self, values: Floats) -> Floats:
        """Sum `values` of shape (rows, ...) to shape (subjects, ...)."""
        return np.add.reduceat(values, self.start[:-1], axis=0)

    def slice_subjects(self, start: int, stop: int) -> "Block":
        """Return the subjects with indices in ``range(start, stop)``, as views."""
        offsets = self.start[start : stop + 1]
        rows = slice(offsets[0], offsets[-1])
        return self._select(slice(start, stop), rows, offsets - offsets[0])

    def slice_groups(self, start: int, stop: int) -> "Block":
        """Return the subjects of the groups in ``range(start, stop)``, as views."""
        return self.slice_subjects(*np.searchsorted(self.group, [start, stop]))

    def select_subjects(self, subject_indices: Ints) -> "Block":
        """Return the subjects at `subject_indices`, in that order."""
        row_indices, offsets = expand_runs(self.start, subject_indices)
        return self._select(subject_indices, row_indices, offsets)

    def filter_rows(self, row_mask: Bools) -> "Block":
        """Return the rows in `row_mask`, and drop the subjects that have none."""
        retained_before_row = compute_offsets(row_mask.astype(np.intp))
        row_counts = np.diff(retained_before_row[self.start])
        has_rows = row_counts > 0
        return self._select(has_rows, row_mask, compute_offsets(row_counts[has_rows]))

    def _select(self, subjects: _Selection, rows: _Selection, offsets: Ints) -> "Block":
        """Return the block of these `subjects` and `rows`, with `offsets` as its `start`."""
        return Block(
            group=self.group[subjects],
            weight=self.weight[subjects],
            start=offsets,
            t=self.t[rows],
            y=self.y[rows],
            x=self.x[rows],
            exposure=None if self.exposure is None else self.exposure[rows],
            unit=None if self.unit is None else self.unit[subjects],
            baseline=None if self.baseline is None else self.baseline[subjects],
            is_pooled=self.is_pooled,
        )


def concatenate_blocks(blocks: Sequence[Block]) -> Block:
    """Return one block with the subjects of all `blocks`, ordered by group."""
    if len(blocks) == 1:
        return blocks[0]

    def concatenate_field(name: str) -> Any:
        arrays = [getattr(block, name) for block in blocks]
        return None if arrays[0] is None else np.concatenate(arrays)

    combined = Block(
        group=concatenate_field("group"),
        weight=concatenate_field("weight"),
        start=compute_offsets(concatenate_field("row_counts")),
        t=concatenate_field("t"),
        y=concatenate_field("y"),
        x=concatenate_field("x"),
        exposure=concatenate_field("exposure"),
        unit=concatenate_field("unit"),
        baseline=concatenate_field("baseline"),
        is_pooled=blocks[0].is_pooled,
    )
    if (np.diff(combined.group) >= 0).all():
        return combined
    return combined.select_subjects(np.argsort(combined.group, kind="stable"))


def iter_groups(block: Block) -> Iterator[tuple[int, Block]]:
    """Yield the index and the subjects of each group in a non-empty `block`."""
    for start, stop in pairwise(find_run_offsets(block.group).tolist()):
        yield int(block.group[start]), block.slice_subjects(start, stop)


def split_block(block: Block, rows_per_block: int = BLOCK_ROW_COUNT) -> tuple[Block, ...]:
    """Split `block` between subjects into non-empty views of about `rows_per_block` rows."""
    row_count = len(block.t)
    if not row_count:
        return ()
    if row_count <= 1.5 * rows_per_block:
        return (block,)
    block_count = round(row_count / rows_per_block)
    row_offsets = np.linspace(0, row_count, block_count + 1).astype(np.intp)
    subject_offsets = np.unique(np.searchsorted(block.start, row_offsets)).tolist()
    return tuple(block.slice_subjects(start, stop) for start, stop in pairwise(subject_offsets))
