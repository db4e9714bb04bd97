"""Merge a subject's rows at times that the basis cannot distinguish into one visit.

Such replicates share the visit's own error. As separate rows they would agree so closely that the
noise variance seemed tiny, and then every small change between visits would be taken for signal.
"""

from dataclasses import replace

import numpy as np

from fdmean.core.arrays import Bools, Floats, select_rows
from fdmean.core.block import Block
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis


def merge_replicates(block: Block, basis: SplineBasis) -> Block:
    """Replace each run of replicates with equal covariates by its exposure-weighted mean."""
    is_visit_start = _find_visit_starts(block, basis)
    if is_visit_start.all():
        return block
    order: slice | np.ndarray = slice(None)
    if block.x.size:
        # With irrational weights, only equal covariates have equal sums in practice.
        keys = (block.x * np.sqrt(np.pi + np.arange(block.x.shape[1]))).sum(axis=1)
        order = np.lexsort((keys, np.cumsum(is_visit_start)))
        is_visit_start[1:] |= np.diff(keys[order]) != 0
    # Few rows are repeats, so each visit starts from its first row and only they are added.
    first_rows = np.flatnonzero(is_visit_start)
    repeat_rows = np.flatnonzero(~is_visit_start)
    repeat_visits = repeat_rows - np.arange(1, len(repeat_rows) + 1)
    weights = np.ones(len(block.t)) if block.exposure is None else block.exposure[order]
    visit_weights = weights.take(first_rows)
    np.add.at(visit_weights, repeat_visits, weights[repeat_rows])

    def average_by_visit(values: Floats) -> Floats:
        means = values.take(first_rows)
        deviations = values[repeat_rows] - means[repeat_visits]
        increments = deviations * weights[repeat_rows] / visit_weights[repeat_visits]
        np.add.at(means, repeat_visits, increments)
        return means

    return replace(
        block,
        start=block.start - np.searchsorted(repeat_rows, block.start),
        t=average_by_visit(block.t[order]),
        y=average_by_visit(block.y[order]),
        x=select_rows(block.x[order], first_rows),
        exposure=None if block.exposure is None else visit_weights,
    )


def _find_visit_starts(block: Block, basis: SplineBasis) -> Bools:
    """Return whether each row is far enough from the subject's previous row to be a new visit."""
    positions = basis.to_knot_position(block.t)
    gaps = np.empty_like(positions)
    np.subtract(positions[1:], positions[:-1], out=gaps[1:])
    gaps[block.start[:-1]] = np.inf
    tie_counts = np.diff(np.searchsorted(np.flatnonzero(gaps == 0), block.start))
    distinct_time_counts = block.row_counts - tie_counts
    return gaps >= block.expand_to_rows(config.REPLICATE_GAP_THRESHOLD / distinct_time_counts)
