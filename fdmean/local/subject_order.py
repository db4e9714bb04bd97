"""An order of subjects that depends only on their data, so that a seed determines the draws."""

from dataclasses import replace

import numpy as np

from fdmean.core.block import Block


def sort_subjects_canonically(block: Block) -> Block:
    """Return `block` as one group, in an order invariant to labels, row order and the units of y.

    Subjects are sorted by a smooth score of their standardized rows, whose constants are arbitrary.
    Rounding changes a score only in its last digits, whereas it can change a hash or a
    lexicographic order. Scores tie only for subjects with equal rows, whose order has no effect.
    """
    phases = 1.0 + block.t * (5.1 + 17.3 * block.t)
    z_scores = (block.y - block.y.mean()) / (block.y.std() or 1.0)
    # This statistic is odd in y, so its sign undoes a negation of y.
    is_negated = z_scores @ (np.cos(phases) + 0.1 * z_scores * z_scores) < 0
    frequency = -1.3 if is_negated else 1.3
    subject_scores = block.sum_per_subject(np.sin(phases + frequency * z_scores))
    pooled_block = replace(block, group=np.zeros_like(block.group))
    if is_negated:
        pooled_block = _reverse_replicates(pooled_block)
    return pooled_block.select_subjects(np.argsort(subject_scores))


def _reverse_replicates(block: Block) -> Block:
    """Return `block` with each subject's values at one time in descending order, not ascending."""
    is_run_boundary = np.diff(block.t, append=np.inf, prepend=-np.inf) != 0
    is_run_boundary[block.start] = True
    run_offsets = np.flatnonzero(is_run_boundary)
    first_plus_last_rows = run_offsets[:-1] + run_offsets[1:] - 1
    reversed_rows = np.repeat(first_plus_last_rows, np.diff(run_offsets)) - np.arange(len(block.t))
    return replace(block, y=block.y[reversed_rows])
