"""Classifying visit times as a common or an independent design."""

import numpy as np
import pytest

from fdmean.core.block import split_block
from fdmean.core.block_collection import InMemoryBlocks
from fdmean.core.sample import Sample, build_sample_from_arrays


def build_schedule(subject_count=40, visit_count=8):
    return np.tile(np.linspace(0, 1, visit_count), (subject_count, 1))


def drop_visits(times, probability, rng):
    return np.where(rng.random(times.shape) < probability, np.nan, times)


COMMON_DESIGNS = {
    "even": lambda rng: build_schedule(),
    "uneven": lambda rng: build_schedule() ** 6,
    "two visits": lambda rng: build_schedule(visit_count=2),
    "missed visits": lambda rng: drop_visits(build_schedule(), 0.15, rng),
    "partly rounded": lambda rng: np.vstack([build_schedule(), build_schedule().round(4)]),
    "replicates": lambda rng: np.tile(build_schedule(), 3),
    "unscheduled visits": lambda rng: np.hstack(
        [build_schedule(), drop_visits(rng.random((40, 1)), 0.8, rng)]
    ),
    "long series": lambda rng: build_schedule(4, 5000),
}
INDEPENDENT_DESIGNS = {
    "uniform": lambda rng: rng.random((40, 8)),
    "two subjects": lambda rng: rng.random((2, 8)),
    "cross-sectional": lambda rng: rng.random((3000, 1)),
    "cross-sectional at three times": lambda rng: rng.integers(0, 3, (90, 1)) / 2,
    "sparse subset of a grid": lambda rng: drop_visits(build_schedule(visit_count=30), 0.7, rng),
    "shared baseline only": lambda rng: rng.random((40, 4)) * [0, 1, 1, 1],
    "two schedules": lambda rng: np.vstack([build_schedule() / 2, 1 - build_schedule() / 2.1]),
    "range set by one subject": lambda rng: np.vstack(
        [rng.random((40, 8)) / 1e6, build_schedule(1)]
    ),
    "long series": lambda rng: rng.random((4, 5000)),
}


def detect_in_one_and_several_blocks(times):
    """Return both results for `times` of shape (subjects, visits), with NaN for a missed visit."""
    is_observed = ~np.isnan(times)
    subject, _ = np.nonzero(is_observed)
    sample = build_sample_from_arrays(subject, times[is_observed], subject)
    split_sample = Sample.from_blocks(InMemoryBlocks(split_block(sample.collect_block(), 40)))
    return sample.statistics.is_common_design[0], split_sample.statistics.is_common_design[0]


@pytest.mark.parametrize("design", COMMON_DESIGNS)
def test_common_design_is_detected(design):
    times = COMMON_DESIGNS[design](np.random.default_rng(0))
    assert detect_in_one_and_several_blocks(times) == (True, True)


@pytest.mark.parametrize("design", INDEPENDENT_DESIGNS)
def test_independent_design_is_detected(design):
    times = INDEPENDENT_DESIGNS[design](np.random.default_rng(0))
    assert detect_in_one_and_several_blocks(times) == (False, False)


def test_design_is_detected_separately_for_each_group():
    random_times = np.random.default_rng(0).random((40, 8))
    times = np.vstack([build_schedule(), random_times, build_schedule() / 3]).ravel()
    subject = np.arange(len(times)) // 8
    sample = build_sample_from_arrays(subject, times, times, subject // 40)
    assert sample.statistics.is_common_design.tolist() == [True, False, True]
