"""ISO 8601 week dates as times."""

import re

import pandas as pd
import pytest
from assertions import assert_data_error
from pandas.testing import assert_frame_equal
from visit_tables import assert_same_curve, convert_table, simulate_visits

import fdmean

# 2020 has 53 ISO weeks, so these are 2020-W51 to 2021-W03.
MONDAYS = pd.date_range("2020-12-14", periods=6, freq="7D")


def build_table(week_format=None):
    table = simulate_visits(days=range(len(MONDAYS)))
    mondays = MONDAYS[table.t.astype(int)]
    return table.assign(t=mondays.strftime(week_format) if week_format else mondays)


def assert_same_predictions(actual, expected, times=MONDAYS):
    assert_same_curve(actual.predict(times), expected.predict(times))


def test_weeks_are_their_mondays(library):
    fit = fdmean.fit(convert_table(library, build_table("%G-W%V")), "a")
    assert fit.groups.loc["a", ["start", "end"]].tolist() == [MONDAYS[0], MONDAYS[-1]]
    assert_same_predictions(fit, fdmean.fit(build_table(), "a"))
    assert "Monday" in fit.summary().notes["Time"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2020W53", "2020-12-28"),
        ("2020-w53", "2020-12-28"),
        ("2020 W53", "2020-12-28"),
        ("2020-W1", "2019-12-30"),
        ("2020-W53-7", "2021-01-03"),
        ("2020W535", "2021-01-01"),
    ],
)
def test_week_formats_parse_to_expected_date(text, expected):
    table = pd.DataFrame({"subject": [1, 2], "t": [text, "2021-W10"], "y": [1.5, 2.5]})
    assert fdmean.describe(table).start.item() == pd.Timestamp(expected)


@pytest.mark.parametrize("week_format", ["%G-W%V", None])
def test_weeks_as_arguments_and_in_saved_fits(week_format, tmp_path):
    fit = fdmean.fit(
        build_table(week_format), "a", baseline="2020-W51", domain=("2020-W52", "2021-W02")
    )
    expected = fdmean.fit(build_table(), "a", baseline=MONDAYS[0], domain=MONDAYS[[1, 4]])
    assert_same_predictions(fit, expected, MONDAYS[1:5])
    fit.save(tmp_path / "fit.json")
    for result in (fit, fdmean.load(tmp_path / "fit.json")):
        prediction = result.predict(["2020-W53", "2021-W01"])
        assert prediction.index.tolist() == MONDAYS[2:4].tolist()
        assert_same_curve(prediction, expected.predict(MONDAYS[2:4]))
        assert_same_curve(result.predict("2020-12-28"), prediction.iloc[0])


def test_weeks_in_new_rows():
    weeks = build_table("%G-W%V")
    mondays = build_table()
    actual = fdmean.fit(weeks, "a").predict_subjects(weeks[:6], ["2020-W53"])
    expected = fdmean.fit(mondays, "a").predict_subjects(mondays[:6], ["2020-12-28"])
    assert_frame_equal(actual, expected, check_index_type=False, check_dtype=False)


@pytest.mark.parametrize("text", ["2021-W53", "2021-W00", "2021-01-04"])
def test_invalid_week_is_rejected(text):
    table = build_table("%G-W%V")
    table.loc[3, "t"] = text
    with assert_data_error("invalid-iso-week", "1 row", "row 3 ", text):
        fdmean.fit(table, "a")


@pytest.mark.parametrize(
    ("week_format", "dtype"), [("%G%V", int), ("%G.%V", float), ("%G.%V", str)]
)
def test_weeks_coded_as_numbers_are_rejected_with_working_hint(week_format, dtype):
    data = build_table(week_format).astype({"t": dtype})
    with assert_data_error("coded-dates") as exception_info:
        fdmean.fit(data, "a")
    remedy = re.search(r"For ISO weeks, use (.+?\))\. ", str(exception_info.value))[1]
    exec(remedy, {"data": data, "pd": pd})
    assert_same_predictions(fdmean.fit(data, "a"), fdmean.fit(build_table(), "a"))


@pytest.mark.parametrize("years", [[2019.25, 2019.5, 2020.25], [2019.01, 2019.77, 2020.02]])
def test_decimal_years_are_numbers(years):
    assert fdmean.describe(simulate_visits(days=years)).start.min() == years[0]
