"""Curves and contrasts on a link scale, against finite differences and quadrature."""

from dataclasses import replace

import numpy as np
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.interpolate import make_interp_spline

from fdmean.core.families import FAMILIES
from fdmean.inference import functionals
from fdmean.inference.curve import NumericCurve, build_contrast, replace_coefficients
from fdmean.inference.simultaneous import ErrorDraws, compute_joint_statistic

KNOTS = np.linspace(0, 1, 12)
TIMES = np.array([0.13, 0.4, 0.77])
COORDINATE_COUNT = 4
# Pairs of family name and contrast scale. A scale of None is one group's mean.
CONTRASTS = [(name, scale) for name in FAMILIES for scale in ("difference", "ratio")]
CONTRASTS.append(("binomial", "odds"))
CURVES = [(name, None) for name in FAMILIES] + CONTRASTS
INVERSE_LINKS = {
    "gaussian": lambda x: x,
    "binomial": lambda x: 1 / (1 + np.exp(-x)),
    "percent": lambda x: 100 / (1 + np.exp(-x)),
    "poisson": np.exp,
    "positive": np.exp,
}


def build_group_curves(family, z=None, error_sd=0.05):
    """Return two mean curves. With `z`, they are the true curves at those error coordinates."""
    rng = np.random.default_rng(0)
    curves = []
    for linear_predictor in (2 + np.sin(5 * KNOTS), 1.9 - KNOTS**2 / 2):
        mean = make_interp_spline(KNOTS, linear_predictor)
        errors = error_sd * rng.normal(size=(len(KNOTS), COORDINATE_COUNT))
        error_spline = make_interp_spline(KNOTS, errors)
        if z is not None:
            mean = replace_coefficients(mean, mean.c + error_spline.c @ z)
        curves.append(NumericCurve(mean, error_spline, 20, FAMILIES[family]))
    return curves


def build_curve(family, scale, z=None, error_sd=0.05):
    curve_a, curve_b = build_group_curves(family, z, error_sd)
    return build_contrast(curve_a, curve_b, scale, 30) if scale else curve_a


def compute_numerical_gradient(function):
    """Return the central differences of `function` by each error coordinate, on the last axis."""
    steps = 1e-5 * np.eye(COORDINATE_COUNT)
    return np.stack([(function(step) - function(-step)) / 2e-5 for step in steps], axis=-1)


@pytest.mark.parametrize(("family", "scale"), CURVES)
def test_values_are_on_the_scale_of_y(family, scale):
    curve_a, curve_b = build_group_curves(family)
    a = INVERSE_LINKS[family](curve_a.mean(TIMES))
    b = INVERSE_LINKS[family](curve_b.mean(TIMES))
    expected = {None: a, "difference": a - b, "ratio": a / b, "odds": a / (1 - a) * (1 - b) / b}
    assert_allclose(build_curve(family, scale)(TIMES), expected[scale])


@pytest.mark.parametrize(("family", "scale"), CURVES)
def test_derivatives_and_their_errors_equal_finite_differences(family, scale):
    def build_derivative(order, z=None):
        curve = build_curve(family, scale, z)
        for _ in range(order):
            curve = curve.differentiate(span=2)
        return curve

    for order in range(3):
        gradient = compute_numerical_gradient(lambda z, k=order: build_derivative(k, z)(TIMES))
        errors = build_derivative(order).evaluate_errors(TIMES)
        assert_allclose(errors, gradient, rtol=1e-5, atol=1e-8)
    for order in range(2):
        curve = build_derivative(order)
        slope = (curve(TIMES + 1e-6) - curve(TIMES - 1e-6)) / 4e-6
        assert_allclose(build_derivative(order + 1)(TIMES), slope, rtol=1e-5)


