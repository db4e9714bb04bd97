"""Baselines, crossovers, lags, periods and informative visit counts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import simulation
from support.simulation import build_long_table

import fdmean
from fdmean.core.sample import build_sample_from_arrays
from fdmean.estimators.spline import config
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer

pytestmark = pytest.mark.filterwarnings("ignore::fdmean.FitWarning")


def simulate_changes(seed, decrease, visits=6):
    y = np.random.default_rng(seed).normal(0, 4, (40, visits)) - decrease * (np.arange(visits) > 0)
    return y - y[:, :1]


@pytest.mark.parametrize("visits", [6, 60])
def test_constant_baseline_has_zero_width_interval(visits):
    y = simulate_changes(0, 3, visits)
    band = fdmean.fit(build_long_table(y)).band([0, 1])
    assert_allclose(band.loc[0, ["estimate", "lower", "upper"]].astype(float), 0, atol=1e-6)
    # The exact baseline must not pull the next visit toward 0, or widen its interval.
    plain_upper = y[:, 1].mean() + 2.03 * y[:, 1].std(ddof=1) / np.sqrt(len(y))
    assert band["lower"][1] < -3 < band["upper"][1] < min(plain_upper, 0)


def test_constant_baselines_cause_no_false_rejections():
    p_values = []
    for seed in range(8):
        first = build_long_table(100 + simulate_changes(2 * seed, 3))
        second = build_long_table(100 + simulate_changes(2 * seed + 1, 3), "b")
        comparison = fdmean.compare(pd.concat([first, second]), "a", "b")
        assert abs(comparison.predict(0).item()) < 1e-6
        p_values.append(comparison.p_value)
    # Under the null hypothesis, 3 or more rejections in 8 draws have probability 0.6%.
    assert np.count_nonzero(np.array(p_values) <= 0.05) <= 2


def test_spike_is_preserved_with_more_visits_than_knots():
    y = np.random.default_rng(0).normal(size=(15, 60)) + 8 * (np.arange(60) == 37)
    assert_allclose(fdmean.fit(build_long_table(y)).predict([36, 37, 38]), [0, 8, 0], atol=0.7)


@pytest.mark.parametrize("period_effect", [0, 5])
def test_crossover_effect_matches_paired_t_test(period_effect):
    rng = np.random.default_rng(0)
    periods = rng.normal(size=(7, 1)) + rng.normal(size=(2, 7, 1)) + rng.normal(0, 0.5, (2, 7, 14))
    periods[1] += period_effect
    table = pd.concat(
        [build_long_table(y, period=name) for name, y in zip("AB", periods, strict=True)]
    )
    paired = (periods[1] - periods[0]).mean(axis=1)
    effect = fdmean.fit(table, covariates="period").effects().iloc[0]
    assert effect["estimate"] == pytest.approx(paired.mean(), abs=0.05)
    assert effect["se"] == pytest.approx(paired.std(ddof=1) / np.sqrt(7), rel=0.15)


@pytest.mark.parametrize("days", [-8, 0, 5])
def test_source_lag_is_reported_in_time_units(days):
    table = simulation.simulate_lagged_sources(days / 100, 60, seed=0)
    lag = fdmean.fit(table.assign(t=100 * table["t"]), "target").borrowing()["lag"]
    assert_allclose(lag, days, atol=1)


def test_subject_curves_are_periodic():
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 24, (80, 8))
    y = rng.normal(size=(80, 1)) * np.cos(np.pi * t / 24) + rng.normal(0, 0.2, t.shape)
    fit = fdmean.fit(build_long_table(y, t=t), method=fdmean.Spline(period=24))
    boundary_times = t.min() + np.array([23.999, 0.001])
    estimates = fit.predict_subjects(build_long_table(y, t=t), boundary_times)[
        "estimate"
    ].to_numpy()
    assert_allclose(estimates[::2], estimates[1::2], atol=0.01)


def test_plan_over_complete_periods_has_nonzero_detectable_change():
    t = np.tile(np.arange(0, 97, 3.0), (20, 1))
    y = np.sin(2 * np.pi * t / 24) + np.random.default_rng(0).normal(size=t.shape)
    plan = fdmean.fit(build_long_table(y, t=t), method=fdmean.Spline(period=24)).plan(
        20, 33, "common"
    )
    assert 0.2 < plan["detectable"].item() < 0.6


def test_one_dense_subject_does_not_dominate_mean():
    rng = np.random.default_rng(0)
    t = np.linspace(0, 1, 5000)[None]
    monitored = build_long_table(np.sin(40 * t) + rng.normal(0, 0.3, t.shape), "m", t=t)
    sparse_rows = build_long_table(rng.normal(0, 0.3, (30, 5)), t=rng.random((30, 5)))
    fit = fdmean.fit(pd.concat([monitored, sparse_rows]).drop(columns="group"))
    assert np.abs(fit.predict()).max() < 0.3


def find_intensity_term_groups(table):
    sample = build_sample_from_arrays(
        table["subject"], table["t"], table["y"], table["group"] != "target"
    )
    return SampleReducer(sample, 1, None, False).intensity_term_groups


def test_intensity_term_is_selected_for_informative_visits_but_not_dropout():
    assert find_intensity_term_groups(simulation.simulate_informative_visits(0)) == [0]
    for seed in range(5):
        table = simulation.simulate_dropout_study(seed)
        jitter = np.random.default_rng(seed).uniform(0, 0.03, len(table))
        assert (
            find_intensity_term_groups(table)
            == find_intensity_term_groups(table.assign(t=0.97 * table["t"] + jitter))
            == []
        )


def test_informative_visits_do_not_bias_comparison():
    tables = (simulation.simulate_informative_visits(seed, with_control=True) for seed in range(10))
    averages = pd.concat([fdmean.compare(table, "target", "s1").area() for table in tables])
    assert abs((averages["estimate"] / averages["se"]).mean()) < 0.8


def test_tied_scores_of_four_subjects_have_positive_standard_error():
    y = np.array([[2, 3, 4, 4], [1, 3, 2, 5], [4, 3, 5, 2], [3, 3, 1, 4.0]])
    assert fdmean.fit(build_long_table(y), family="gaussian").band(1)["se"].item() > 0.1


@pytest.mark.parametrize("sign", [1, -1])
def test_standard_error_when_all_values_are_at_bound(sign):
    y = np.maximum(np.random.default_rng(0).normal([-3, 1, 2, 2, 1], 1, (20, 5)), 0)
    assert not y[:, 0].any() and not y[:, 1].all()
    first = fdmean.fit(build_long_table(sign * y), family="gaussian").band(0).iloc[0]
    assert_allclose(first[["estimate", "se"]].astype(float), [0, y[y > 0].min() / 20], atol=1e-6)


def test_five_rows_have_positive_standard_error():
    table = build_long_table(
        np.array([[0.69], [0.25], [0.43], [0.46], [1.74]]), t=np.arange(5.0)[:, None]
    )
    assert (fdmean.fit(table).band(range(5))["se"] > 0.03).all()


def test_single_outlier_does_not_create_spike():
    rng = np.random.default_rng(0)
    t, y = rng.random((15, 4)), rng.normal(size=(15, 4))
    y[0, 0] += 7
    assert abs(fdmean.fit(build_long_table(y, t=t)).predict(t[0, 0]).item()) < 2


def test_source_only_factor_levels_do_not_change_target_only_band():
    rng = np.random.default_rng(0)
    target = build_long_table(rng.normal(size=(12, 6)), site=np.array(list("ab") * 6)[:, None])
    source = build_long_table(
        rng.normal(size=(40, 6)), "s", site=np.array(list("abcdefghij") * 4)[:, None]
    )
    target_only = fdmean.fit(pd.concat([target, source]), "a", covariates="site").target_only
    assert_allclose(
        target_only.band()["upper"], fdmean.fit(target, covariates="site").band()["upper"], 1e-3
    )


@pytest.mark.parametrize(("kink", "is_refined"), [(0, False), (1, True)])
def test_basis_is_refined_for_kink_but_not_for_cosine(kink, is_refined):
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(size=(400, 20)))
    y = np.cos(8 * np.pi * t) + 4 * kink * np.abs(t - 0.51) + rng.normal(0, 0.004, t.shape)
    basis = fdmean.fit(build_long_table(y, t=t)).state.model.fit.basis
    assert (len(basis.breaks) - 1 > config.KNOT_INTERVAL_COUNT) == is_refined


@pytest.mark.parametrize("noise", [0, 1e-4, 1e-3])
def test_difference_is_precise_with_negligible_noise(noise):
    rng = np.random.default_rng(0)
    a, b = (slope * np.arange(5) + rng.normal(0, noise, (20, 5)) for slope in (0.7, 0.3))
    visits = fdmean.compare(
        pd.concat([build_long_table(a), build_long_table(b, "b")]), "a", "b"
    ).visits()
    assert_allclose(visits["estimate"], 0.4 * np.arange(5), atol=2e-3)
    assert visits["se"].max() < 1e-3
