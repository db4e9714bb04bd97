"""A Gaussian numeric curve and its functionals, against closed forms."""

import numpy as np
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline, make_interp_spline

from fdmean.inference import functionals
from fdmean.inference.curve import NumericCurve
from fdmean.inference.simultaneous import ErrorDraws

TIMES = np.linspace(0, 1, 41)


def build_curve(mean_function, *error_functions):
    """Interpolate functions of time, which may return a constant."""
    mean = np.broadcast_to(mean_function(TIMES), TIMES.shape)
    errors = [np.broadcast_to(function(TIMES), TIMES.shape) for function in error_functions]
    return NumericCurve(
        make_interp_spline(TIMES, mean), make_interp_spline(TIMES, np.column_stack(errors))
    )


def test_standard_error_is_the_norm_of_the_error_curves():
    curve = build_curve(np.sin, lambda t: 3 * t, lambda t: 4 * t)
    assert_allclose(curve.compute_se(TIMES), 5 * TIMES, atol=1e-12)


def test_derivative_of_a_cubic_is_exact_in_the_unit_of_time():
    derivative = build_curve(lambda t: t**3, lambda t: t**2).differentiate(span=10)
    assert_allclose(derivative(TIMES), 0.3 * TIMES**2, atol=1e-12)
    assert_allclose(derivative.compute_se(TIMES), 0.2 * TIMES, atol=1e-12)


def test_third_derivative_is_rejected():
    second_derivative = build_curve(np.sin, np.cos).differentiate().differentiate()
    with assert_data_error("derivative-order"):
        second_derivative.differentiate()


def test_constant_error_cancels_in_a_change_but_not_in_an_average():
    curve = build_curve(lambda t: t**2, lambda t: 2.0)
    change = functionals.compute_change(curve, 0.2, 0.7, 0.95)
    average = functionals.compute_average(curve, 0.0, 0.6, 0.95)
    assert_allclose([change.estimate.item(), change.se.item()], [0.45, 0], atol=1e-12)
    assert_allclose([average.estimate.item(), average.se.item()], [0.12, 2])


def test_grid_is_even_with_long_pieces():
    assert_allclose(build_curve(np.sin, np.cos).build_grid(0.1, 0.9), np.linspace(0.1, 0.9, 201))


def test_grid_has_extra_times_in_short_pieces():
    knots = np.append(0, np.geomspace(1e-4, 1, 30))
    grid = NumericCurve(make_interp_spline(knots, np.sqrt(knots))).build_grid(0, 1)
    assert (grid < 0.005).sum() > 15
    assert (np.diff(grid) > 0).all()


def test_grid_resolves_the_pieces_of_a_periodic_curve():
    knots = np.arange(-3, 12) / 8 / 50
    grid = NumericCurve(BSpline(knots, np.ones(11), 3, "periodic")).build_grid(0, 1)
    assert np.diff(grid).max() <= 1 / 50 / 8 + 1e-9


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_peak_of_a_parabola_with_an_uncertain_slope(sign):
    # -(t - 0.4)^2 + 0.1 z (t - 0.4) has its maximum, (0.05 z)^2, at 0.4 + 0.05 z.
    curve = build_curve(lambda t: -sign * (t - 0.4) ** 2, lambda t: 0.1 * (t - 0.4))
    peak = functionals.find_peak(ErrorDraws(curve, 0), 0, 1, 0.95, sign)
    assert_allclose([peak.time.estimate, peak.height.estimate], [0.4, 0], atol=1e-6)
    assert_allclose([peak.time.lower, peak.time.upper], [0.302, 0.498], atol=0.007)
    height_limits = sorted([sign * peak.height.lower, sign * peak.height.upper])
    assert_allclose(height_limits, [0, 0.0025 * 5.024], atol=1e-3)
    assert not peak.is_at_edge


def test_peak_of_an_increasing_curve_is_at_the_edge():
    draws = ErrorDraws(build_curve(np.exp, lambda t: 0.1), 0)
    peak = functionals.find_peak(draws, 0.2, 0.7, 0.95)
    assert peak.is_at_edge
    assert peak.time.estimate == peak.time.upper == 0.7


def test_crossing_of_a_line_has_the_inverse_regression_interval():
    curve = build_curve(lambda t: 2 * t, lambda t: 0.1)
    (crossing,) = functionals.find_crossings(curve, 1.0, 0, 1, 0.95)
    assert_allclose(crossing.time, [0.5, 0.5 - 0.0979982, 0.5 + 0.0979982], rtol=1e-6)
    assert crossing.is_rising
    assert not crossing.is_open_ended


def test_crossings_of_a_cosine():
    curve = build_curve(lambda t: np.cos(4 * np.pi * t), lambda t: 0.01)
    crossings = functionals.find_crossings(curve, 0.0, 0, 1, 0.95)
    times = [crossing.time.estimate for crossing in crossings]
    assert_allclose(times, np.array([1, 3, 5, 7]) / 8, atol=1e-5)
    assert [crossing.is_rising for crossing in crossings] == [False, True, False, True]
    assert functionals.find_crossings(curve, 1.5, 0, 1, 0.95) == []


def test_crossing_near_the_start_is_open_ended():
    curve = build_curve(lambda t: t, lambda t: 0.1)
    (crossing,) = functionals.find_crossings(curve, 0.05, 0, 1, 0.95)
    assert crossing.is_open_ended
    assert crossing.time.lower == 0


def test_constant_curve_does_not_cross_its_value():
    curve = build_curve(lambda t: 0.3, lambda t: 0.0)
    assert functionals.find_crossings(curve, 0.3, 0, 1, 0.95) == []
