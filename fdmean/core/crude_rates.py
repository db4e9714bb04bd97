"""The two crude summaries of a rate, which differ when exposure is associated with the rate."""

from functools import partial

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.block import Block
from fdmean.core.sample import Sample


def compute_crude_rates(sample: Sample) -> Floats:
    """Return each group's pooled rate and the mean of its subjects' rates, over all its rows.

    The result has shape (groups, 2). Both columns use the sampling weights.
    """
    sum_block = partial(_sum_by_group, group_count=sample.group_count)
    event_sums, exposure_sums, rate_sums = sample.blocks.reduce(sum_block, np.add)
    return np.column_stack([event_sums / exposure_sums, rate_sums / sample.statistics.weight_sums])


def _sum_by_group(block: Block, group_count: int) -> Floats:
    """Return the weighted sums of subjects' events, exposures and rates, of shape (3, groups)."""
    assert block.exposure is not None
    events = block.sum_per_subject(block.y * block.exposure)
    exposures = block.sum_per_subject(block.exposure)
    sums = [
        np.bincount(block.group, block.weight * values, group_count)
        for values in (events, exposures, events / exposures)
    ]
    return np.array(sums)
