"""Grids of equal time intervals, and the draw of one row per subject from each interval."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fdmean.core.arrays import Floats, Ints, find_run_offsets
from fdmean.core.block import Block

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Times that differ by less than this fraction of the range are equal. It is a power of two, so that
# no time typed in decimals lies exactly this far from an edge.
TIME_TOLERANCE = 2.0**-23


@dataclass(frozen=True)
class IntervalGrid:
    """Equal intervals of [start, end], each closed on the left (Algorithm 1, line 2)."""

    interval_count: int
    start: float = 0.0
    end: float = 1.0

    @property
    def width(self) -> float:
        """The length of one interval."""
        return (self.end - self.start) / self.interval_count

    @property
    def edges(self) -> Floats:
        """The ``interval_count + 1`` endpoints of the intervals."""
        return np.linspace(self.start, self.end, self.interval_count + 1)

    @property
    def breaks(self) -> Floats:
        """The `edges` with a tolerance: a time just below an edge belongs to the next interval."""
        tolerance = TIME_TOLERANCE * (self.end - self.start)
        return np.append(self.edges[:-1] - tolerance, self.end + tolerance)

    def locate(self, t: Floats) -> tuple[Ints, Floats]:
        """Return the interval index of each time `t`, and its position there from 0 to 1."""
        positions = (t - self.start) / self.width
        interval_indices = (positions + TIME_TOLERANCE * self.interval_count).astype(np.intp)
        np.minimum(interval_indices, self.interval_count - 1, out=interval_indices)
        positions -= interval_indices
        return interval_indices, positions

    def build_basis(self, t: Floats, degree: int) -> csr_array:
        """Return the powers 0 to `degree` of the positions of times `t`, which lie in the grid.

        There is a row for each time. Its column is ``power * interval_count + interval_index``.
        """
        from scipy.sparse import csr_array

        interval_indices, positions = self.locate(t)
        term_count = degree + 1
        values = np.ones((len(t), term_count))
        column_indices = np.empty((len(t), term_count), dtype=np.intp)
        column_indices[:, 0] = interval_indices
        for power in range(1, term_count):
            np.multiply(values[:, power - 1], positions, out=values[:, power])
            np.add(interval_indices, power * self.interval_count, out=column_indices[:, power])
        row_offsets = np.arange(0, values.size + 1, term_count)
        shape = len(t), term_count * self.interval_count
        return csr_array((values.ravel(), column_indices.ravel(), row_offsets), shape=shape)


class RowPartition:
    """A block's rows, divided into cells by subject and interval (Algorithm 1, lines 3 to 8).

    `singleton_mask` marks the rows that are alone in their cell, and are therefore in every draw.
    """

    def __init__(self, block: Block, grid: IntervalGrid) -> None:
        self.grid = grid
        subject_indices = block.expand_to_rows(np.arange(len(block.row_counts)))
        interval_indices, _ = grid.locate(block.t)
        cell_offsets = find_run_offsets(subject_indices * grid.interval_count + interval_indices)
        cell_sizes = np.diff(cell_offsets)
        self.singleton_mask = np.repeat(cell_sizes == 1, cell_sizes)
        multiple_mask = cell_sizes > 1
        self._multiple_starts = cell_offsets[:-1][multiple_mask]
        self._multiple_sizes = cell_sizes[multiple_mask]

    def draw_from_multiples(self, rng: np.random.Generator) -> Ints:
        """Return the index of one uniformly drawn row in each cell that has several."""
        offsets = rng.random(len(self._multiple_sizes)) * self._multiple_sizes
        return self._multiple_starts + offsets.astype(np.intp)

    def draw_rows(self, rng: np.random.Generator) -> Ints:
        """Return the index of one row in every cell. These are the paper's collections D_r."""
        return np.concatenate((np.flatnonzero(self.singleton_mask), self.draw_from_multiples(rng)))
