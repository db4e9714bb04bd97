"""Sentinel values such as 999 raise an error until `missing=` declares them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from misread_tables import capture_error, parse_suggested_argument
from pandas.testing import assert_frame_equal
from visit_tables import (
    DAYS,
    METHODS,
    assert_same_curve,
    convert_table,
    fit_curve,
    replace_values,
    simulate_visits,
    to_dates,
)

import fdmean
from fdmean.preprocessing import Columns, read_table

CODE = "missing-codes"
WEEKS = [0, 4, 8, 12, 24]


def get_suggested_codes(table, **options):
    return parse_suggested_argument(capture_error(CODE, table, target="a", **options), "missing")


def simulate_outcome(draw_values, seed=0, days=WEEKS):
    table = simulate_visits(days=days)
    return table.assign(y=draw_values(np.random.default_rng(seed), len(table)))


def draw_scores(rng, size):
    return rng.integers(1, 6, size)


@pytest.mark.parametrize("row_count", [2, 5, 6, 60])
@pytest.mark.parametrize("sentinel", [999, -99, 99, 999.9, 1e6])
def test_sentinel_is_detected_at_any_frequency(sentinel, row_count):
    if sentinel == 1e6:  # A value without typical digits needs three rows.
        row_count = max(row_count, 3)
    table = replace_values(simulate_visits(), "y", np.arange(row_count) * 2, sentinel)
    missing = get_suggested_codes(table)
    assert missing == [sentinel]
    assert fdmean.describe(table, missing=missing).dropped.tolist() == [row_count, 0, 0]


def test_suggested_codes_give_the_curve_without_their_rows(method):
    table = replace_values(simulate_visits(), "y", [1, 9, 200], 999)
    table = replace_values(table, "y", [30, 31, 40], [-99, -99, 998])
    table = replace_values(table, "t", [5, 11], 9999)
    missing = get_suggested_codes(table, method=METHODS[method])
    expected = fit_curve(table.drop([1, 9, 200, 30, 31, 40, 5, 11]), method)
    assert_same_curve(fit_curve(table, method, missing=missing), expected)


def test_same_error_and_curve_in_every_library(library):
    table = replace_values(simulate_visits(), "y", [1, 9, 200], 999)
    table = replace_values(table, "t", [5, 11], -99)
    data = convert_table(library, table)
    assert str(capture_error(CODE, data, target="a")) == str(capture_error(CODE, table, target="a"))
    expected = fit_curve(table.drop([1, 9, 200, 5, 11]), "spline")
    assert_same_curve(fit_curve(data, "spline", missing=[999, -99]), expected)


@pytest.mark.parametrize(
    ("draw_values", "sentinel"),
    [
        (draw_scores, 9),
        (draw_scores, -1),
        (lambda rng, size: rng.integers(0, 2, size), 9),
        (lambda rng, size: rng.integers(0, 28, size), -9),
        (lambda rng, size: rng.normal(45, 8, size), 99),
        (lambda rng, size: rng.lognormal(7, 1.5, size), -99),
        (lambda rng, size: rng.poisson(3, size), 888),
    ],
)
def test_sentinel_in_each_outcome_type(draw_values, sentinel):
    table = replace_values(simulate_outcome(draw_values), "y", np.arange(8) * 7, sentinel)
    with assert_data_error(CODE, f"'y' has {sentinel} in 8 rows"):
        fdmean.describe(table)


def test_sentinel_in_the_target_when_a_source_has_that_level():
    table = simulate_visits()
    table["y"] += 88 * (table.group == "b")
    assert get_suggested_codes(replace_values(table, "y", [1, 9, 20], 99)) == [99]


@pytest.mark.parametrize("sentinel", [99, 999])
@pytest.mark.parametrize("rows", [[4], slice(4, None, 5)], ids=["one subject", "all subjects"])
def test_sentinel_as_the_time_of_the_last_visit(sentinel, rows):
    table = simulate_visits(days=WEEKS)
    coded_table = replace_values(table, "t", table.index[rows], sentinel)
    fit = fdmean.fit(coded_table, "a", missing=get_suggested_codes(coded_table))
    assert_frame_equal(fit.area(), fdmean.fit(table.drop(table.index[rows]), "a").area())
    assert fdmean.fit(coded_table, "a", missing=[]).groups.end["a"] == sentinel


@pytest.mark.parametrize(
    ("convert_times", "sentinel"),
    [
        (lambda t: "Week " + t.astype(str), "Week 99"),
        (to_dates, pd.Timestamp("1900-01-01")),
        (lambda t: to_dates(t).dt.strftime("%d/%m/%Y"), "01/01/1900"),
    ],
)
def test_sentinel_among_visit_labels_or_dates(convert_times, sentinel):
    table = simulate_visits(days=WEEKS)
    table["t"] = convert_times(table.t)
    table.loc[[3, 8], "t"] = sentinel
    fit = fdmean.fit(table, "a", missing=get_suggested_codes(table))
    assert_frame_equal(fit.band(), fdmean.fit(table.drop([3, 8]), "a").band())
    assert_frame_equal(fit.predict_subjects(table[:5]), fit.predict_subjects(table[:5].drop(3)))


ORDINARY_OUTCOMES = {
    "scores": draw_scores,
    "scores to 9": lambda rng, size: rng.integers(1, 10, size),
    "odd scores": lambda rng, size: rng.choice([1, 3, 5, 7, 9], size),
    "worse, same or better": lambda rng, size: rng.integers(-1, 2, size),
    "a ceiling": lambda rng, size: rng.normal(85, 12, size).round().clip(0, 99),
    "a timeout": lambda rng, size: rng.lognormal(5.5, 1, size).clip(0, 999),
    "saturation": lambda rng, size: rng.choice([94, 95, 96, 99], size),
    "counts": lambda rng, size: rng.negative_binomial(1, 0.4, size),
    "rare events": lambda rng, size: rng.random(size) < 0.01,
    "mostly zero": lambda rng, size: rng.normal(500, 5, size) * (rng.random(size) < 0.2),
    "costs": lambda rng, size: rng.lognormal(6, 2, size).round() * (rng.random(size) < 0.4),
}


@pytest.mark.parametrize("outcome", ORDINARY_OUTCOMES)
def test_ordinary_outcomes_keep_every_row(outcome):
    for seed in range(20):
        table = simulate_outcome(ORDINARY_OUTCOMES[outcome], seed)
        assert read_table(table, Columns(), targets=["a"]).dropped_by_reason == {}


@pytest.mark.parametrize(
    "days",
    [[0, 1, 2, 3, 52], [0, 7, 14, 98], [0, 7, 365], [0, 1, 1000], [92, 95, 99], [0, 33, 66, 99]],
)
def test_late_visit_is_not_a_sentinel(days):
    assert fdmean.describe(simulate_visits(days=days)).end.max() == days[-1]


def test_outcome_sentinel_that_equals_a_real_week():
    table = simulate_outcome(draw_scores, days=[0, 3, 6, 9, 12])
    table = replace_values(table, "y", [0, 1, 2, 5], 9)
    assert fdmean.describe(table, missing=get_suggested_codes(table)).dropped.sum() == 4
    with assert_fit_warning(CODE, "9 in column 't'") as records:
        assert fdmean.describe(table, missing=[9]).dropped.sum() == 84
    missing = parse_suggested_argument(records[0].message, "missing")
    assert fdmean.describe(table, missing=missing).dropped.sum() == 4


def test_warning_for_a_sentinel_absent_from_the_declared_codes():
    table = replace_values(simulate_visits(), "y", [1, 9, 30, 31], [999, 999, -99, -99])
    with assert_fit_warning(CODE, -99) as records:
        fdmean.describe(table, missing=[999])
    missing = parse_suggested_argument(records[0].message, "missing")
    with warnings.catch_warnings(action="error"):
        assert fdmean.describe(table, missing=missing).dropped.sum() == 4


@pytest.mark.parametrize(
    ("dtype", "sentinel"),
    [("float32", 999.9), ("Int64", 999), (str, 999), (str, "ND"), ("category", 999)],
)
def test_declared_code_in_each_dtype(dtype, sentinel):
    table = replace_values(simulate_visits().round(), "y", [1, 9], sentinel).astype({"y": dtype})
    original = table.copy()
    assert table.fdmean.describe(missing=sentinel).dropped.tolist() == [2, 0, 0]
    assert_frame_equal(table, original)


def test_every_call_applies_declared_codes():
    table = replace_values(simulate_visits(), "y", [1, 9], 999)
    clean_table = table.drop([1, 9])
    comparison = table.fdmean.compare("a", "b", missing=[999])
    assert_same_curve(comparison.predict(DAYS), clean_table.fdmean.compare("a", "b").predict(DAYS))
    means = fdmean.plot_data(table, missing=[999])["means"]
    assert_frame_equal(means, fdmean.plot_data(clean_table)["means"])
    fit = fdmean.from_json(table.fdmean.fit("a", missing=[999]).to_json())
    expected = fit.predict_subjects(clean_table[:5], 20)
    assert_frame_equal(fit.predict_subjects(table[:6], 20), expected)


def test_sentinel_among_counts_with_an_exposure():
    table = simulate_outcome(lambda rng, size: rng.poisson(5, size))
    table["days"] = 7 + table.index / 3
    assert get_suggested_codes(replace_values(table, "y", [1, 9], 999), exposure="days") == [999]


@pytest.mark.parametrize("missing", [{"age": [9]}, [None], [[9]], True])
def test_error_for_an_invalid_missing_argument(missing):
    with assert_data_error("invalid-missing-codes", "missing="):
        fdmean.describe(simulate_visits(), missing=missing)


def test_sentinel_row_count_across_blocks():
    table = replace_values(simulate_visits((20_000,), days=WEEKS), "y", [1, 70_001, 99_999], 999)
    with assert_data_error(CODE, "999 in 3 rows"):
        fdmean.fit(table)


@pytest.mark.parametrize("days", [[0, 999], [0, 99], [0, 180, 365, 730, 999]])
def test_sentinel_last_visit_in_a_short_or_long_study(days):
    with assert_data_error(CODE, f"'t' has {days[-1]} in 80 rows"):
        fdmean.fit(simulate_visits(days=days), "a")


def test_sentinel_when_all_other_values_are_zero():
    table = replace_values(simulate_visits().assign(y=0), "y", [1, 5, 8], 999)
    with assert_data_error(CODE, "'y' has 999 in 3 rows"):
        fdmean.fit(table, "a")
