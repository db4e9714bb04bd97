"""Isolated extreme values are outliers. Long tails, rare events and shared peaks are not."""

from dataclasses import replace

import numpy as np
import pytest

from fdmean.core.block import split_block
from fdmean.core.block_collection import InMemoryBlocks
from fdmean.core.sample import build_sample_from_arrays
from fdmean.preprocessing.diagnostics.outlier_detection import drop_outliers, find_outliers

parametrize_design = pytest.mark.parametrize("design", ["common", "independent"])


def simulate_times(row_count, design, rng, visit_count=5):
    if design == "independent":
        return rng.random(row_count)
    return np.arange(row_count) % visit_count / (visit_count - 1)


def list_outlier_values(sample):
    outliers = find_outliers(sample)
    return sorted(outliers[0].y) if outliers else []


def find_outlier_values(t, y, visit_count=5):
    """Return the sorted outliers, and assert that they do not depend on the split into blocks."""
    sample = build_sample_from_arrays(np.arange(len(t)) // visit_count, t, y)
    small_blocks = InMemoryBlocks(split_block(sample.collect_block(), len(t) // 6))
    values = list_outlier_values(sample)
    assert list_outlier_values(replace(sample, blocks=small_blocks)) == values
    return values


@parametrize_design
@pytest.mark.parametrize(
    ("row_count", "factors"),
    [
        (6, [1e3]),
        (30, [1e3]),
        (30, [-1e3]),
        (200, [1e3] * 3),
        (5000, [1e3] * 3),
        (5000, [1e12, 1e3, -1e3]),
        (20_000, [1e3] * 9),
    ],
)
def test_typing_errors_are_outliers(row_count, factors, design):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        t = simulate_times(row_count, design, rng)
        y = 6 + 2 * np.sin(6 * t) + rng.normal(size=row_count)
        mistyped_indices = np.argsort(t)[np.arange(len(factors)) * 35 + 2]
        y[mistyped_indices] *= factors
        assert find_outlier_values(t, y) == sorted(y[mistyped_indices])


@pytest.mark.parametrize(("value", "expected"), [(9, []), (15, [15])])
def test_threshold_is_12_standard_deviations(value, expected):
    rng = np.random.default_rng(0)
    y = np.append(rng.normal(size=499), value)
    assert find_outlier_values(rng.random(500), y) == expected


@pytest.mark.parametrize(
    "values", [[0, 1], [0] * 50 + [1], [5]], ids=["binary", "rare", "constant"]
)
def test_typing_error_among_few_distinct_values(values):
    y = np.append(np.resize(values, 499), 1000 * values[-1])
    assert find_outlier_values(np.random.default_rng(0).random(500), y) == [y[-1]]


ORDINARY_OUTCOMES = {
    "rare events": lambda rng, size: 1.0 * (np.arange(size) % (size // 2) == 3),
    "one event, coded 1 and 2": lambda rng, size: 1.0 + (np.arange(size) == 3),
    "rare counts": lambda rng, size: rng.poisson(0.01, size),
    "counts": lambda rng, size: rng.poisson(0.7, size),
    "overdispersed counts": lambda rng, size: rng.negative_binomial(0.5, 0.2, size),
    "skewed": lambda rng, size: rng.lognormal(0, 0.7, size),
    "costs": lambda rng, size: rng.lognormal(6, 2, size),
    "mostly zero": lambda rng, size: rng.lognormal(6, 1.5, size) * (rng.random(size) < 0.3),
    "an outbreak": lambda rng, size: rng.poisson(np.where(np.arange(size) == 3, 60, 0.5)),
}


@pytest.mark.parametrize("row_count", [30, 300, 10_000])
@pytest.mark.parametrize("outcome", ORDINARY_OUTCOMES)
def test_no_outliers_in_ordinary_outcomes(outcome, row_count):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        t = rng.random(row_count)
        assert find_outlier_values(t, ORDINARY_OUTCOMES[outcome](rng, row_count)) == []


@parametrize_design
@pytest.mark.parametrize("subject_count", [3, 5, 40])
def test_narrow_peak_shared_by_subjects_has_no_outliers(subject_count, design):
    rng = np.random.default_rng(0)
    t = simulate_times(201 * subject_count, design, rng, visit_count=201)
    heights = np.repeat(rng.uniform(50, 150, subject_count), 201)
    y = 10 + heights * np.exp(-(((t - 0.5) / 0.002) ** 2)) + rng.normal(size=len(t))
    assert y.max() > 50
    assert find_outlier_values(t, y, visit_count=201) == []
    y[y.argmax()] *= 1000
    assert find_outlier_values(t, y, visit_count=201) == [y.max()]


def test_equal_row_in_another_group_is_not_dropped():
    subjects, t = np.divmod(np.arange(100), 5)
    y = np.where(subjects < 10, 1000.0 + t, t)
    y[50] = y[0]
    sample = build_sample_from_arrays(subjects, t / 4, y, subjects // 10)
    retained = drop_outliers(sample.collect_block(), find_outliers(sample))
    assert retained.y.tolist() == np.delete(y, 50).tolist()
