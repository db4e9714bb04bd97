"""The spline's 95% intervals against textbook intervals on the raw values."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, ndtr
from support import simulation
from support.simulation import (
    add_dropout,
    make_binary_sampler,
    make_lognormal_sampler,
    make_random_intercept_sampler,
    sample_autoregressive_scores,
    sample_exchangeable_scores,
)

import fdmean

pytestmark = pytest.mark.filterwarnings("ignore::fdmean.FitWarning")

INTERVAL_COLUMNS = ["estimate", "lower", "upper"]
DAYS = np.arange(28.0)


def simulate_visits(means, subject_count, sample_outcome, seed):
    """Return one group observed at t = 0, 1, ..., with mean `means[t]`."""
    schedule = simulation.make_common_schedule(np.arange(len(means)))
    group = simulation.Group(lambda t: np.broadcast_to(means, t.shape), subject_count, schedule)
    return simulation.simulate_table([group], sample_outcome, seed)


def sample_counts(rng, t, mean):
    return stats.poisson.ppf(ndtr(sample_exchangeable_scores(rng, t, 0)), mean)


def sample_probabilities(rng, t, mean):
    scores = sample_exchangeable_scores(rng, t, 0.7)
    return ndtr(np.sqrt(1.25) * stats.norm.ppf(mean) + 0.5 * scores)


def sample_changes_from_baseline(rng, t, mean):
    y = make_random_intercept_sampler(4)(rng, t, mean)
    return y - y[:, :1]


def simulate_counts_with_exposure(seed):
    rates = 0.002 + 0.05 * (DAYS[:10] == 6)
    table = simulate_visits(rates, 40, make_lognormal_sampler(0.5, 0.8), seed)
    rng = np.random.default_rng((seed, 1))
    exposure = 100 * rng.lognormal(0, 0.5, 40)[table["subject"]]
    exposure *= rng.uniform(0.7, 1.3, len(table))
    return table.assign(y=rng.poisson(exposure * table["y"]), exposure=exposure)


def simulate_binomial_trials(seed):
    table = simulate_visits(np.where(DAYS[:7] == 3, 0.3, 0.03), 25, sample_probabilities, seed)
    rng = np.random.default_rng((seed, 1))
    trial_counts = rng.integers(1, 21, len(table))
    return table.assign(y=rng.binomial(trial_counts, table["y"]), exposure=trial_counts)


def simulate_one_dense_subject(seed):
    rng = np.random.default_rng(seed)
    return simulation.simulate_unbalanced_table(rng, rng.standard_normal(30), [5000] + [5] * 29, 1)


def simulate_strong_covariate(seed):
    table = simulate_visits(np.zeros(7), 200, make_random_intercept_sampler(0.5), seed)
    x = np.random.default_rng((seed, 1)).standard_normal(200)[table["subject"]]
    return table.assign(x=x, y=table["y"] + 2 * x)


def compute_reference_interval(values, exposure=None):
    """Return (estimate, lower, upper): Wilson's for 0/1 `values`, otherwise Student's."""
    if exposure is None and values.isin([0, 1]).all():
        limits = stats.binomtest(int(values.sum()), len(values)).proportion_ci(method="wilson")
        return [values.mean(), *limits]
    if exposure is None:
        exposure = pd.Series(1.0, values.index)
    mean = values.sum() / exposure.sum()
    se = stats.sem(values - mean * exposure) / exposure.mean()
    margin = stats.t.isf(0.025, len(values) - 1) * se
    return [mean, mean - margin, mean + margin]


def estimate_value(table, t, **options):
    """Return the spline's and the reference interval for the mean at `t`."""
    interval = fdmean.fit(table, "target", **options).band([t])[INTERVAL_COLUMNS]
    rows = table[table["t"] == t]
    return np.ravel(interval), compute_reference_interval(rows["y"], rows.get("exposure"))


def estimate_change(table, start, end):
    """Return the spline's and the paired t interval for the change from `start` to `end`."""
    interval = fdmean.fit(table, "target").change(start, end)[INTERVAL_COLUMNS]
    y = table.set_index(["t", "subject"])["y"]
    return np.ravel(interval), compute_reference_interval(y[end] - y[start])


def estimate_average(table):
    """Return the spline's interval for the time average and that of the subjects' means."""
    start, end = table["t"].agg(["min", "max"])
    interval = fdmean.fit(table, "target").area(start, end)[INTERVAL_COLUMNS] / (end - start)
    return np.ravel(interval), compute_reference_interval(table.groupby("subject")["y"].mean())


def make_value_scenario(means, subject_count, sample_outcome, t):
    simulate = partial(simulate_visits, means, subject_count, sample_outcome)
    return simulate, partial(estimate_value, t=t), means[t]


def make_change_scenario(means, subject_count, sample_outcome, start, end):
    simulate = partial(simulate_visits, means, subject_count, sample_outcome)
    return simulate, partial(estimate_change, start=start, end=end), means[end] - means[start]


