"""Valid tables with unusual designs give a curve close to the true mean."""

import warnings

import numpy as np
import pandas as pd
import pytest
from assertions import assert_fit_warning
from numpy.testing import assert_allclose
from visit_tables import (
    DAYS,
    METHODS,
    assert_same_curve,
    compute_true_mean,
    fit_clean_curve,
    fit_curve,
    replace_values,
    simulate_visits,
)

import fdmean

pytestmark = pytest.mark.filterwarnings("ignore::fdmean.FitWarning")
SCHEDULE = np.linspace(0, 80, 9)
# With 20 subjects the standard error is about 0.1. The local method's linear pieces add a bias.
TOLERANCE = {"spline": 0.35, "local": 0.7}


def assert_near_true_mean(table, method):
    assert_allclose(fit_curve(table, method), compute_true_mean(DAYS), atol=TOLERANCE[method])


def assert_near_true_mean_at_visits(days, method):
    # With one interval, each subject gives the local method one row, so it needs all its repeats.
    fit = fdmean.fit(simulate_visits(days=days), "a", method=method)
    assert_allclose(fit.predict(days), compute_true_mean(np.asarray(days)), atol=TOLERANCE[method])


def test_subject_count_and_curve_with_replicates(method):
    table = simulate_visits()
    replicated = pd.concat([table, table.assign(y=table.y + 0.1 * np.sin(table.index))])
    assert replicated.fdmean.describe().subjects.tolist() == [20, 30, 30]
    assert_near_true_mean(replicated, method)


def test_standard_error_with_duplicated_rows():
    table = simulate_visits()
    original_se = fdmean.fit(table, "a").band(DAYS).se
    duplicated_se = fdmean.fit(pd.concat([table, table]), "a").band(DAYS).se
    assert (duplicated_se / original_se).mean() > 0.8  # Twice the subjects would give 0.71.


def test_curve_with_one_visit_per_subject(method):
    table = simulate_visits((150, 300), count=1)
    assert set(table.fdmean.describe().design) == {"independent"}
    assert_near_true_mean(table, method)


def test_curve_with_missed_visits(method):
    table = simulate_visits(days=SCHEDULE).sample(frac=0.88, random_state=0)
    assert set(table.fdmean.describe().design) == {"common"}
    assert_near_true_mean(table, method)


def test_curve_is_continuous_when_jitter_changes_the_design():
    table = simulate_visits(days=SCHEDULE)
    jitter = np.random.default_rng(1).uniform(-1, 1, len(table))
    fits = [fdmean.fit(table.assign(t=table.t + size * jitter), "a") for size in (0, 0.01, 0.1)]
    assert [fit.groups.design["a"] for fit in fits] == ["common", "common", "independent"]
    for fit in fits[1:]:
        assert_allclose(fit.predict(DAYS), fits[0].predict(DAYS), atol=0.05)


@pytest.mark.parametrize("time_count", [2, 3, 4, 5])
def test_curve_with_few_distinct_times(time_count, method):
    assert_near_true_mean_at_visits(np.linspace(0, 80, time_count), method)


@pytest.mark.parametrize("days", [[0, 3, 6, 9, 71, 74, 77, 80], [0, 0.25, 0.5, 1, 2, 4, 8, 20, 80]])
def test_curve_with_a_long_gap_or_skewed_times(days, method):
    assert_near_true_mean_at_visits(days, method)


@pytest.mark.parametrize("value", [0.0, 0.1, -3e8])
def test_curve_of_a_constant_outcome(value, method):
    family = "auto" if value else "gaussian"  # "auto" reads zeros as a study without events.
    curve = fit_curve(simulate_visits().assign(y=value), method, family=family)
    assert_allclose(curve, value, rtol=1e-12, atol=1e-12)


def test_curve_of_a_line_without_noise(method):
    table = simulate_visits().eval("y = 1 + t / 40")
    assert_allclose(fit_curve(table, method), 1 + DAYS / 40, atol=1e-3)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e9), (0, 1e-9)])
def test_curve_with_extreme_outcome_magnitudes(shift, scale, method):
    table = simulate_visits()
    curve = fit_curve(table.assign(y=shift + scale * table.y), method)
    assert_allclose((curve - shift) / scale, fit_clean_curve(method), atol=1e-4)


@pytest.mark.parametrize(("shift", "scale"), [(0, 50), (200, 1)], ids=["wider", "disjoint"])
def test_curve_with_sources_on_another_time_range(shift, scale, method):
    table = simulate_visits()
    table["t"] = table.t.where(table.group == "a", shift + scale * table.t)
    assert_near_true_mean(table, method)


@pytest.mark.parametrize("sizes", [(20, 1), (20, *[2] * 200)], ids=["one subject", "200 sources"])
def test_curve_with_tiny_sources(sizes, method):
    table = simulate_visits(sizes)
    table["y"] -= table.groupby("group", sort=False).ngroup()
    assert_near_true_mean(table, method)


def test_outlier_in_a_source_is_dropped(method):
    table = simulate_visits()
    with_outlier = replace_values(table, "y", 200, 1000 * table.y[200])
    fit = fdmean.fit(with_outlier, "a", method=METHODS[method])
    assert_same_curve(fit.predict(DAYS), fit_curve(table.drop(200), method))
    assert fit.groups.dropped.tolist() == [0, 1, 0]
    assert "wild value in a source" in str(fit.summary())


def test_outlier_in_the_target_is_kept_with_a_warning(method):
    table = replace_values(simulate_visits(), "y", 7, 11_000).rename(index="r{}".format)
    with assert_fit_warning("outliers", "row 'r7' (subject 1)", 11000):
        fit = fdmean.fit(table, "a", method=METHODS[method])
    assert fit.groups.rows["a"] == 120
    assert np.isfinite(fit.predict(DAYS)).all()


def test_no_warning_for_a_clean_table(method):
    with warnings.catch_warnings(action="error"):
        assert_same_curve(fit_curve(simulate_visits(), method), fit_clean_curve(method))


def test_band_widens_where_only_sources_have_rows():
    band = fdmean.fit(simulate_visits().query("group != 'a' or t < 40"), "a").band([20, 75])
    assert band.extrapolated.tolist() == [False, True]
    assert band.se.iloc[1] > band.se.iloc[0]
