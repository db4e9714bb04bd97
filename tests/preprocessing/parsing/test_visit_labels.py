"""Times written as labels, as parts of dates, or as the names of a wide table's columns."""

import re

import pandas as pd
import pytest
from assertions import assert_data_error
from visit_tables import (
    DAYS,
    METHODS,
    assert_same_curve,
    convert_table,
    fit_clean_curve,
    fit_curve,
    get_error_message,
    replace_values,
    simulate_visits,
    to_dates,
)

import fdmean

WEEKS = [0, 4, 8, 24]


def label_visits(template, table=None):
    table = simulate_visits() if table is None else table
    return table.assign(t=[template.format(t) if t else "Baseline" for t in table.t.astype(int)])


@pytest.mark.parametrize(
    "template",
    [
        "Week {}",
        "{} weeks",
        "Month {}",
        "week{}",
        "WK_{:02}",
        "week-{}",
        "{} days",
        "cd4_w{}",
        "{}",
    ],
)
def test_labels_are_numbers_in_their_unit(template, method):
    fit = fdmean.fit(label_visits(template), "a", method=METHODS[method])
    assert_same_curve(fit.predict(DAYS), fit_clean_curve(method))
    assert fit.predict([template.format(20), "Baseline"]).index.tolist() == [20, 0]


def test_labels_in_every_library(library):
    table = label_visits("Week {}").astype({"t": "category"})
    assert_same_curve(fit_curve(convert_table(library, table), "spline"), fit_clean_curve("spline"))


@pytest.mark.parametrize("label", ["Day -7", "Day-7", "D−7"])
def test_negative_day_labels_are_negative_times(label):
    table = simulate_visits(days=[-7, 0, 14]).replace({"t": {-7: label, 0: "Day 0", 14: "Day 14"}})
    assert fdmean.describe(table).start.min() == -7


@pytest.mark.parametrize("label", ["Month 3", "Screening", "End of treatment", "Visit 3", "85"])
def test_label_with_other_unit_or_no_time_is_rejected(label):
    table = replace_values(label_visits("Week {}"), "t", [7, 9], label)
    with assert_data_error("invalid-visit-label", "2 rows", "row 7 ", repr(label), "missing="):
        fdmean.fit(table, "a")
    assert_same_curve(
        fit_curve(table, "spline", missing={"t": label}),
        fit_curve(simulate_visits().drop([7, 9]), "spline"),
    )


def test_label_argument_must_use_unit_of_column():
    fit = fdmean.fit(label_visits("Week {}"), "a")
    assert "numbers of weeks" in fit.summary().notes["Time"]
    for result, label in ((fit, "Month 3"), (fdmean.fit(simulate_visits(), "a"), "Week 3")):
        with assert_data_error("invalid-time", repr(label)):
            result.predict(label)


def apply_melt_hint(wide, **options):
    call = re.search(r"data\.melt\(.+?\)", get_error_message(wide, target="a", **options))[0]
    return eval(call, {"data": wide})


@pytest.mark.parametrize("template", ["week{}", "Week {}", "score_wk{}", "{}"])
def test_melt_hint_gives_valid_long_table(template):
    long = simulate_visits(days=WEEKS)
    wide = (
        label_visits(template, long)
        .assign(cd4=5)
        .pivot(index=["subject", "group", "cd4"], columns="t", values="y")
    )
    actual = fit_curve(
        apply_melt_hint(wide.reset_index(), y="score"), "spline", at=WEEKS, y="score"
    )
    assert_same_curve(actual, fit_curve(long, "spline", at=WEEKS))


def test_melt_hint_asks_for_times_of_numbered_columns():
    long = simulate_visits(days=WEEKS)
    wide = long.pivot(index=["subject", "group"], columns="t", values="y")
    wide = wide.set_axis(["v1", "v2", "v3", "v4"], axis=1).reset_index()
    assert "replace the names in column 't' by their times" in get_error_message(wide, target="a")
    corrected = apply_melt_hint(wide).replace({"t": {"v1": 0, "v2": 4, "v3": 8, "v4": 24}})
    assert_same_curve(fit_curve(corrected, "spline", at=WEEKS), fit_curve(long, "spline", at=WEEKS))


def test_labels_of_two_outcomes_are_rejected():
    long = simulate_visits(days=WEEKS)
    stacked = pd.concat(
        [label_visits("dbp_week{}", long), label_visits("sbp_week{}", long.assign(y=long.y + 50))]
    )
    with assert_data_error("mixed-visit-labels", "dbp_week", "sbp_week"):
        fdmean.fit(stacked, "a")


@pytest.mark.parametrize("partial_date", ["2024", "2024-02", "2024/2"])
def test_partial_date_among_full_dates_is_rejected(partial_date, library):
    table = replace_values(
        simulate_visits().assign(t=lambda frame: to_dates(frame.t).dt.strftime("%Y-%m-%d")),
        "t",
        7,
        partial_date,
    )
    with assert_data_error("partial-date", repr(partial_date)):
        fdmean.fit(convert_table(library, table), "a")
    table.loc[7, "t"] = None
    assert_same_curve(
        fit_curve(table, "spline", at=to_dates(DAYS)),
        fit_curve(simulate_visits().drop(7), "spline"),
    )


def test_months_are_read_unless_mixed_with_bare_year():
    table = simulate_visits(days=[1, 2, 3, 8]).assign(
        t=lambda frame: "2020-0" + frame.t.astype(int).astype(str)
    )
    fit = fdmean.fit(table, "a")
    assert fit.groups.end["a"] == pd.Timestamp("2020-08-01")
    assert fit.predict("2020-02-15").index.tolist() == [pd.Timestamp("2020-02-15")]
    with assert_data_error("partial-date", "'2020'"):
        fdmean.fit(replace_values(table, "t", 7, "2020"), "a")


@pytest.mark.parametrize(
    "labels",
    [
        ("C1 D1", "C1 D8", "C2 D1"),
        ("Pre 2 h", "Post 1 h", "Post 2 h"),
        ("Week 1", "Week 2", "Post baseline"),
    ],
)
def test_labels_with_different_origins_are_rejected(labels):
    table = simulate_visits(days=[0, 1, 2]).replace({"t": dict(enumerate(labels))})
    with assert_data_error("mixed-visit-labels", "'t'"):
        fdmean.fit(table, "a")


def test_melt_hint_keeps_baseline_covariate_as_column():
    wide = label_visits("week{}", simulate_visits(days=WEEKS)).pivot(
        index=["subject", "group"], columns="t", values="y"
    )
    long = apply_melt_hint(wide.reset_index().assign(bmi_baseline=25))
    assert set(long.t) == {"Baseline", "week4", "week8", "week24"}


def test_area_converts_unit_of_labels():
    fit = fdmean.fit(label_visits("Week {}"), "a")
    assert_same_curve(fit.area(per="day").estimate, 7 * fit.area().estimate)
