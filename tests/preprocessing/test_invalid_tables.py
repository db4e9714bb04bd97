"""An invalid table raises an error that has a code and names the rows and the remedy."""

import io

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from visit_tables import METHODS, replace_values, simulate_visits, to_dates

import fdmean


def build_cell_editor(column, value, rows=7):
    return lambda frame: replace_values(frame, column, rows, value)


def build_csv_round_trip(sep=",", title=""):
    return lambda frame: pd.read_csv(io.StringIO(title + frame.to_csv(index=False, sep=sep)))


def pivot_to_wide(table):
    table = table.assign(t=table.groupby("subject").cumcount())
    return table.pivot(index=["subject", "group"], columns="t", values="y").add_prefix("week")


R_NA = -2147483648
# Each case has a function that invalidates a table, the error's code, and the values that it names.
INVALID_TABLES = {
    "log of zero": (
        build_cell_editor("y", -np.inf, [7, 9]),
        "infinite-value",
        "'y'",
        "2 rows",
        "row 7 ",
        "row 9 ",
        "log",
    ),
    "infinite time": (build_cell_editor("t", np.inf), "infinite-value", "'t'", "1 row", "row 7 "),
    "huge": (build_cell_editor("y", 1e200), "value-too-large", "'y'", "1e+100", "row 7 "),
    "below detection": (
        build_cell_editor("y", "<0.5"),
        "censored-value",
        "'y'",
        "row 7 (subject 1) has '<0.5'",
    ),
    "decimal comma": (build_cell_editor("y", "1,5"), "malformed-number", "'1,5'", "decimal="),
    "named visit": (
        build_cell_editor("t", "Week 3"),
        "invalid-time",
        "'t'",
        " 1 row",
        "row 7 ",
        "'Week 3'",
    ),
    "counted visits": (
        lambda frame: frame.assign(t="Visit " + frame.t.astype(str)),
        "invalid-time",
        "'t'",
        "480 rows",
    ),
    "R's NA in y": (build_cell_editor("y", R_NA), "r-integer-na", "'y'", R_NA, "row 7 "),
    "R's NA in t": (build_cell_editor("t", R_NA), "r-integer-na", "'t'", R_NA),
    "R's NA as an id": (build_cell_editor("subject", R_NA), "r-integer-na", "'subject'", R_NA),
    "no subject": (
        build_cell_editor("subject", np.nan),
        "missing-subject",
        "'subject'",
        "row 7",
        "ffill",
    ),
    "blank group": (build_cell_editor("group", " "), "missing-group", "'group'", "row 7"),
    "dates as y": (lambda frame: frame.assign(y=to_dates(frame.t)), "non-numeric-column", "'y'"),
    "lists": (lambda frame: frame.assign(y=[[y] for y in frame.y]), "compound-values", "'y'"),
    "two y": (lambda frame: pd.concat([frame, frame.y], axis=1), "duplicate-columns", "'y', 'y'"),
    "crossover": (
        build_cell_editor("group", "b"),
        "id-in-multiple-groups",
        "row 6 (subject 1) has 'a'",
        "row 7 (subject 1) has 'b'",
        "nested=True",
    ),
    "misspelled column": (
        lambda frame: frame.rename(columns={"subject": "subjid"}),
        "unknown-column",
        "mean 'subjid'",
    ),
    "no group column": (
        lambda frame: frame.drop(columns="group"),
        "unknown-column",
        "'group'",
        "group=",
    ),
    "semicolons": (build_csv_round_trip(sep=";"), "unknown-column", "sep=';'"),
    "tabs": (build_csv_round_trip(sep="\t"), "unknown-column", r"sep='\t'"),
    "title": (build_csv_round_trip(title="Clinic visits,,,\n"), "unknown-column", "skiprows="),
    "bare title": (build_csv_round_trip(title="Clinic visits\n"), "unknown-column", "skiprows="),
    "wide": (pivot_to_wide, "unknown-column", "melt"),
    "unknown target": (
        lambda frame: frame.replace({"group": {"a": "A"}}),
        "unknown-group",
        "'a'",
        "mean 'A'",
    ),
    "one subject": (lambda frame: frame[frame.subject.between(19, 22)], "single-subject", "'a'"),
    "one time": (
        lambda frame: frame.assign(t=frame.t.where(frame.group != "a", 5)),
        "single-time",
        "'a'",
    ),
    "empty target": (
        build_cell_editor("y", np.nan, range(120)),
        "no-usable-rows",
        "'a'",
        "120 missing y",
    ),
    "mixed units": (build_cell_editor("t", 1.7e9, 300), "narrow-time-range", "'t'", "domain="),
    "rounded ids": (
        lambda frame: frame.assign(subject=frame.subject + 1e17),
        "rounded-labels",
        "'subject'",
        "dtype=str",
    ),
    "no rows": (lambda frame: frame[:0], "no-usable-rows"),
    "not a table": (lambda frame: frame.to_numpy(), "not-a-table", "ndarray"),
}


