import datetime

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from numpy.testing import assert_allclose
from scipy import stats
from studies import (
    START_DATE,
    compute_sine_mean,
    concat_groups,
    convert_to_dates,
    get_fit,
    simulate_group,
    simulate_study,
)

import fdmean


@pytest.mark.parametrize("t", [30, [30], (30.0,), np.array([30]), pd.Index([30])])
def test_predict_takes_a_scalar_or_any_array(t):
    predicted = get_fit().predict(t)
    assert predicted.index.tolist() == [30]
    assert predicted.iloc[0] == get_fit().band(t)["estimate"].item() == pytest.approx(1.62, abs=0.2)


def test_no_times_give_empty_results():
    assert len(get_fit().predict([])) == len(get_fit().band([], simultaneous=True)) == 0


def test_time_outside_the_domain_is_rejected():
    with assert_data_error("time-out-of-range", "domain="):
        get_fit().predict(101)


def test_pointwise_band_is_a_t_interval():
    band = get_fit().band([20, 60], level=0.9)
    critical = stats.t.ppf(0.95, get_fit().state.model.curve.df)
    assert_allclose(band["upper"] - band["estimate"], critical * band["se"])
    assert_allclose(band["estimate"] - band["lower"], critical * band["se"])


def test_simultaneous_band_does_not_depend_on_the_times_asked_for():
    full_band = get_fit().band(simultaneous=True)
    partial_band = get_fit().band(full_band["t"].iloc[[3, 77]], simultaneous=True)
    assert_allclose(partial_band["upper"], full_band["upper"].iloc[[3, 77]])
    assert (full_band["upper"] > get_fit().band()["upper"]).all()


def test_times_beyond_the_target_are_flagged_and_widen_the_simultaneous_band():
    early = fdmean.fit(
        concat_groups(simulate_group("a", span=(0, 50)), simulate_group("s", seed=1)), "a"
    )
    assert early.band()["t"].max() <= 50
    band = early.band([25, 70, 90], simultaneous=True)
    assert band["extrapolated"].tolist() == [False, True, True]
    assert band["followed"].tolist()[1:] == [0, 0]
    assert band["upper"][0] > early.band(25, simultaneous=True)["upper"].item()
    with assert_fit_warning("extrapolation", "t = 90") as caught:
        early.predict([25, 90])
    assert caught[0].filename == __file__


def test_few_visits_are_the_default_times():
    band = fdmean.fit(simulate_group("a", visits=[0, 30, 100])).band()
    assert_allclose(band["t"], [0, 30, 100])
    assert band["followed"].tolist() == [30] * 3


def test_transforms_map_the_limits_and_keep_their_order():
    plain, rising = get_fit().band(), get_fit().band(transform=np.exp)
    assert_allclose(rising[["estimate", "lower"]], np.exp(plain[["estimate", "lower"]]))
    assert_allclose(rising["se"], rising["estimate"] * plain["se"], rtol=1e-6)
    assert_allclose(get_fit().band(transform=np.negative)["lower"], -plain["upper"])
    with assert_data_error("non-monotone-transform", "transform"):
        get_fit().band(transform=lambda y: (y - 1) ** 2)
    with assert_data_error("invalid-argument", "transform"):
        get_fit().band(transform="exp")


@pytest.mark.parametrize("level", [95, 0, 1, np.nan, "0.95", None, True])
def test_bad_level_is_rejected_everywhere(level):
    for call in (
        get_fit().band,
        get_fit().change,
        get_fit().area,
        get_fit().peak,
        get_fit().effects,
        get_fit().plot_data,
    ):
        with assert_data_error("invalid-argument", "level"):
            call(level=level)


def test_functionals_agree_with_the_predicted_curve():
    t = np.linspace(10, 80, 1401)
    values = get_fit().predict(t).to_numpy()
    assert_allclose(
        get_fit().derivative().predict(t[1:-1]), np.gradient(values, t)[1:-1], atol=1e-5
    )
    assert_allclose(get_fit().change(10, 80)["estimate"], values[-1] - values[0])
    assert_allclose(get_fit().area(10, 80)["estimate"], values.mean() * 70, rtol=1e-3)
    assert_allclose(get_fit().peak()["estimate"], [t[values.argmax()], values.max()], rtol=1e-3)
    assert_allclose(get_fit().predict(get_fit().crossing(1)["estimate"]), [1, 1])
    summed, change = get_fit().derivative().area(10, 80), get_fit().change(10, 80)
    assert_allclose(summed[["estimate", "se"]], change[["estimate", "se"]])


def test_edges_and_missing_crossings_are_reported():
    assert get_fit().peak(between=(5, 30))["at_edge"].all()
    assert not get_fit().peak()["at_edge"].any()
    assert get_fit().peak(between=(20, 95), lowest=True).loc["time", "estimate"] == pytest.approx(
        95
    )
    assert get_fit().crossing(1)["direction"].tolist() == ["up", "down"]
    assert get_fit().crossing(1, between=(50, None))["direction"].tolist() == ["down"]
    assert get_fit().crossing(9).empty


@pytest.mark.parametrize("between", [(60, 20), (20, 20), 20, (1, 2, 3)])
def test_bad_range_is_rejected(between):
    with assert_data_error("invalid-time-range", "between"):
        get_fit().peak(between)


