"""The inputs and source fits of the runs of Algorithm 1 that the adaptive algorithms compare."""

from dataclasses import dataclass, replace
from functools import partial
from math import log

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block
from fdmean.local import schedules
from fdmean.local.bandwidths import common_bandwidth, list_dyadic_counts
from fdmean.local.grid import IntervalGrid, RowPartition
from fdmean.local.options import Bandwidths
from fdmean.local.piecewise_fit import PiecewiseFit
from fdmean.local.screening import build_normal_equations, solve_normal_equations
from fdmean.local.subject_order import sort_subjects_canonically

# The seed of one stream of random numbers. A draw is replayed from it, instead of being stored.
RandomStreamKey = tuple[int, ...]
# These elements of a key separate the streams for the training split and for each stage's rows.
SPLIT_STREAM = 0
TARGET_STREAM = 1
SOURCE_STREAM = 2

# A threshold is at least this multiple of the largest |y|. At 1, a line that passes just above a
# true peak would be set to zero.
MIN_THRESHOLD_FACTOR = 1.5


@dataclass(frozen=True, eq=False)
class PreparedGroup:
    """The target or the pooled sources, preprocessed for Algorithm 1."""

    block: Block  # In canonical order, with y centered, and thinned if the design is common.
    level: float  # The mean that was subtracted from y.
    sd: float  # Of y.
    time_range: tuple[float, float]  # The range that grids divide.
    distinct_time_count: int
    schedule: Floats | None  # None for an independent design.

    @classmethod
    def from_block(cls, block: Block, is_common_design: bool) -> "PreparedGroup":
        """Pool the groups of `block`, and sort, center and thin its rows."""
        block = sort_subjects_canonically(block)
        # Clipping makes the mean of a constant y exact.
        level = float(np.clip(block.y.mean(), block.y.min(), block.y.max()))
        block = replace(block, y=block.y - level)
        schedule = None
        thinned_block = block
        if is_common_design:
            schedule = schedules.find_schedule(block)
            thinned_block = schedules.thin_crowded_visits(block, schedule)
        return cls(
            block=thinned_block,
            level=level,
            sd=float(block.y.std()),
            time_range=schedules.choose_time_range(block.t),
            distinct_time_count=len(schedules.find_distinct_times(thinned_block.t)),
            schedule=schedule,
        )

    @property
    def subject_count(self) -> int:
        return len(self.block.row_counts)

    @property
    def design(self) -> str:
        return "independent" if self.schedule is None else "common"

    def limit_degree(self, degree: int, subject_count: int) -> int:
        """Return `degree`, reduced to what the times determine with a residual degree of freedom.

        `subject_count` is the number of subjects in the fit, each of whom gives an interval a row.
        """
        return max(0, min(degree, subject_count - 2, self.distinct_time_count - 1))

    def build_candidate_grids(
        self, bandwidths: Bandwidths, degree: int, subject_count: int
    ) -> list[IntervalGrid]:
        """Return the grids to try for a fit to `subject_count` of the subjects, coarsest first.

        Without `bandwidths`, a common design uses Theorem 2.2, and any other the dyadic grids.
        """
        if bandwidths is None and self.schedule is not None:
            gap_ratio = schedules.compute_gap_ratio(self.schedule)
            bandwidths = common_bandwidth(len(self.schedule), degree, gap_ratio)
        if bandwidths is not None:
            interval_counts = [round(1 / bandwidth) for bandwidth in np.ravel(bandwidths)]
            return [IntervalGrid(count, *self.time_range) for count in interval_counts]
        expected_row_count = len(self.block.t) * subject_count // self.subject_count
        interval_counts = list_dyadic_counts(expected_row_count)
        grids = (IntervalGrid(count, *self.time_range) for count in interval_counts)
        return list(schedules.filter_stable_grids(grids, self.block.t, degree))

    def compute_threshold(self, sample_size: float, max_magnitude: Floats) -> Floats:
        """Return the threshold M: log(`sample_size`) SDs, but well above `max_magnitude`.

        `max_magnitude` is the largest absolute value of the response.
        """
        return np.maximum(log(sample_size) * self.sd, MIN_THRESHOLD_FACTOR * max_magnitude)


class SourceStage:
    """The fit to the sources on one grid (Algorithm 2, line 2), evaluated at the target's times.

    The rows that are in every draw are summed once, at construction.
    """

    def __init__(
        self,
        sources: PreparedGroup,
        grid: IntervalGrid,
        degree: int,
        threshold: float,
        target_times: Floats,
    ) -> None:
        self.sources = sources
        self.grid = grid
        self.degree = degree
        self.threshold = threshold
        self._partition = RowPartition(sources.block, grid)
        singleton_rows = np.flatnonzero(self._partition.singleton_mask)
        self._singleton_equations = self._build_equations(singleton_rows)
        start, end = grid.breaks[[0, -1]]
        self._inside_mask = (target_times >= start) & (target_times < end)
        self._target_basis = grid.build_basis(target_times.clip(start, end), degree)

    def fit(self, key: RandomStreamKey) -> tuple[PiecewiseFit, Floats]:
        """Return the screening fit to the draw `key`, and its centered values at target times."""
        drawn_rows = self._partition.draw_from_multiples(np.random.default_rng(key))
        moments, cross_products = self._build_equations(drawn_rows)
        singleton_moments, singleton_cross_products = self._singleton_equations
        coefficients, retained_mask = solve_normal_equations(
            moments + singleton_moments, cross_products + singleton_cross_products, self.threshold
        )
        draw_rows = partial(draw_training_rows, self.sources.block, self.grid, key)
        fit = PiecewiseFit(
            self.grid, coefficients[..., 0], retained_mask[:, 0], draw_rows, self.sources.level
        )
        target_values = (self._target_basis @ coefficients.ravel()) * self._inside_mask
        return fit, target_values

    def _build_equations(self, row_indices: Ints) -> tuple[Floats, Floats]:
        """Return the normal equations of the sources' rows at `row_indices`."""
        t = self.sources.block.t[row_indices]
        y = self.sources.block.y[row_indices, None]
        return build_normal_equations(self.grid, t, y, self.degree)


def draw_training_rows(
    block: Block,
    grid: IntervalGrid,
    key: RandomStreamKey,
    training_subject_mask: Bools | None = None,
    source_fit: PiecewiseFit | None = None,
) -> tuple[Floats, Floats]:
    """Return the times and values of the draw `key` of one row per subject and interval.

    If given, `training_subject_mask` restricts the subjects, and the centered `source_fit` is
    subtracted from the values.
    """
    row_indices = RowPartition(block, grid).draw_rows(np.random.default_rng(key))
    if training_subject_mask is not None:
        training_row_mask = block.expand_to_rows(training_subject_mask)
        row_indices = row_indices[training_row_mask[row_indices]]
    t = block.t[row_indices]
    y = block.y[row_indices]
    if source_fit is None:
        return t, y
    return t, y - source_fit.evaluate_derivative(t, 0)
