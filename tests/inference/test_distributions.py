"""The t distribution, and the simulated distribution of the maximum t statistic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline

from fdmean.inference.curve import NumericCurve
from fdmean.inference.distributions import (
    compute_abs_t_statistic,
    compute_t_critical_value,
    compute_t_p_value,
)
from fdmean.inference.simultaneous import ErrorDraws, MaxTDistribution

TIMES = np.linspace(0, 1, 10)


def build_max_t_distribution(errors, df=np.inf, seed=0):
    """Return the distribution for a curve whose errors at TIMES are the rows of `errors`."""
    knots = np.r_[0, TIMES, 1]
    curve = NumericCurve(BSpline(knots, np.zeros(10), 1), BSpline(knots, errors, 1), df)
    return MaxTDistribution.from_draws(ErrorDraws(curve, seed), TIMES)


@pytest.mark.parametrize("df", [1, 4.5, 200, np.inf])
def test_t_critical_value_and_p_value_equal_scipy(df):
    assert_allclose(compute_t_critical_value(df, 0.9), stats.t.ppf(0.95, df))
    assert_allclose(compute_t_p_value(df, -2.0), 2 * stats.t.sf(2, df))


def test_independent_normal_errors_give_sidak_critical_value():
    expected = stats.norm.ppf((1 + 0.8 ** (1 / 10)) / 2)
    critical_values = [
        build_max_t_distribution(np.diag(1 + TIMES), seed=seed).compute_critical_value(0.8)
        for seed in range(5)
    ]
    assert_allclose(np.mean(critical_values), expected, atol=0.015)


def test_uncorrelated_t_errors_give_studentized_maximum_modulus():
    critical_values = [
        build_max_t_distribution(np.eye(10), df=5, seed=seed).compute_critical_value(0.95)
        for seed in range(5)
    ]
    se_ratios = np.sqrt(stats.chi2.ppf((np.arange(5000) + 0.5) / 5000, 5) / 5)
    coverage = np.mean((2 * stats.norm.cdf(np.mean(critical_values) * se_ratios) - 1) ** 10)
    assert_allclose(coverage, 0.95, atol=0.005)


def test_perfectly_correlated_errors_give_pointwise_critical_value():
    critical_values = [
        build_max_t_distribution(np.ones((10, 1)), df=9, seed=seed).compute_critical_value(0.95)
        for seed in range(20)
    ]
    pointwise = compute_t_critical_value(9, 0.95)
    assert min(critical_values) >= pointwise
    assert np.mean(critical_values) < pointwise + 0.025


def test_critical_value_is_invariant_to_rotating_and_scaling_the_errors():
    errors = np.random.default_rng(1).normal(size=(10, 6))
    rotation = stats.ortho_group.rvs(6, random_state=2)
    expected = build_max_t_distribution(errors).compute_critical_value(0.95)
    actual = build_max_t_distribution(-1e9 * errors @ rotation).compute_critical_value(0.95)
    assert_allclose(actual, expected)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.95, 0.99, 0.9999, 0.999999])
@pytest.mark.parametrize("errors", [np.eye(10), np.ones((10, 1)), np.tri(10)])
def test_p_value_agrees_with_critical_value(level, errors):
    distribution = build_max_t_distribution(errors, df=12)
    critical_value = distribution.compute_critical_value(level)
    assert distribution.compute_p_value(critical_value * (1 + 1e-8)) < 1 - level
    assert distribution.compute_p_value(critical_value * (1 - 1e-8)) >= 1 - level


def test_zero_errors_give_finite_critical_value_and_p_values():
    distribution = build_max_t_distribution(np.zeros((10, 3)))
    statistics = compute_abs_t_statistic(np.array([0.0, 2.0]), np.zeros(2))
    assert np.isfinite(distribution.compute_critical_value(0.95))
    assert [distribution.compute_p_value(statistic) for statistic in statistics] == [1, 0]