def make_dropout_scenario(distribution, subject_count):
    """Return a scenario whose dropout hazard depends on the last observed value."""
    if distribution == "binary":
        means = np.linspace(0.2, 0.4, 7)
        sample_complete = make_binary_sampler(0.8, sample_autoregressive_scores)
        sample_outcome = add_dropout(sample_complete, lambda y, mean: 0.04 + 0.3 * y)
    else:
        means = np.linspace(1, 2, 7)
        sample_complete = make_lognormal_sampler(0.8, 0.8, sample_autoregressive_scores)
        sample_outcome = add_dropout(
            sample_complete, lambda y, mean: expit(1.5 * np.log(y / mean) - 2.2)
        )
    return make_value_scenario(means, subject_count, sample_outcome, 6)


# A scenario is (simulate(seed), estimate(table), true value).
SCENARIOS = {
    "late-onset": make_value_scenario(
        np.interp(DAYS, [22, 27], [0, 0.2]), 60, make_binary_sampler(1), 27
    ),
    "brief-fever": make_value_scenario(
        np.interp(DAYS, [1, 2, 3, 4, 5], [0, 0.2, 0.1, 0.03, 0]), 60, make_binary_sampler(0), 2
    ),
    "outbreak": make_value_scenario(
        0.4 * simulation.evaluate_bump(DAYS, 14, 1.5), 30, sample_counts, 14
    ),
    "exposure": (
        simulate_counts_with_exposure,
        partial(estimate_value, t=6, exposure="exposure"),
        0.052,
    ),
    "trials": (
        simulate_binomial_trials,
        partial(estimate_value, t=3, exposure="exposure", family="binomial"),
        0.3,
    ),
    "skewed-spike": make_value_scenario(
        2 + np.where(DAYS < 2, 0, 60 * np.exp(2 - DAYS)),
        30,
        make_lognormal_sampler(0.6 * 2**0.5, 0.5),
        2,
    ),
    "mostly-zero-costs": (
        partial(
            simulate_visits,
            np.ones(7),
            100,
            make_lognormal_sampler(0.9 * 2**0.5, 0.5, nonzero_probability=0.1),
        ),
        estimate_average,
        1,
    ),
    "step": make_change_scenario(1.0 * (DAYS >= 12), 40, make_random_intercept_sampler(1), 11, 12),
    "two-steps": make_change_scenario(
        (2.0 * (DAYS >= 5) - 1.5 * (DAYS >= 14))[:20], 20, make_random_intercept_sampler(1), 13, 14
    ),
    "from-baseline-daily": make_change_scenario(
        5 * np.expm1(-DAYS), 40, sample_changes_from_baseline, 0, 4
    ),
    "informative-visits": (simulation.simulate_informative_visits, estimate_average, 0),
    "one-dense-subject": (simulate_one_dense_subject, estimate_average, 0),
    "strong-covariate": (
        simulate_strong_covariate,
        partial(estimate_value, t=0, covariates=["x"]),
        0,
    ),
}


def simulate_centered_intervals(scenario, draw_count):
    """Return the spline's and the reference intervals minus the true value, one row per draw."""
    simulate, estimate, true_value = scenario
    intervals = np.array([estimate(simulate(seed)) for seed in range(draw_count)], dtype=float)
    intervals -= true_value
    return [pd.DataFrame(intervals[:, index], columns=INTERVAL_COLUMNS) for index in (0, 1)]


def count_covering(centered_intervals):
    return centered_intervals.eval("lower <= 0 <= upper").sum()


@pytest.mark.parametrize("name", SCENARIOS)
def test_coverage_error_and_width_are_comparable_to_reference_interval(name):
    spline, reference = simulate_centered_intervals(SCENARIOS[name], 24)
    # At a true coverage of 92%, fewer than 19 of 24 has probability 1%.
    assert count_covering(spline) >= min(19, count_covering(reference))
    assert np.linalg.norm(spline["estimate"]) < 1.4 * np.linalg.norm(reference["estimate"])
    assert spline.eval("upper - lower").median() < 1.5 * reference.eval("upper - lower").median()


@pytest.mark.parametrize("distribution", ["log-normal", "binary"])
def test_interval_coverage_under_dropout_with_300_subjects(distribution):
    spline, reference = simulate_centered_intervals(make_dropout_scenario(distribution, 300), 60)
    assert count_covering(spline) >= 51
    assert count_covering(reference) <= 15


@pytest.mark.parametrize("distribution", ["log-normal", "binary"])
def test_interval_coverage_under_dropout_with_2000_subjects(distribution):
    spline, _ = simulate_centered_intervals(make_dropout_scenario(distribution, 2000), 16)
    assert count_covering(spline) >= 15


def test_peak_time_coverage_with_undetectable_source_lag():
    covered_count = 0
    for seed in range(16):
        table = simulation.simulate_lagged_sources(-0.015, 15, seed)
        peak_time = fdmean.fit(table, "target").peak().loc["time"]
        covered_count += peak_time["lower"] <= 0.5 <= peak_time["upper"]
    assert covered_count >= 13
