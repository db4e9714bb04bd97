"""A group's follow-up counts, gaps and visit times."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fdmean.core.block_collection import InMemoryBlocks
from fdmean.core.group_support import compute_group_support
from fdmean.core.sample import build_sample_from_arrays

GRID = np.linspace(0, 1, 401)


def build_sample(subject_times):
    subject = np.repeat(np.arange(len(subject_times)), [len(times) for times in subject_times])
    t = np.concatenate(subject_times)
    return build_sample_from_arrays(subject, t, 2 * t)


def build_support(subject_times, period=None):
    return compute_group_support(build_sample(subject_times), period)


def simulate_irregular_times(start=0.0, end=1.0):
    return list(np.random.default_rng(0).uniform(start, end, (60, 5)))


def test_follow_up_count_is_exact_at_and_after_scheduled_visits():
    visits = np.array([0, 0.1, 0.2, 1, 2, 4, 30, 365]) / 365
    support = build_support([visits[:visit_count] for visit_count in (1, 2, 2, 3, 5, 8, 8, 8)])
    assert_array_equal(support.count_followed(visits), [8, 7, 5, 4, 4, 3, 3, 3])
    assert_array_equal(support.count_followed(visits + 1e-4), [7, 5, 4, 4, 3, 3, 3, 0])


def test_follow_up_count_is_accurate_to_one_bin_for_irregular_visits():
    times = simulate_irregular_times()
    entry_times = np.min(times, axis=1)
    exit_times = np.max(times, axis=1)
    t = GRID[:, None]
    exact_counts = ((entry_times <= t) & (exit_times >= t)).sum(axis=1)
    # Entry times are binned more coarsely than exit times.
    max_counts = ((entry_times <= t + 1 / 128) & (exit_times >= t - 0.0011)).sum(axis=1)
    counts = build_support(times).count_followed(GRID)
    assert (counts >= exact_counts).all()
    assert (counts <= max_counts).all()


def test_follow_up_count_excludes_subjects_before_entry():
    visits = np.linspace(0, 1, 7)
    support = build_support([visits[entry : entry + 3] for entry in (0, 0, 1, 2, 2, 2, 4)])
    assert_array_equal(support.count_followed(visits), [2, 3, 6, 4, 4, 1, 1])
    assert_array_equal(support.count_followed(visits - 1e-3), [0, 2, 3, 4, 3, 1, 1])


def test_periodic_support_depends_only_on_phase():
    """The range is 96 hours. Three subjects are observed all day, and two only at night."""
    period = 24 / 96
    all_day_times = [(np.arange(0, 24, 2) + 24 * day) / 96 for day in range(3)]
    night_times = [(np.arange(22, 31) + 24 * day) / 96 for day in (0, 2)]
    t = np.array([23.5, 3, 12, 47.5, 95, 108, -1]) / 96

    combined = build_support(all_day_times + night_times, period)
    assert_array_equal(combined.count_followed(t), [5, 5, 3, 5, 5, 3, 5])

    night = build_support(night_times, period)
    assert_array_equal(night.is_extrapolated(t), [0, 0, 1, 0, 0, 1, 0])
    assert_array_equal(night.is_unobserved(np.array([23.1, 23.5, 12, 94.1]) / 96), [0, 0, 1, 0])

    all_day = build_support(all_day_times, period)
    assert_array_equal(all_day.is_unobserved(np.array([22.1, 23, 23.9, 95]) / 96), [0, 1, 0, 1])


@pytest.mark.parametrize(
    "visits",
    [[0, 1], [0, 1, 2], [0, 3, 6, 12, 24], [0, 4, 8, 12, 24, 52], [0, *2 ** np.arange(9), 365]],
)
@pytest.mark.parametrize("jitter_sd", [0, 0.002])
def test_times_between_scheduled_visits_are_not_extrapolated(visits, jitter_sd):
    times = np.tile(np.divide(visits, max(visits)), (30, 1))
    if len(visits) > 2:
        times += jitter_sd * np.random.default_rng(0).normal(size=times.shape)
    assert not build_support(list(np.clip(times, 0, 1))).is_extrapolated(GRID).any()


def test_times_inside_a_long_gap_or_outside_the_range_are_extrapolated():
    support = build_support(simulate_irregular_times(0.1, 0.3) + simulate_irregular_times(0.6, 0.8))
    t = np.array([0, 0.095, 0.2, 0.31, 0.45, 0.59, 0.805, 0.9])
    assert_array_equal(support.is_extrapolated(t), [1, 0, 0, 0, 1, 0, 0, 1])


@pytest.mark.parametrize(("time_count", "expected_count"), [(2, 2), (5, 5), (6, 0)])
def test_visit_times_are_stored_for_up_to_five_distinct_times(time_count, expected_count):
    visits = np.linspace(0.1, 0.8, time_count)
    assert_array_equal(build_support([visits, visits[:-1]]).visit_times, visits[:expected_count])


@pytest.mark.parametrize(
    "subject_times", [simulate_irregular_times(), [[0, 0.3], [0.3, 0.5], [0.1, 1], [1]]]
)
def test_support_is_independent_of_the_division_into_blocks(subject_times):
    sample = build_sample(subject_times)
    block = sample.collect_block()
    subject_blocks = [block.slice_subjects(i, i + 1) for i in range(len(subject_times))]
    expected = compute_group_support(sample)
    actual = compute_group_support(replace(sample, blocks=InMemoryBlocks(tuple(subject_blocks))))
    for name, value in vars(actual).items():
        assert_array_equal(value, getattr(expected, name), err_msg=name)
