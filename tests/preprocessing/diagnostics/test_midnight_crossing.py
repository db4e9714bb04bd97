"""Plain numbers are clock hours or elapsed times, depending on their order, schedule and name."""

import warnings

import dask.dataframe as dd
import pytest
from assertions import assert_data_error, assert_fit_warning
from visit_tables import simulate_visits

import fdmean

AMBIGUOUS_SCHEDULES = [
    [0, 2, 4, 20, 22],
    [0, 1, 2, 21, 22, 23],
    [0, 1, 3, 7, 21, 22],
    [0, 3, 6, 18, 21],
    [0, 1, 2, 3, 4, 22, 23],
]


@pytest.mark.parametrize("name", ["t", "hours"])
@pytest.mark.parametrize("times", AMBIGUOUS_SCHEDULES)
def test_no_warning_for_ascending_rows_from_zero(times, name):
    table = simulate_visits(days=times).rename(columns={"t": name})
    with warnings.catch_warnings(action="error"):
        groups = fdmean.fit(table, "a", t=name).groups
    assert groups.loc["a", ["start", "end"]].tolist() == [0, times[-1]]


@pytest.mark.parametrize("times", AMBIGUOUS_SCHEDULES)
@pytest.mark.parametrize("order", ["descending", "shuffled"])
def test_warning_for_an_ambiguous_schedule_in_another_order(times, order):
    table = simulate_visits(days=times)
    table = table[::-1] if order == "descending" else table.sample(frac=1, random_state=0)
    with assert_fit_warning("midnight", "'t'", "period=24"):
        groups = fdmean.fit(table, "a").groups
    assert groups.loc["a", ["start", "end"]].tolist() == [0, times[-1]]


@pytest.mark.parametrize(
    ("times", "name"), [([1, 3, 5, 21, 23], "t"), ([0, 1, 3, 7, 21, 22], "hour")]
)
def test_warning_for_ascending_rows_with_a_late_start_or_a_clock_name(times, name):
    table = simulate_visits(days=times).rename(columns={"t": name})
    with assert_fit_warning("midnight", repr(name)):
        fdmean.fit(table, "a", t=name)


@pytest.mark.parametrize("times", [[0, 2, 4, 20, 24], [0, 1, 3, 6, 12, 18], [1, 2, 3, 22, 23]])
def test_no_warning_for_a_schedule_that_does_not_continue_across_midnight(times):
    with warnings.catch_warnings(action="error"):
        assert fdmean.fit(simulate_visits(days=times)[::-1], "a").groups.end["a"] == times[-1]


@pytest.mark.parametrize("hours", [[20, 22, 0, 2, 4], [21, 23, 0, 2, 5]])
def test_error_for_rows_in_clock_order(hours):
    table = simulate_visits(days=hours)
    for data in (table, dd.from_pandas(table, npartitions=3)):
        with assert_data_error("midnight", f"{hours[0]}:00", f"0{hours[-1]}:00"):
            fdmean.fit(data, "a")


@pytest.mark.parametrize(
    ("hours", "name"), [([0, 2, 4, 20, 22], "hour"), ([0, 1, 2, 3, 4, 21, 22, 23], "t")]
)
def test_error_for_sorted_hours_with_a_clock_name_or_schedule(hours, name):
    table = simulate_visits(days=hours).rename(columns={"t": name})
    with assert_data_error("midnight", repr(name), "04:00"):
        fdmean.fit(table, "a", t=name)