def test_dates_give_the_same_numbers_in_their_own_units():
    by_date = fdmean.fit(
        convert_to_dates(simulate_study()),
        "a",
        domain=(START_DATE, START_DATE + pd.Timedelta(days=100)),
    )
    weekly = by_date.derivative(per="week")
    assert weekly.name == "Change in y per week"
    assert_allclose(weekly.predict("2024-01-21"), 7 * get_fit().derivative().predict(20), rtol=1e-5)
    area = by_date.area("2024-01-11", "2024-03-01", per="week")
    assert area["per"].item() == "week"
    assert_allclose(7 * area["upper"], get_fit().area(10, 60)["upper"], rtol=1e-5)
    for column in ("estimate", "lower", "upper"):
        days = (by_date.peak().loc["time", column] - START_DATE) / pd.Timedelta(days=1)
        assert days == pytest.approx(get_fit().peak().loc["time", column], abs=1e-3)


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: START_DATE + pd.to_timedelta(t, unit="D"),
        lambda t: (START_DATE + pd.to_timedelta(t, unit="D")).dt.tz_localize("Asia/Tokyo"),
        lambda t: pd.to_timedelta(t, unit="h"),
        lambda t: t.map(lambda day: datetime.date(2024, 1, 1) + datetime.timedelta(day)),
        lambda t: t.map(lambda month: pd.Period("2020-01", "M") + int(month)),
    ],
)
def test_output_times_keep_the_input_time_type(convert):
    table = simulate_study().round({"t": 0})
    table["t"] = convert(table["t"])
    result = fdmean.fit(table, "a")
    band, kind = result.band(), type(table["t"][0])
    assert band["t"].is_unique
    assert_allclose(result.predict(band["t"]), band["estimate"])
    times = band["t"][0], result.peak().loc["time", "lower"], result.crossing(1)["upper"][0]
    assert {type(time) for time in times} == {kind}
    assert result.crossing(9).empty
    assert "Mean of y in a" in str(fdmean.from_json(result.to_json()))


def test_constant_has_finite_results():
    flat = fdmean.fit(simulate_study().assign(y=3.0), "a")
    assert_allclose(flat.band(simultaneous=True)[["lower", "upper"]], 3)
    assert_allclose(flat.peak().loc["height", ["lower", "upper"]].astype(float), 3)
    assert flat.change()["p_value"].item() == 1
    assert flat.crossing(3).empty
    assert "nan" not in str(flat)


def test_intervals_of_features_cover():
    hits = []
    for seed in range(60):
        fit = fdmean.fit(simulate_group("a", seed=seed), domain=(0, 100))
        feature_tables = [
            fit.peak(),
            fit.crossing(1, (None, 50)).head(1),
            fit.change(20, 60),
            fit.area(20, 80),
        ]
        truth = [
            50,
            2,
            100 / 6,
            compute_sine_mean(60) - compute_sine_mean(20),
            400 / np.pi * np.cos(np.pi / 5),
        ]
        limits = pd.concat([table[["lower", "upper"]] for table in feature_tables])
        hits.append((limits["lower"] <= truth).to_numpy() & (limits["upper"] >= truth).to_numpy())
    # At a true 95%, fewer than 51 of 60 happens under once in a thousand.
    assert (np.sum(hits, axis=0) >= 51).all()


def test_simultaneous_band_at_visits_adjusts_only_for_those_visits():
    sparse = fdmean.fit(simulate_group("a", visits=[0, 50, 100]))

    def compute_critical_value(t):
        band = sparse.band(t, simultaneous=True).iloc[0]
        return (band["upper"] - band["estimate"]) / band["se"]

    bonferroni = stats.t.ppf(1 - 0.025 / 3, 29)
    assert compute_critical_value(None) == pytest.approx(compute_critical_value([0, 100]))
    assert compute_critical_value(None) <= bonferroni + 1e-9 < compute_critical_value([0, 25])


def test_table_of_times_is_equivalent_to_its_time_column():
    rows = simulate_group("a", subjects=2)
    assert get_fit().predict(rows).equals(get_fit().predict(rows["t"]))
    with assert_data_error("missing-column", "'t'"):
        get_fit().band(rows[["y"]])


def test_third_derivative_is_rejected():
    curvature = get_fit().derivative().derivative()
    bend = np.diff(get_fit().derivative().predict([20, 80]))
    assert_allclose(curvature.area(20, 80)["estimate"], bend)
    with assert_data_error("derivative-order"):
        curvature.derivative()


def test_area_and_a_peak_can_be_those_of_the_transformed_curve():
    t = np.linspace(10, 80, 1401)
    area = get_fit().area(10, 80, transform=np.exp).iloc[0]
    assert area["estimate"] == pytest.approx(np.trapezoid(np.exp(get_fit().predict(t)), t))
    assert area["lower"] < np.trapezoid(np.exp(compute_sine_mean(t)), t) < area["upper"]
    limits = ["estimate", "lower", "upper"]
    plain, rising = get_fit().peak()[limits], get_fit().peak(transform=np.exp)[limits]
    assert_allclose(rising, [plain.loc["time"], np.exp(plain.loc["height"])])
    falling = get_fit().peak(transform=np.negative, lowest=True)[limits]
    assert_allclose(falling, [plain.loc["time"], -plain.loc["height"].iloc[[0, 2, 1]]])
    for ask in (get_fit().peak, get_fit().area):
        with assert_data_error("non-monotone-transform", "transform"):
            ask(transform=lambda y: (y - 1) ** 2)
