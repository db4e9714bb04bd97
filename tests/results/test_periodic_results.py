import base64
import json
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from numpy.testing import assert_allclose
from studies import FIXTURE_DIRECTORY, START_DATE, concat_groups, simulate_group

import fdmean

DAILY = fdmean.Spline(period=24)


def compute_daily_mean(t, top=23.9):
    return 100 + 3 * np.cos(2 * np.pi * (np.asarray(t) - top) / 24)


@cache
def fit(days=1):
    return fdmean.fit(
        simulate_group("a", compute_daily_mean, visits=np.arange(0, 24 * days, 3)), method=DAILY
    )


@pytest.mark.parametrize("days", [1, 4])
def test_areas_and_changes_run_forwards_through_midnight(days):
    night, day, cycle = (fit(days).area(*ends) for ends in ((22, 6), (6, 22), (0, 24)))
    assert night["estimate"].item() == pytest.approx(
        8 * compute_daily_mean(np.r_[22:30:0.01]).mean(), abs=1.5
    )
    assert_allclose(night["estimate"] + day["estimate"], cycle["estimate"])
    assert_allclose(night[["estimate", "se"]], fit(days).area(22, 30)[["estimate", "se"]])
    assert_allclose(fit(days).area(22, 78)["estimate"], night["estimate"] + 2 * cycle["estimate"])
    summed, change = fit(days).derivative().area(22, 6), fit(days).change(22, 6)
    assert_allclose(summed[["estimate", "se"]], change[["estimate", "se"]])


@pytest.mark.parametrize("days", [1, 4])
@pytest.mark.parametrize("between", [None, (18, 6)])
def test_peak_near_midnight_has_a_short_interval_that_wraps(days, between):
    peak = fit(days).peak(between)
    time, lower, upper = peak.loc["time", ["estimate", "lower", "upper"]]
    assert 0 < upper < 2 and 22 < lower < 24
    assert abs((time - 23.9 + 12) % 24 - 12) < 0.6
    assert not peak["at_edge"].any()


@pytest.mark.parametrize("days", [1, 4])
def test_each_crossing_is_given_once_and_may_wrap(days):
    crossings = fit(days).crossing(100)
    assert_allclose(crossings["estimate"], [5.9, 17.9], atol=0.3)
    assert crossings["direction"].tolist() == ["down", "up"]
    slope = fit(days).derivative().crossing(0).query("direction == 'down'").iloc[0]
    assert slope["lower"] > 22 and slope["upper"] < 2 and not slope["open_ended"]


def test_default_range_holds_a_whole_cycle():
    band = fit().band()
    assert_allclose(band["t"].iloc[[0, -1]], [0, 24], atol=1e-9)
    assert (band["followed"] == 30).all() and not band["extrapolated"].any()
    assert fit().area()["estimate"].item() == pytest.approx(2400, abs=5)
    assert fit(4).band()["t"].max() == 93


def test_hours_without_rows_are_extrapolated_on_every_day():
    hours = np.add.outer([0, 24, 48], np.arange(8, 18)).ravel()
    band = fdmean.fit(simulate_group("a", compute_daily_mean, visits=hours), method=DAILY).band(
        [12, 26, 36, 84, 2]
    )
    assert band["extrapolated"].tolist() == [False, True, False, False, True]
    assert band["followed"].tolist() == [30, 0, 30, 30, 0]


def test_groups_seen_on_different_days_are_compared_by_phase():
    a = simulate_group("a", compute_daily_mean, visits=np.arange(24))
    b = simulate_group("b", lambda t: compute_daily_mean(t) - 1, visits=48 + np.arange(24), seed=1)
    gap = fdmean.compare(concat_groups(a, b), "a", "b", method=DAILY)
    assert gap.predict(12).item() == pytest.approx(1, abs=0.25)
    apart = concat_groups(a[a["t"] < 6], b[b["t"].between(60, 66)])
    with assert_data_error("no-overlap"):
        fdmean.compare(apart, "a", "b", method=DAILY)


def test_timestamps_wrap_as_hours_do():
    table = simulate_group("a", compute_daily_mean, visits=np.arange(0, 24, 3))
    table["t"] = START_DATE + pd.to_timedelta(table["t"], unit="h")
    peak_time = fdmean.fit(table, method=fdmean.Spline(period="day")).peak().loc["time"]
    hours = [(peak_time[end] - START_DATE) / pd.Timedelta(hours=1) for end in ("lower", "upper")]
    assert_allclose(hours, fit().peak().loc["time", ["lower", "upper"]].astype(float), atol=0.02)


