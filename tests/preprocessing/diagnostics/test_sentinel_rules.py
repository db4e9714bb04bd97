"""Discrete scales and ceilings resemble sentinel values, and are distinguished from them."""

import warnings

import numpy as np
import pytest
from assertions import assert_data_error, assert_fit_warning
from visit_tables import replace_values, simulate_visits

import fdmean

CODE = "missing-codes"
SCALES = {
    "two-fold titres": [1, 2, 4, 8],
    "titres with zero": [0, 1, 2, 4, 8],
    "three-fold titres": [1, 3, 9],
    "titres from 6": [6, 12, 24, 48, 96],
    "titres from 11": [11, 22, 44, 88],
    "inhibitory concentrations": [0.06, 0.12, 0.25, 0.5, 1, 2, 4, 8],
    "a dilution without rows": [0.25, 0.5, 1, 2, 8],
    "ten-fold dilutions": 10.0 ** np.arange(12),
    "Fibonacci scores": [1, 2, 3, 5, 8],
    "Likert scores": np.arange(1, 10),
    "centred Likert scores": np.arange(-3, 4),
    "percentages": [0, 33, 66, 99],
}


def build_scale_table(values, seed=0):
    table = simulate_visits(days=[0, 4, 8, 12, 24])
    return table.assign(y=np.random.default_rng(seed).choice(values, len(table)))


def build_latency_table(limit, low=2, high=20, seed=0):
    table = simulate_visits(days=[0, 4, 8, 12, 24])
    rng = np.random.default_rng(seed)
    latency = rng.uniform(low, high, len(table))
    return table.assign(y=np.where(rng.random(len(table)) < 0.1, limit, latency))


def assert_accepted_silently(table):
    with warnings.catch_warnings(action="error"):
        assert fdmean.describe(table).rows.sum() == len(table)


@pytest.mark.parametrize("scale", SCALES)
def test_discrete_scale_has_no_sentinels(scale):
    for seed in range(3):
        assert_accepted_silently(build_scale_table(SCALES[scale], seed))


@pytest.mark.parametrize(
    ("values", "sentinel"),
    [
        ([1, 2, 4, 8], 99),
        ([1, 2, 4, 8], -9),
        ([1, 2, 4], 9),
        ([1, 2], 8),
        ([1, 2, 3, 4, 5], 8),
        (range(11), 300),
    ],
)
def test_sentinel_beside_a_discrete_scale(values, sentinel):
    table = replace_values(build_scale_table(values), "y", np.arange(8) * 7, sentinel)
    with assert_data_error(CODE, f"'y' has {sentinel} in 8 rows"):
        fdmean.describe(table)


@pytest.mark.parametrize(
    ("limit", "low", "high"), [(300, 2, 20), (60, 0.5, 3), (3600, 5, 60), (100, 0, 5)]
)
def test_timeout_is_not_a_sentinel(limit, low, high):
    assert_accepted_silently(build_latency_table(limit, low, high))


@pytest.mark.parametrize(("limit", "decimals"), [(500, 2), (900, 2), (1000, 2), (300, 0)])
def test_warning_for_an_unusual_ceiling_or_one_above_integer_scores(limit, decimals):
    table = build_latency_table(limit).round(decimals)
    with assert_fit_warning(CODE, f"missing={{'y': [{limit}]}}"):
        assert fdmean.describe(table).dropped.sum() == 0
    assert fdmean.describe(table, missing={"y": [limit]}).dropped.sum() == (table.y == limit).sum()


@pytest.mark.parametrize("sentinel", [999, 990, 255, 9000, -300])
def test_sentinel_among_latencies(sentinel):
    with assert_data_error(CODE, f"missing=[{sentinel}]"):
        fdmean.describe(build_latency_table(sentinel))


def test_sentinel_beside_a_timeout():
    with assert_data_error(CODE, "missing=[999]"):
        fdmean.describe(replace_values(build_latency_table(300), "y", [1, 9, 20], 999))
