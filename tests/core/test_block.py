"""Splitting and concatenating blocks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fdmean.core.block import concatenate_blocks, iter_groups, split_block
from fdmean.core.sample import build_sample_from_arrays

SPLITTERS = {
    "by size": lambda block: split_block(block, 100),
    "by group": lambda block: [group_block for _, group_block in iter_groups(block)],
}


@pytest.mark.parametrize("splitter", SPLITTERS)
def test_splitting_preserves_subjects_and_rows(splitter):
    rng = np.random.default_rng(0)
    subject = np.append(rng.integers(0, 50, 500), np.full(300, 20))
    sample = build_sample_from_arrays(subject, rng.random(800), rng.random(800), subject % 3)
    original = sample.collect_block()

    blocks = SPLITTERS[splitter](original)

    assert len(blocks) > 2
    assert_array_equal(np.concatenate([block.row_counts for block in blocks]), original.row_counts)
    assert_array_equal(concatenate_blocks(blocks).y, original.y)
