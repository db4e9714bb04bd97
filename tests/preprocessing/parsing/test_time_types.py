"""Every type of time gives the same curve, and results are returned in that type."""

import datetime

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from dateutil.tz import tzoffset
from numpy.testing import assert_allclose
from visit_tables import (
    DAYS,
    METHODS,
    assert_same_curve,
    fit_clean_curve,
    simulate_visits,
    to_dates,
)

import fdmean
from fdmean.preprocessing import Columns, read_table


def build_date_formatter(date_format):
    return lambda days: to_dates(days).dt.strftime(date_format)


TYPED_CONVERTERS = {
    "integers": lambda days: days.astype(int),
    "single precision": lambda days: days.astype("float32"),
    "years": lambda days: 2024 + days / 365.25,
    "epoch seconds": lambda days: 1_700_000_000 + 86400 * days.astype(int),
    "timestamps": to_dates,
    "nanoseconds": lambda days: to_dates(days).dt.as_unit("ns"),
    "zone": lambda days: to_dates(days).dt.tz_localize("UTC").dt.tz_convert("America/New_York"),
    "dates": lambda days: to_dates(days).dt.date,
    "Arrow dates": lambda days: to_dates(days).dt.date.astype("date32[pyarrow]"),
    "Arrow timestamps": lambda days: to_dates(days).astype("timestamp[ms][pyarrow]"),
    "durations": lambda days: pd.to_timedelta(days, unit="h"),
    "days": lambda days: to_dates(days).dt.to_period("D"),
    "months": lambda days: days.map(lambda day: pd.Period("2015-01", "M") + int(day)),
}
TEXT_CONVERTERS = {
    "ISO": build_date_formatter("%Y-%m-%d"),
    "ISO with offset": build_date_formatter("%Y-%m-%dT%H:%M:%S+02:00"),
    "day first": build_date_formatter("%d/%m/%Y"),
    "month first": build_date_formatter("%m/%d/%Y 01:30 PM"),
    "points": build_date_formatter("%d.%m.%y"),
    "month name": build_date_formatter("%B %d, %Y"),
    "spreadsheet": build_date_formatter("%d-%b-%y"),
    "SAS": build_date_formatter("%d%b%Y"),
    "duration text": lambda days: pd.to_timedelta(days, unit="h").astype(str),
    "time of day": lambda days: days.map(lambda day: datetime.time(int(day) // 60, int(day) % 60)),
}


def read_time_axis(convert):
    table = simulate_visits()
    return read_table(table.assign(t=convert(table.t)), Columns(), targets=["a"]).schema.time_axis


@pytest.mark.parametrize("kind", [*TYPED_CONVERTERS, *TEXT_CONVERTERS])
def test_every_time_type_gives_same_curve(kind, method):
    convert = (TYPED_CONVERTERS | TEXT_CONVERTERS)[kind]
    table = simulate_visits()
    fit = fdmean.fit(table.assign(t=convert(table.t)), "a", method=METHODS[method])
    times = convert(pd.Series(DAYS))
    assert_same_curve(fit.predict(times), fit_clean_curve(method))
    actual = fit.predict(times.array)
    assert_same_curve(actual, fit_clean_curve(method))
    if isinstance(times[0], str):
        assert actual.index.dtype == fit.groups.start.dtype
    else:
        assert actual.index.tolist() == times.tolist()


@pytest.mark.parametrize("kind", [kind for kind in TYPED_CONVERTERS if kind != "years"])
def test_scaled_times_convert_back_to_column_type(kind):
    expected = TYPED_CONVERTERS[kind](pd.Series([0.0, 20.0, 80.0]))
    actual = read_time_axis(TYPED_CONVERTERS[kind]).from_scaled([0, 0.25, 1])
    assert actual.tolist() == expected.tolist()
    assert getattr(actual, "tz", None) == getattr(expected.dtype, "tz", None)


def test_results_between_integer_times_are_floats():
    assert read_time_axis(TYPED_CONVERTERS["integers"]).from_scaled(0.01)[0] == 0.8


@pytest.mark.parametrize("kind", ["timestamps", "dates", "days", "day first", "month name"])
@pytest.mark.parametrize(
    "time",
    ["2024-01-21", "21 Jan 2024", datetime.date(2024, 1, 21), np.datetime64("2024-01-21")],
    ids=repr,
)
def test_date_argument_is_accepted_in_any_type(kind, time):
    assert read_time_axis((TYPED_CONVERTERS | TEXT_CONVERTERS)[kind]).to_scaled(time) == [0.25]


def test_text_argument_uses_format_of_column():
    assert_allclose(read_time_axis(TEXT_CONVERTERS["day first"]).to_scaled("01/02/2024"), 31 / 80)
    with assert_data_error("ambiguous-dates", "'01/02/2024'"):
        read_time_axis(to_dates).to_scaled("01/02/2024")


def test_naive_argument_uses_time_zone_of_column():
    assert read_time_axis(TYPED_CONVERTERS["zone"]).to_scaled("2023-12-31 19:00") == [0]


@pytest.mark.parametrize(
    ("kind", "time", "code", "values"),
    [
        ("integers", 81, "time-out-of-range", [81, "0.0 to 80.0", "domain="]),
        ("dates", "2025-01-01", "time-out-of-range", ["2024-01-01 to 2024-03-21", "domain="]),
        ("integers", np.nan, "missing-time", ["'t'"]),
        ("integers", "2024-01-01", "time-type-mismatch", ["numbers"]),
        ("timestamps", 3, "time-type-mismatch", ["timestamps"]),
        ("durations", 3, "time-type-mismatch", ["durations"]),
        ("timestamps", "soon", "invalid-time", ["'soon'"]),
        (
            "timestamps",
            pd.Timestamp("2024-01-05", tz="UTC"),
            "unexpected-time-zone",
            ["2024-01-05"],
        ),
    ],
)
def test_incompatible_time_argument_is_rejected(kind, time, code, values):
    with assert_data_error(code, *values):
        read_time_axis(TYPED_CONVERTERS[kind]).to_scaled(time)


def test_durations_are_scaled_by_domain_length():
    days = read_time_axis(to_dates)
    assert days.measure_span() == (80, "day")
    assert days.measure_span("Weeks") == (pytest.approx(80 / 7), "week")
    assert days.scale_duration("28 days") == days.scale_duration(pd.Timedelta(weeks=4)) == 28 / 80
    assert read_time_axis(TYPED_CONVERTERS["months"]).scale_duration("year") == pytest.approx(
        12 / 80
    )
    assert read_time_axis(TYPED_CONVERTERS["days"]).scale_duration("week") == pytest.approx(7 / 80)
    assert read_time_axis(TYPED_CONVERTERS["integers"]).measure_span() == (80, None)
    with assert_data_error("duration-without-unit", 7):
        days.scale_duration(7)
    for period in ("7", "fortnight", "-1 days"):
        with assert_data_error("invalid-duration", repr(period)):
            days.scale_duration(period)
    with assert_data_error("unknown-time-unit", "'week'"):
        read_time_axis(TYPED_CONVERTERS["integers"]).measure_span("week")


@pytest.mark.parametrize(
    ("times", "code", "values"),
    [
        (["01/02/2024", "03/04/2024"], "ambiguous-dates", ["day-first", "'01/02/2024'", "format="]),
        (["24/01/15", "24/02/20"], "ambiguous-dates", ["year-first"]),
        (["25/12/65", "25/12/75"], "ambiguous-century", []),
        (["13/02/2024", "02/14/2024"], "invalid-time", ["'02/14/2024'"]),
        (["2024-01-01", "2024-01-02 10:00Z"], "invalid-time", ["'2024-01-02 10:00Z'"]),
        ([20240131, 20240201], "coded-dates", ["YYYYMMDD", 20240131]),
        ([202352, 202401], "coded-dates", ["YYYYWW"]),
    ],
)
def test_ambiguous_dates_are_rejected(times, code, values):
    table = pd.DataFrame({"subject": [1, 1, 2, 2], "t": times * 2, "y": [1.0, 2, 3, 4]})
    with assert_data_error(code, "'t'", *values):
        fdmean.fit(table)


@pytest.mark.parametrize(
    ("convert", "text"),
    [
        (lambda t: t, "20"),
        (to_dates, "2024-01-21"),
        (lambda t: to_dates(t).dt.date, "2024-01-21"),
        (lambda t: to_dates(t).dt.to_period("D"), "2024-01-21"),
        (lambda t: to_dates(t).dt.tz_localize("Asia/Tokyo"), "2024-01-21"),
        pytest.param(
            lambda t: to_dates(t).dt.tz_localize("dateutil/Asia/Tokyo"),
            "2024-01-21",
            marks=pytest.mark.skipif(
                pd.__version__.startswith("2."),
                reason="pandas 2.2 cannot build this column with the newest dateutil",
            ),
        ),
        (lambda t: to_dates(t).dt.tz_localize(tzoffset(None, 9 * 3600)), "2024-01-21"),
        (lambda t: pd.to_timedelta(t, unit="D"), "20 days"),
    ],
)
def test_text_argument_is_returned_in_column_type(convert, text):
    fit = fdmean.fit(simulate_visits().assign(t=lambda frame: convert(frame.t)), "a")
    (expected,) = convert(pd.Series([20.0]))
    assert fit.band(text).t.tolist() == fit.predict([text]).index.tolist() == [expected]
    assert_same_curve(fit.predict(text), fit_clean_curve("spline")[1])


def test_text_with_time_of_day_is_not_rounded_to_date():
    fit = fdmean.fit(simulate_visits().assign(t=lambda frame: to_dates(frame.t).dt.date), "a")
    actual = fit.predict("2024-01-21 18:00")
    assert actual.index.tolist() == [to_dates(20.75)]
    assert_same_curve(actual, fdmean.fit(simulate_visits(), "a").predict(20.75))


def test_half_precision_columns_and_arguments():
    table = simulate_visits().astype({"t": "float16", "subject": "float16"})
    fit = fdmean.fit(table, "a", domain=np.array([0, 80], "float16"))
    assert_same_curve(fit.predict(DAYS.astype("float16")), fit_clean_curve("spline"))
    assert_same_curve(fit.predict(np.float16(20)), fit_clean_curve("spline")[1])


@pytest.mark.parametrize("date_format", ["%d%b%y", "%b %d, %y", "%Y-%b-%d", "%A, %d %B %Y"])
def test_dates_with_named_months_and_days(date_format):
    fit = fdmean.fit(
        simulate_visits().assign(t=lambda frame: to_dates(frame.t).dt.strftime(date_format)), "a"
    )
    assert_same_curve(fit.predict(to_dates(DAYS)), fit_clean_curve("spline"))