@pytest.mark.parametrize("case", INVALID_TABLES)
def test_invalid_table_is_rejected(case, method):
    invalidate, code, *values = INVALID_TABLES[case]
    with assert_data_error(code, *values):
        fdmean.fit(invalidate(simulate_visits()), "a", method=METHODS[method])


@pytest.mark.parametrize(
    ("options", "code", "values"),
    [
        ({"target": None}, "missing-target", ["'a', 'b', 'c'", "target="]),
        ({"target": ["a", "b"]}, "multiple-targets", ["['a', 'b']"]),
        ({"sources": ["b", "d"]}, "unknown-group", ["source 'd'"]),
        ({"sources": "a"}, "target-is-source", ["'a'"]),
        ({"y": "t"}, "outcome-column-reused", ["'t'"]),
        ({"y": np.arange(480)}, "invalid-column-name", ["y=", "ndarray"]),
        ({"domain": (5, 1)}, "invalid-domain", ["(5, 1)"]),
        ({"domain": (100, 200)}, "no-usable-rows", ["480 outside the domain"]),
    ],
)
def test_invalid_argument_is_rejected(options, code, values):
    with assert_data_error(code, *values):
        fdmean.fit(simulate_visits(), **{"target": "a"} | options)


@pytest.mark.parametrize(
    ("weight", "code", "values"),
    [
        (-1, "negative-weight", ["1 row"]),
        (np.nan, "missing-weight", ["1 row"]),
        (np.inf, "infinite-value", ["1 row"]),
        (2, "varying-weight", ["row 6 (subject 1) has 1", "row 7 (subject 1) has 2"]),
        (0, "varying-weight", ["1 subject"]),
    ],
)
def test_invalid_weight_is_rejected(weight, code, values):
    table = replace_values(simulate_visits().assign(w=1.0), "w", 7, weight)
    with assert_data_error(code, "'w'", "row 7 ", *values):
        fdmean.fit(table, "a", weights="w")


def test_id_shared_with_unused_group_is_rejected():
    with assert_data_error("id-in-multiple-groups"):
        fdmean.fit(replace_values(simulate_visits(), "group", 7, "c"), "a", sources="b")
    fit = fdmean.fit(replace_values(simulate_visits(), "group", 130, "c"), "a", sources=[])
    assert fit.groups.index.tolist() == ["a"]


@pytest.mark.parametrize("row_count", [2_001, 200_000])
def test_more_than_2000_groups_are_rejected(row_count):
    ids = np.arange(row_count)
    with assert_data_error("too-many-groups", "2,000", "subject="):
        fdmean.fit(pd.DataFrame({"subject": ids, "group": ids, "t": 1, "y": 1}), 0)


def test_duplicate_name_renamed_by_pandas_is_rejected():
    table = build_csv_round_trip()(
        pd.concat([simulate_visits(), simulate_visits(seed=1).y], axis=1)
    )
    with assert_data_error("duplicate-columns", "'y.1'"):
        table.fdmean.describe()


def test_wide_table_with_group_called_t_gets_melt_hint():
    wide = pd.DataFrame({"subject": [1, 2], "group": ["T", "C"], "week1": 1.0, "week2": 2.0})
    with assert_data_error("unknown-column", "melt"):
        fdmean.fit(wide, "T")


def test_unknown_target_in_shifted_columns_gets_index_hint():
    header, *lines = simulate_visits().to_csv(index=False).splitlines()
    table = pd.read_csv(io.StringIO("\n".join([header, *(f"{line}," for line in lines)])))
    with assert_data_error("unknown-group", "index_col=False"):
        fdmean.fit(table, "a")


def test_outcome_whose_squares_underflow_is_rejected():
    with assert_data_error("resolution", "'y'", "1e-100"):
        fdmean.fit(simulate_visits().assign(y=lambda frame: frame.y * 1e-200), "a")
