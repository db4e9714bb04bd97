"""Each family's link, variance and limits, and the addition of a new family."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdmean
from fdmean.core.families import BINOMIAL, FAMILIES, PERCENT, LogLinkFamily

SIGNS = np.array([-1, 1])
LINEAR_PREDICTORS = np.array([-3.0, -0.4, 0.0, 1.7])


class GammaFamily(LogLinkFamily):
    """A family that the package does not have, with both limits on the log scale."""

    kind = "gamma"
    spline_variance_description = "that of a gamma distribution"

    def variance(self, mean):
        return mean**2

    def shift_mean(self, mean, step):
        return mean * np.exp(step / mean)

    def compute_event_size(self, amounts, weights):
        return 0.0


@pytest.mark.parametrize("name", FAMILIES)
def test_link_inverts_inverse_link(name):
    family = FAMILIES[name]
    assert_allclose(family.link(family.inverse_link(LINEAR_PREDICTORS)), LINEAR_PREDICTORS)


@pytest.mark.parametrize("name", FAMILIES)
def test_inverse_link_derivatives_equal_finite_differences(name):
    def evaluate_derivatives(linear_predictor):
        derivatives = FAMILIES[name].inverse_link_derivatives(linear_predictor)
        return np.array([FAMILIES[name].inverse_link(linear_predictor), *derivatives])

    above = evaluate_derivatives(LINEAR_PREDICTORS + 1e-5)
    below = evaluate_derivatives(LINEAR_PREDICTORS - 1e-5)
    expected = (above - below)[:3] / 2e-5
    assert_allclose(evaluate_derivatives(LINEAR_PREDICTORS)[1:], expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "mean", "expected"),
    [
        ("gaussian", 3, 1),
        ("binomial", 0.2, 0.16),
        ("percent", 20, 16),
        ("poisson", 3, 3),
        ("positive", 3, 9),
    ],
)
def test_variance_function(name, mean, expected):
    assert_allclose(FAMILIES[name].variance(np.array([mean])), expected)


def test_percent_is_the_binomial_family_with_another_scale():
    assert PERCENT != BINOMIAL
    assert PERCENT.kind == BINOMIAL.kind
    assert PERCENT.bounds == (0, 100)


def compute_limits(family, estimate, se):
    return np.ravel(family.compute_limits(np.array([estimate]), np.array([se]), 2.0))


@pytest.mark.parametrize(
    ("name", "estimate", "se", "expected"),
    [
        ("gaussian", 1, 3, [-5, 7]),
        ("binomial", 0.2, 0.04, np.sin(np.arcsin(0.2**0.5) + SIGNS / 10) ** 2),
        ("percent", 20, 4, 100 * np.sin(np.arcsin(0.2**0.5) + SIGNS / 10) ** 2),
        ("poisson", 9, 3, [4, 16]),
        ("positive", 5, 1, [5 * 0.8**2, 5 * np.exp(0.4)]),
        ("positive", 1, 5, [0, 9 * np.exp(2)]),
    ],
)
def test_limits_equal_variance_stabilized_formulas(name, estimate, se, expected):
    assert_allclose(compute_limits(FAMILIES[name], estimate, se), expected)


def test_limits_stop_exactly_at_the_bounds():
    assert compute_limits(BINOMIAL, 0.5, 1).tolist() == [0, 1]
    assert compute_limits(BINOMIAL, 1.0, 0).tolist() == [1, 1]
    assert compute_limits(FAMILIES["poisson"], 0.01, 0.1)[0] == 0


@pytest.mark.parametrize("method", ["spline", "visits"])
def test_new_family_needs_only_a_class_and_a_registry_entry(monkeypatch, tmp_path, method):
    monkeypatch.setitem(FAMILIES, "gamma", GammaFamily())
    times = np.arange(5.0)
    true_mean = 10 * np.exp(-0.3 * times)
    subject = np.repeat(np.arange(200), len(times))
    group = np.where(subject % 2, "a", "b")
    noise = np.random.default_rng(0).gamma(4, 1 / 4, len(subject))
    y = np.tile(true_mean, 200) * np.where(group == "a", 1, 0.5) * noise
    table = pd.DataFrame({"subject": subject, "group": group, "t": np.tile(times, 200), "y": y})

    fit = fdmean.fit(table, "a", family="gamma", method=method)
    band = fit.band(times)
    assert fit.family == "gamma"
    assert_allclose(band["estimate"], true_mean, rtol=0.2)  # 4 standard errors
    assert_allclose(band["lower"] * band["upper"], band["estimate"] ** 2)  # from `shift_mean`
    assert GammaFamily.kind in fit.summary().notes["Family"].lower()

    fit.save(tmp_path / "fit.json")
    assert_allclose(fdmean.load(tmp_path / "fit.json").band(times)["upper"], band["upper"])

    ratio = fdmean.compare(table, "a", "b", family="gamma", method=method, scale="ratio")
    assert_allclose(ratio.predict(times), 2, rtol=0.3)
