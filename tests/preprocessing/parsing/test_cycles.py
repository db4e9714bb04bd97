"""Times of day, and the time axis of a periodic curve."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose
from visit_tables import METHODS, convert_table, simulate_visits, to_dates

import fdmean
from fdmean.preprocessing import Columns, read_table

NIGHT_HOURS = np.arange(20, 31)
TIME_OF_DAY_CONVERTERS = {
    "text": lambda hours: hours.map("{:02.0f}:00".format),
    "times": lambda hours: hours.map(lambda hour: datetime.time(int(hour))),
    "durations": lambda hours: pd.to_timedelta(hours, unit="h"),
    "one date": lambda hours: pd.Timestamp("1900-01-01") + pd.to_timedelta(hours, unit="h"),
    "hours": lambda hours: hours,
}


def simulate_night(kind):
    """Simulate a mean that rises by 1 each hour from 20:00 to 06:00."""
    table = simulate_visits(days=NIGHT_HOURS, noise=0.1)
    return table.assign(
        t=TIME_OF_DAY_CONVERTERS[kind](table.t % 24), y=table.y - 2 * np.sin(table.t / 20) + table.t
    )


def compute_daily_mean(hours):
    return 50 + 10 * np.cos(2 * np.pi * (hours - 15) / 24)


@pytest.mark.parametrize("kind", TIME_OF_DAY_CONVERTERS)
def test_times_spanning_midnight_are_rejected(kind, method):
    with assert_data_error("midnight", "20:00", "06:00"):
        fdmean.fit(simulate_night(kind), "a", method=METHODS[method])


def test_times_spanning_midnight_are_rejected_in_every_library(library):
    with assert_data_error("midnight"):
        fdmean.compare(convert_table(library, simulate_night("text")), "a", "b")


@pytest.mark.parametrize("kind", TIME_OF_DAY_CONVERTERS)
def test_daily_period_unwraps_midnight(kind):
    period = 24 if kind == "hours" else "day"
    with assert_data_error("midnight", f"Spline(period={period!r})"):
        fdmean.fit(simulate_night(kind), "a")
    fit = fdmean.fit(simulate_night(kind), "a", method=fdmean.Spline(period=period))
    assert_allclose(
        fit.predict(TIME_OF_DAY_CONVERTERS[kind](pd.Series(NIGHT_HOURS % 24))),
        10 + NIGHT_HOURS,
        atol=0.2,
    )
    assert fit.change().estimate.item() == pytest.approx(10, abs=0.2)
    rows = simulate_night(kind)[:11]
    assert_allclose(fit.predict_subjects(rows, rows.t).estimate, rows.y, atol=0.4)


def test_hours_beyond_24_continue_past_midnight():
    table = simulate_night("hours").assign(
        t=lambda frame: TIME_OF_DAY_CONVERTERS["text"](frame.t + 24 * (frame.t < 12))
    )
    assert fdmean.fit(table, "a").change().estimate.item() == pytest.approx(10, abs=0.2)


@pytest.mark.parametrize("kind", TIME_OF_DAY_CONVERTERS)
@pytest.mark.parametrize(
    "hours",
    [
        [8, 20],
        [7, 22],
        [6, 7, 8, 21, 22, 23],
        [6, 10, 22],
        [0, 1, 2, 4, 8, 12, 23],
        range(0, 24, 2),
    ],
    ids=str,
)
def test_times_within_one_day_are_accepted(hours, kind):
    table = simulate_visits((4,), days=list(hours)).assign(
        t=lambda frame: TIME_OF_DAY_CONVERTERS[kind](frame.t)
    )
    validated_data = read_table(table, Columns(), targets=["a"])
    assert validated_data.sample.statistics.row_counts.tolist() == [len(table)]


def test_numbers_in_other_units_are_not_times_of_day():
    table = simulate_night("hours")
    assert fdmean.fit(table.rename(columns={"t": "day"}), "a", t="day").groups.end["a"] == 23
    assert fdmean.fit(table.assign(t=table.t + 24), "a").groups.end["a"] == 47


@pytest.mark.parametrize("domain", [None, (2, 20)])
def test_periodic_curve_is_defined_at_any_finite_time(domain):
    table = simulate_visits(days=np.arange(0, 24, 2)).assign(
        y=lambda frame: frame.y % 0.1 + compute_daily_mean(frame.t)
    )
    fit = fdmean.fit(table, "a", method=fdmean.Spline(period=24), domain=domain)
    for curve in (fit, fdmean.from_json(fit.to_json())):
        actual = curve.predict([23.5, -0.5, 47.5, 9, 2409])
        assert_allclose(actual, actual.iloc[[0, 0, 0, 3, 3]])
        assert_allclose(actual, compute_daily_mean(actual.index), atol=0.5)
    with assert_data_error("time-out-of-range", "inf"):
        fit.predict(np.inf)


def test_yearly_curve_repeats_in_later_year():
    table = simulate_visits().assign(t=lambda frame: to_dates(4.5 * frame.t))
    actual = fdmean.fit(table, "a", method=fdmean.Spline(period="year")).predict(
        ["2024-05-01", "2032-05-01"]
    )
    assert actual.iloc[1] == pytest.approx(actual.iloc[0])


def test_periodic_fit_saved_in_format_1_repeats():
    fit = fdmean.load(Path(__file__).parents[2] / "results/fixtures/v1/cycle.json")
    axis = fit.state.metadata.schema.time_axis
    assert_allclose(*fit.predict(axis.from_scaled([0.25, 0.25 + 100 * axis.period])), rtol=1e-6)


@pytest.mark.parametrize("start", ["2024-03-24", "2024-10-20"])
@pytest.mark.parametrize("period", ["day", "week"])
def test_cycle_follows_local_time_across_daylight_saving(start, period):
    instants = pd.date_range(start, periods=14 * 24, freq="h", tz="Europe/Paris")
    table = simulate_visits((5,), days=np.arange(len(instants)))
    table["t"] = instants[table.t.astype(int)]
    table["y"] = table.y % 0.1 + compute_daily_mean(table.t.dt.hour)
    fit = fdmean.from_json(fdmean.fit(table, method=fdmean.Spline(period=period)).to_json())
    mornings = instants[instants.hour == 9]
    assert_allclose(fit.predict(mornings), 50, atol=0.4)
    assert_allclose(
        fit.predict(mornings.tz_convert("UTC")), fit.predict(mornings.tz_localize(None))
    )
    assert fit.groups.end.item() == instants[-1]
    assert str(fit.band().t.dt.tz) == "Europe/Paris"


def test_cycle_follows_local_time_in_text_with_offsets():
    instants = pd.date_range("2024-03-24", periods=14 * 24, freq="h", tz="Europe/Paris")
    table = simulate_visits((5,), days=np.arange(len(instants)))
    t = instants[table.t.astype(int)]
    table = table.assign(t=t.astype(str), y=table.y % 0.1 + compute_daily_mean(t.hour.to_numpy()))
    fit = fdmean.fit(table, method=fdmean.Spline(period="day"))
    assert_allclose(fit.predict(["2024-03-25 09:00:00+01:00", "2024-04-02 09:00"]), 50, atol=0.4)
    assert fit.predict("2024-04-02").index.tolist() == [pd.Timestamp("2024-04-02")]


def test_period_in_wrong_unit_is_rejected():
    table = simulate_visits().assign(t=lambda frame: 1.7e12 + frame.t * 3_600_000)
    with assert_data_error("too-many-cycles", "10,000", 86400000):
        fdmean.fit(table, "a", method=fdmean.Spline(period=24))
    fit = fdmean.fit(table, "a", method=fdmean.Spline(period=86400000))
    assert np.isfinite(fit.band().se).all()
