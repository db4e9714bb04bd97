"""Algorithms 1 and 2, against values computed by hand or by NumPy."""

import numpy as np
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose

from fdmean import local
from fdmean.local.grid import IntervalGrid
from fdmean.local.piecewise_fit import fit_piecewise_polynomial
from fdmean.local.screening import build_normal_equations, solve_normal_equations

TIMES = np.linspace(0, 1, 101)


def simulate_noiseless_sample(mean, subject_count=40, visit_count=12, seed=0):
    t = np.random.default_rng(seed).random(subject_count * visit_count)
    return np.arange(subject_count).repeat(visit_count), t, mean(t)


def build_common_design(schedule, subject_count):
    """Return the subject and time of each row."""
    return np.arange(subject_count).repeat(len(schedule)), np.tile(schedule, subject_count)


@pytest.mark.parametrize("degree", range(6))
@pytest.mark.parametrize("design", ["common", "independent"])
def test_noiseless_polynomial_is_recovered_exactly(degree, design):
    true_mean = np.polynomial.Polynomial([1, -2, 3, 0.5, -4, 2][: degree + 1])
    fit = local.local_polynomial(simulate_noiseless_sample(true_mean), 1 / 3, degree, design=design)
    assert_allclose(fit(TIMES), true_mean(TIMES), atol=1e-9)


def test_draw_has_one_row_per_subject_in_each_visited_interval():
    subject, t, _ = simulate_noiseless_sample(np.sin, visit_count=5)
    fit = local.local_polynomial((subject, t, subject), 1 / 4)
    for interval_index, regression in enumerate(fit.ols()):
        expected_subjects = set(subject[t // 0.25 == interval_index])
        assert sorted(regression.model.endog) == sorted(expected_subjects)


def test_draw_is_uniform_over_the_visits_in_an_interval():
    subject, t = build_common_design([0, 0.5, 1], 3000)
    drawn_times = local.local_polynomial((subject, t, t), 1).ols()[0].model.endog
    _, draw_counts = np.unique(drawn_times, return_counts=True)
    assert_allclose(draw_counts, 1000, atol=100)  # 4 standard errors


def test_fit_equals_least_squares_with_one_visit_per_subject():
    subject, t, y = simulate_noiseless_sample(lambda t: np.cos(40 * t), 60, visit_count=1)
    coefficients = np.polyfit(t[t >= 0.5], y[t >= 0.5], 2)
    fit = local.conventional_learning((subject, t, y), 0.5, 2)
    assert_allclose(fit(TIMES[50:]), np.polyval(coefficients, TIMES[50:]))


def test_threshold_applies_beyond_the_last_visit_of_an_interval():
    subject, t = build_common_design([0.1, 0.4, 0.6, 0.7], 20)
    fit = local.local_polynomial((subject, t, 4 * t), 1 / 2, threshold=3.5, design="independent")
    assert_allclose(fit([0.25, 0.6]), [1, 0])  # No y exceeds 2.8, but the line reaches 4.


@pytest.mark.parametrize(("threshold", "expected"), [(0.99, 0), (1.01, 1)])
def test_threshold_applies_to_an_interior_peak(threshold, expected):
    sample = simulate_noiseless_sample(lambda t: 1 - (t - 0.37) ** 2)
    fit = local.local_polynomial(sample, 1, 2, threshold)
    assert fit(0.37) == pytest.approx(expected)


def test_empty_and_rank_deficient_intervals_are_zero():
    subject, t = build_common_design([0.0, 0.3, 0.9], 20)
    fit = local.local_polynomial((subject, t, 5 + t), 1 / 3)
    assert_allclose(fit([0.2, 0.5, 0.9]), [5.2, 0, 0])
    assert [regression.interval for regression in fit.ols()] == [(0, 1 / 3)]


@pytest.mark.parametrize("rounding_error", [-1e-12, 0, 1e-12])
def test_visit_on_an_edge_belongs_to_the_later_interval(rounding_error):
    subject, t = build_common_design([0, 1 / 3 + rounding_error, 1], 4)
    fit = local.local_polynomial((subject, t, np.tile([1, 2, 3], 4)), 1 / 3, degree=0)
    assert_allclose(fit(t[:3]), [1, 2, 3])


def test_common_design_thins_crowded_visits_but_not_replicates():
    subject, t = build_common_design([0, 0, 0.01, 0.02, 0.5, 1], 200)
    visit_indices = np.tile(np.arange(6), 200)
    fit = local.local_polynomial((subject, t, visit_indices), 1, design="common")
    assert set(fit.ols()[0].model.endog) == {0, 1, 4, 5}


def test_transfer_fit_is_the_pooled_source_fit_plus_the_difference():
    def compute_triangle_wave(t):
        return np.abs(t % 0.25 - 0.125)

    target = simulate_noiseless_sample(lambda t: compute_triangle_wave(t) + t**2, 6, visit_count=2)
    sources = [simulate_noiseless_sample(compute_triangle_wave, seed=seed) for seed in range(2)]
    fit = local.transfer_learning(target, sources, 1 / 8, 1, difference_degree=2)
    assert_allclose(fit(TIMES), compute_triangle_wave(TIMES) + TIMES**2, atol=1e-10)
    assert len(fit.ols()) == 9
    assert fit.ols()[0].nobs > 40  # Ids that repeat in two sources are different subjects.


def test_transfer_without_sources_is_rejected():
    with assert_data_error("no-sources", "sources", "conventional_learning"):
        local.transfer_learning(simulate_noiseless_sample(np.sin), [], 1, 1)


@pytest.mark.parametrize("degree", range(4))
@pytest.mark.parametrize("response_count", [1, 3])
def test_screening_coefficients_equal_statsmodels(degree, response_count):
    rng = np.random.default_rng(1)
    grid = IntervalGrid(7, 0.2, 0.9)
    t = rng.uniform(0.2, 0.9, 200)
    y = rng.normal(size=(200, response_count))
    moments, cross_products = build_normal_equations(grid, t, y, degree)
    coefficients, retained_mask = solve_normal_equations(moments, cross_products, np.inf)
    assert retained_mask.all()
    expected = fit_piecewise_polynomial(grid, lambda: (t, y[:, -1]), degree, retained_mask[:, -1])
    assert_allclose(coefficients[..., -1], expected.coefficients, atol=1e-8)


def test_common_bandwidth_matches_hand_computation():
    assert local.common_bandwidth(10) == 1 / 3
    assert local.common_bandwidth(70, degree=2, B=1.5) == 1 / 8


def test_independent_bandwidth_matches_hand_computation():
    assert local.independent_bandwidth(10, 50, 1, B=2) == 1 / 40
    # The square roots of 100 * 2 * 1000 / log(n)^2 are 64.7 for n = 1000 and 38.8 for n = 100,000.
    assert local.independent_bandwidth(2, 1000, 0.5, L=10) == 1 / 65
    assert local.independent_bandwidth(2, 500, 0.5, L=10, k=2) == 1 / 65
    assert local.independent_bandwidth(2, 1000, 0.5, L=10, n_s=100) == 1 / 39


@pytest.mark.parametrize(
    ("sample", "expected_value"),
    [
        (([1, 2], [0, 2], [1, 1]), "rows [1]"),
        (([1, 2], [0, 1], [1, np.nan]), "rows [1]"),
        (([1], [0, 1], [1, 1]), "(subject, t, y)"),
        (([], [], []), "(subject, t, y)"),
        ((), "(subject, t, y)"),
    ],
)
def test_invalid_sample_is_rejected(sample, expected_value):
    with assert_data_error("invalid-sample", expected_value):
        local.local_polynomial(sample, 1)