def test_peak_at_the_turn_of_a_year_of_months_is_in_january():
    table = simulate_group("a", lambda month: compute_daily_mean(2 * month), visits=np.arange(11))
    table["t"] = [pd.Period("2020-01", "M") + int(month) for month in table["t"]]
    peak_time = fdmean.fit(table, method=fdmean.Spline(period=12)).peak().loc["time"]
    assert set(peak_time[["estimate", "lower", "upper"]]) == {pd.Period("2020-01", "M")}


def test_of_very_many_cycles_one_is_drawn_with_every_row_in_it():
    table = simulate_group("a", compute_daily_mean, span=(0, 24 * 400))
    tables = fdmean.fit(table, method=DAILY).plot_data()
    assert_allclose(tables["curve"]["t"].iloc[[0, -1]], [24, 48])
    assert np.ptp(tables["rows"]["t"]) < 24
    assert np.abs(tables["rows"]["y"] - compute_daily_mean(tables["rows"]["t"])).max() < 1.5


def test_old_file_with_an_absurd_period_needs_little_memory():
    def shrink(part):
        if isinstance(part, dict) and part.get("is") == "BSpline":
            knots = np.frombuffer(base64.b64decode(part["t"]["base64"])) * 1e-8
            part["t"]["base64"] = base64.b64encode(knots.tobytes()).decode()
        return part

    saved = json.loads(
        (FIXTURE_DIRECTORY / "v1/cycle-comparison.json").read_text(), object_hook=shrink
    )
    gap = fdmean.from_json(json.dumps(saved))
    tracemalloc.start()
    answers = gap.band(simultaneous=True), gap.area(), gap.peak(), gap.crossing(0), str(gap)
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert used < 100e6
    assert np.isfinite(answers[1]["estimate"]).all()


NIGHT = np.r_[20:24, 0:7]


def compute_dawn_mean(t):
    """Rises all night, so that the curve turns somewhere in the day."""
    return (np.asarray(t) - 20) % 24 / 2


@pytest.mark.parametrize("days", [1, 3])
def test_peak_is_sought_only_in_the_hours_that_have_rows(days):
    hours = np.add.outer(24 * np.arange(days), NIGHT).ravel()
    night = fdmean.fit(simulate_group("a", compute_dawn_mean, visits=hours), method=DAILY)
    for lowest, hour in ((False, 6), (True, 20)):
        peak_time = night.peak(lowest=lowest).loc["time"]
        assert peak_time["estimate"] % 24 == pytest.approx(hour, abs=0.01) and peak_time["at_edge"]
    assert night.crossing(2)["direction"].tolist() == ["up"]


def test_peak_in_a_gap_emits_a_warning():
    table = simulate_group("a", subjects=60, visits=np.r_[0:31:3, 70:101:3])
    with assert_fit_warning("extrapolation"):
        fdmean.fit(table).peak()


@pytest.mark.parametrize(("hours", "marked"), [(NIGHT, False), (np.arange(24), True)])
def test_sources_only_flag_requires_source_rows_at_that_phase(hours, marked):
    table = concat_groups(
        simulate_group("a", compute_daily_mean, 8, NIGHT),
        simulate_group("s", compute_daily_mean, 200, hours, seed=1),
    )
    night = fdmean.from_json(fdmean.fit(table, "a", method=DAILY).to_json())
    assert night.band([7, 10, 13, 16, 19])["sources_only"].any() == marked


def test_clock_times_are_formatted_as_clock_times():
    table = simulate_group("a", compute_daily_mean, visits=NIGHT)
    table["t"] = [f"{hour:02.0f}:00" for hour in table["t"]]
    night = fdmean.fit(table, method=fdmean.Spline(period="day"))
    assert abs(night.peak().loc["time", "estimate"] - pd.Timedelta(hours=24)) < pd.Timedelta("1h")
    words = " ".join(str(night).split())
    assert "20:00 06:00 the next day" in words and "days" not in words


def test_uneven_visits_in_later_cycles_are_not_merged_as_replicates():
    hours = np.array([0, 5, 12, 24 + 17, 48 + 20, 72 + 22])
    table = simulate_group("a", lambda t: 3 * np.sin(2 * np.pi * t / 8), visits=hours)
    fit = fdmean.fit(table, method=DAILY)
    assert_allclose(fit.predict(hours), table.groupby("t")["y"].mean(), atol=0.1)
