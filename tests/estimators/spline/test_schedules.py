"""On a fixed schedule, the curve agrees with the visit means and stays in range between visits."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from support.simulation import build_long_table

import fdmean

DRAW_COUNT = 4
MAX_OVERSHOOT = 0.25  # As a fraction of the range of the visit means.


class Schedule(NamedTuple):
    times: np.ndarray
    means: np.ndarray
    subject_count: int = 30


VACCINE = Schedule(
    np.array([0, 1, 2, 8, 21, 150, 151, 152, 158, 330, 700.0]),
    np.array([3, 8, 6, 3.5, 3, 3, 9, 6.5, 3.5, 3, 3]),
)
DOSES = Schedule(np.add.outer([1, 6, 11, 20], [0, 0.015]).ravel(), np.tile([3, 5.5], 4))
YEARS = np.arange(48.0)
WEEKS = np.arange(80.0)
SHOCKS = np.random.default_rng(80).normal(0, 0.35, len(WEEKS))
SCHEDULES = {
    "clustered vaccine visits": VACCINE,
    "before and after each dose": DOSES,
    "alternating years": Schedule(YEARS, 4 + (YEARS < 26) * (-1) ** YEARS - YEARS / 20, 8),
    "shocks at 80 visits": Schedule(WEEKS, np.cos(WEEKS / 15) + SHOCKS),
}


def sample_gaussian(rng, schedule):
    """Return y, (subjects, visits), with a random intercept and noise."""
    shape = (schedule.subject_count, len(schedule.times))
    return schedule.means + rng.normal(0, 0.7, (shape[0], 1)) + rng.normal(0, 0.5, shape)


def sample_counts(rng, schedule):
    """Return Poisson counts, (subjects, visits), with a gamma frailty of mean 1."""
    return rng.poisson(3 * schedule.means * rng.gamma(10, 0.1, (schedule.subject_count, 1)))


def compute_visit_se(y):
    return y.std(axis=0, ddof=1) / np.sqrt(len(y))


def assert_agrees_with_visit_means(result, times, visit_means, visit_se, end=None):
    """Check `result` at `times`, and between them up to `end` or else the last visit."""
    band = result.band(times)
    z = (band["estimate"].to_numpy() - visit_means) / visit_se
    assert np.sqrt(np.mean(z**2)) < 0.75
    assert np.abs(z).max() < 2.5
    assert 0.6 < np.median(band["se"] / visit_se) < 1.3

    edges = times if end is None else np.append(times, end)
    curve = result.predict(np.linspace(edges[:-1], edges[1:], 9).ravel())
    margin = MAX_OVERSHOOT * np.ptp(visit_means)
    assert visit_means.min() - margin < curve.min()
    assert curve.max() < visit_means.max() + margin


@pytest.mark.parametrize("schedule", SCHEDULES.values(), ids=SCHEDULES)
def test_gaussian_fit_agrees_with_visit_means(schedule):
    for rng in map(np.random.default_rng, range(DRAW_COUNT)):
        y = sample_gaussian(rng, schedule)
        fit = fdmean.fit(build_long_table(y, t=schedule.times), family="gaussian")
        assert_agrees_with_visit_means(fit, schedule.times, y.mean(axis=0), compute_visit_se(y))


@pytest.mark.parametrize("schedule", [VACCINE, DOSES], ids=["vaccine", "doses"])
def test_count_fit_agrees_with_visit_means(schedule):
    for rng in map(np.random.default_rng, range(DRAW_COUNT)):
        y = sample_counts(rng, schedule)
        fit = fdmean.fit(build_long_table(y, t=schedule.times), family="poisson")
        assert_agrees_with_visit_means(fit, schedule.times, y.mean(axis=0), compute_visit_se(y))


def test_periodic_fit_agrees_with_visit_means_before_and_after_doses():
    for rng in map(np.random.default_rng, range(DRAW_COUNT)):
        y = sample_gaussian(rng, DOSES)
        table = build_long_table(y, t=DOSES.times)
        fit = fdmean.fit(table, method=fdmean.Spline(period=24), family="gaussian")
        assert_agrees_with_visit_means(
            fit, DOSES.times, y.mean(axis=0), compute_visit_se(y), end=DOSES.times[0] + 24
        )


@pytest.mark.parametrize("schedule", [VACCINE, DOSES], ids=["vaccine", "doses"])
def test_comparison_agrees_with_differences_of_visit_means(schedule):
    placebo_schedule = schedule._replace(means=np.full(len(schedule.times), 3.0))
    for rng in map(np.random.default_rng, range(DRAW_COUNT)):
        active = sample_gaussian(rng, schedule)
        placebo = sample_gaussian(rng, placebo_schedule)
        arms = [
            build_long_table(active, "active", t=schedule.times),
            build_long_table(placebo, "placebo", t=schedule.times),
        ]
        comparison = fdmean.compare(pd.concat(arms), "active", "placebo", family="gaussian")
        differences = active.mean(axis=0) - placebo.mean(axis=0)
        se = np.hypot(compute_visit_se(active), compute_visit_se(placebo))
        assert_agrees_with_visit_means(comparison, schedule.times, differences, se)


def test_predose_visit_with_small_variance_has_the_empirical_standard_error():
    times = np.array([0, 0.5, 1, 2, 4, 6, 9, 12, 24])
    means = 0.2 + 9 * (np.exp(-times / 10) - np.exp(-1.5 * times))
    for rng in map(np.random.default_rng, range(DRAW_COUNT)):
        errors = rng.normal(0, 1, (16, 1)) + rng.normal(0, 0.8, (16, len(times)))
        errors[:, 0] = rng.normal(0, 0.1, 16)
        y = means + errors
        band = fdmean.fit(build_long_table(y, t=times), family="gaussian").band(0)
        empirical_se = compute_visit_se(y)[0]
        assert 1 / 1.5 < band["se"].item() / empirical_se < 1.5
        assert band["estimate"].item() == pytest.approx(y[:, 0].mean(), abs=empirical_se)
