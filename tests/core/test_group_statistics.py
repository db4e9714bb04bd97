"""Group statistics that are merged over blocks, against direct formulas."""

from dataclasses import fields, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fdmean.core.block import split_block
from fdmean.core.block_collection import InMemoryBlocks
from fdmean.core.group_statistics import compute_group_statistics
from fdmean.core.sample import build_sample_from_arrays

ROW_COUNT = 900


def simulate_block(y_offset=0.0):
    rng = np.random.default_rng(0)
    subject = rng.integers(0, 90, ROW_COUNT)
    t = rng.random(ROW_COUNT)
    y = y_offset + rng.normal(size=ROW_COUNT)
    block = build_sample_from_arrays(subject, t, y, subject % 3).collect_block()
    return replace(
        block,
        weight=rng.uniform(1, 3, len(block.group)),
        x=rng.normal(size=(ROW_COUNT, 2)),
        unit=rng.permutation(len(block.group)),
        baseline=rng.normal(size=len(block.group)),
    )


def compute_expected_statistics(block):
    weight = block.weight
    x_means = block.sum_per_subject(block.x) / block.row_counts[:, None]
    return {
        "subject_counts": len(weight),
        "row_counts": len(block.y),
        "start": block.t.min(),
        "end": block.t.max(),
        "y_mean": block.y.mean(),
        "y_sd": block.y.std(),
        "weight_sums": weight.sum(),
        "effective_sizes": weight.sum() ** 2 / (weight @ weight),
        "x_mean": np.average(x_means, axis=0, weights=weight),
        "x_sd": block.x.std(axis=0),
        "cluster_counts": block.unit.max() + 1,
        "baseline_range": np.ptp(block.baseline),
        "is_common_design": False,
        "y_min": block.y.min(),
        "y_max": block.y.max(),
        "is_pooled": False,
    }


@pytest.mark.parametrize("y_offset", [0, 1e9])
@pytest.mark.parametrize("rows_per_block", [50, 1000])
def test_statistics_equal_direct_formulas(y_offset, rows_per_block):
    block = simulate_block(y_offset)
    statistics = compute_group_statistics(InMemoryBlocks(split_block(block, rows_per_block)))
    for group_index in range(3):
        group_block = block.select_subjects(np.flatnonzero(block.group == group_index))
        expected = compute_expected_statistics(group_block)
        for field in fields(statistics):
            actual = getattr(statistics, field.name)[group_index]
            assert_allclose(actual, expected[field.name], rtol=1e-7, err_msg=field.name)


def test_statistics_without_clusters_or_baseline():
    block = replace(simulate_block(), unit=None, baseline=None)
    statistics = compute_group_statistics(InMemoryBlocks(split_block(block, 50)))
    assert statistics.cluster_counts.tolist() == [0] * 3
    assert np.isnan(statistics.baseline_range).all()


def test_constant_outcome_has_exact_mean_and_zero_sd():
    block = replace(simulate_block(), y=np.full(ROW_COUNT, 0.1))
    statistics = compute_group_statistics(InMemoryBlocks(split_block(block, 70)))
    assert statistics.y_mean.tolist() == [0.1] * 3
    assert statistics.y_sd.tolist() == [0] * 3