@pytest.mark.parametrize(("family", "scale"), CURVES)
@pytest.mark.parametrize("is_transformed", [False, True])
def test_average_equals_adaptive_quadrature(family, scale, is_transformed):
    y_scale = 100 if family == "percent" and scale != "ratio" else 1
    transform = (lambda y: np.arctan(y / y_scale)) if is_transformed else None

    def compute_average(z=None):
        return functionals.compute_average(build_curve(family, scale, z), 0.1, 0.9, 0.95, transform)

    curve = build_curve(family, scale)
    integral, _ = quad(
        lambda t: (transform or float)(curve(np.array(t))), 0.1, 0.9, points=KNOTS[2:10]
    )
    gradient = compute_numerical_gradient(lambda z: compute_average(z).estimate)
    critical_value = 2.042 if scale else 2.086  # on 30 and 20 degrees of freedom
    average = compute_average()
    assert_allclose(average.estimate, integral / 0.8)
    assert_allclose(average.se, np.linalg.norm(gradient), rtol=1e-5)
    assert_allclose(average.upper - average.lower, 2 * critical_value * average.se, rtol=0.02)


@pytest.mark.parametrize(("family", "scale"), CURVES)
def test_integral_of_derivative_equals_change(family, scale):
    curve = build_curve(family, scale)
    integral = 0.7 * np.array(functionals.compute_average(curve.differentiate(), 0.1, 0.8, 0.95))
    assert_allclose(integral, functionals.compute_change(curve, 0.1, 0.8, 0.95))


@pytest.mark.parametrize(("scale", "minimum"), [(None, 0), ("difference", -1)])
def test_binomial_limits_stay_within_bounds_with_large_errors(scale, minimum):
    curve = build_curve("binomial", scale, error_sd=3)
    band = functionals.compute_band(curve, KNOTS, 3.0)
    assert (band.lower.min(), band.upper.max()) == (minimum, 1)
    for sign in (1, -1):
        height = functionals.find_peak(ErrorDraws(curve, 0), 0, 1, 0.99, sign).height
        assert minimum <= min(height) <= max(height) <= 1
    average = functionals.compute_average(curve, 0.5, 0.9, 0.999)
    assert minimum <= average.lower <= average.upper <= 1
    assert functionals.compute_change(curve, 0.3, 0.9, 0.9999).upper == 1 - minimum


def test_crossing_interval_ends_where_a_band_limit_equals_the_value():
    curve = build_curve("poisson", None, error_sd=0.1)
    (crossing,) = functionals.find_crossings(curve, 7.0, 0.4, 1, 0.95)
    band = functionals.compute_band(curve, np.array(crossing.time), 2.085963)
    assert_allclose([band.estimate[0], band.lower[1], band.upper[2]], 7, rtol=1e-6)


@pytest.mark.parametrize(("family", "scale"), CONTRASTS)
def test_band_at_the_test_statistic_touches_the_null_value(family, scale):
    curve = build_curve(family, scale)
    statistic = compute_joint_statistic(curve, TIMES[:1]).item()
    band = functionals.compute_band(curve, TIMES[:1], statistic)
    assert_allclose(band.lower, 0 if scale == "difference" else 1, atol=1e-12)


@pytest.mark.parametrize(("family", "scale"), CURVES)
def test_sd_of_draws_equals_standard_error(family, scale):
    curve = replace(build_curve(family, scale), df=np.inf)
    ((_, errors),) = ErrorDraws(curve, 0).iter_chunks(TIMES)
    assert_allclose(errors.std(axis=1), curve.compute_se(TIMES), rtol=0.03)


def test_ratio_of_gaussian_means_near_zero_is_rejected():
    with assert_data_error("ratio-near-zero", 'scale="difference"', 'family="positive"'):
        build_curve("gaussian", "ratio", error_sd=0.5)(KNOTS)


def test_odds_ratio_of_counts_is_rejected():
    with assert_data_error("odds-needs-binomial", "poisson", 'scale="ratio"'):
        build_curve("poisson", "odds")
