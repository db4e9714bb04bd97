"""Each input diagnostic reports its name, and `skip_checks=` turns it off."""

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from misread_tables import capture_error, parse_suggested_argument
from visit_tables import convert_table, replace_values, simulate_visits

import fdmean
from fdmean.preprocessing.diagnostics import DIAGNOSTICS
from fdmean.preprocessing.parsing.column_names import DEMOGRAPHIC_NAME_PATTERN, SITE_NAME_PATTERN


def build_coded_table():
    return replace_values(simulate_visits(), "y", [1, 9], 999)


def build_midnight_table():
    return simulate_visits(days=[20, 21, 22, 23, 0, 1, 2, 3])


def build_coded_dates_table():
    return simulate_visits(days=[20240115, 20240215, 20240315, 20240415])


def build_stacked_table():
    table = simulate_visits()
    return pd.concat([table.assign(param="weight"), table.assign(param="height", y=table.y + 100)])


def build_baseline_copy_table():
    table = simulate_visits(days=[0, 4, 8, 12])
    return table.assign(base=table.groupby("subject").y.transform("first"))


REFUSED_TABLES = {
    "missing-codes": (build_coded_table, {}),
    "resolution": (lambda: simulate_visits().assign(y=lambda table: table.y * 1e-110), {}),
    "coded-dates": (build_coded_dates_table, {}),
    "stacked-outcomes": (build_stacked_table, {}),
    "midnight": (build_midnight_table, {}),
    "baseline-copies": (build_baseline_copy_table, {"covariates": "base"}),
}


@pytest.mark.filterwarnings("ignore::fdmean.FitWarning")
@pytest.mark.parametrize("name", REFUSED_TABLES)
def test_override_in_an_error_fits_every_row(name):
    build_table, options = REFUSED_TABLES[name]
    table = build_table()
    error = capture_error(name, table, target="a", **options)
    assert parse_suggested_argument(error, "skip_checks") == [name]
    fit = fdmean.fit(
        table, "a", skip_checks=parse_suggested_argument(error, "skip_checks"), **options
    )
    assert fit.groups.rows["a"] == (table.group == "a").sum()
    assert np.isfinite(fit.band()[["estimate", "lower", "upper"]]).all(axis=None)


def test_skipping_the_outlier_warning_does_not_change_the_fit():
    table = replace_values(simulate_visits(), "y", [7, 200], [1e4, 2e4])
    with pytest.warns(fdmean.FitWarning) as caught:
        expected = fdmean.fit(table, "a")
    assert caught[0].message.code == "outliers"
    assert expected.groups.dropped.sum() == 1
    with warnings.catch_warnings(action="error"):
        fit = fdmean.fit(
            table, "a", skip_checks=parse_suggested_argument(caught[0].message, "skip_checks")
        )
    pd.testing.assert_frame_equal(fit.band(), expected.band())


def test_override_keeps_the_names_already_skipped():
    table = replace_values(build_midnight_table(), "y", [1, 9], 999)
    error = capture_error("midnight", table, target="a", skip_checks="missing-codes")
    assert parse_suggested_argument(error, "skip_checks") == ["missing-codes", "midnight"]


@pytest.mark.parametrize(
    "call",
    [
        lambda table, **options: table.fdmean.fit("a", **options),
        lambda table, **options: table.fdmean.fit_all(**options),
        lambda table, **options: table.fdmean.compare("a", "b", **options),
        lambda table, **options: table.fdmean.compare_all(**options),
        lambda table, **options: table.fdmean.describe(**options),
        lambda table, **options: table.fdmean.plot(**options),
        lambda table, **options: table.groupby("t").y.mean().to_frame().fdmean.reference(**options),
        fdmean.plot_data,
    ],
)
def test_every_call_accepts_skip_checks(call):
    table = build_coded_dates_table()
    capture_error("coded-dates", table, call)
    assert call(table, skip_checks="coded-dates") is not None


def test_every_table_library_accepts_skip_checks(library):
    table = convert_table(library, build_midnight_table())
    capture_error("midnight", table, target="a")
    groups = fdmean.fit(table, "a", skip_checks=["midnight"]).groups
    assert groups.loc["a", ["start", "end"]].tolist() == [0, 23]


def test_skipping_midnight_keeps_the_times_of_a_periodic_fit():
    method = fdmean.Spline(period=24)
    unwrapped = fdmean.fit(build_midnight_table(), "a", method=method)
    unchanged = fdmean.fit(build_midnight_table(), "a", method=method, skip_checks="midnight")
    assert unwrapped.groups.end["a"] == 27
    assert unchanged.groups.end["a"] == 23


def test_restored_fit_reads_the_same_rows():
    table = build_midnight_table()
    fit = fdmean.fit(table, "a", skip_checks="midnight")
    restored = fdmean.from_json(fit.to_json(), fit.to_arrays())
    assert restored.state.metadata.schema.columns.skip_checks == ("midnight",)
    pd.testing.assert_frame_equal(restored.validate(), fit.validate())
    rows = table[:16]
    pd.testing.assert_frame_equal(restored.predict_subjects(rows), fit.predict_subjects(rows))


@pytest.mark.parametrize("value", ["midnite", ["midnight", "other"], True, [["midnight"]], [None]])
def test_unknown_name_lists_the_valid_names(value):
    message = str(
        capture_error("unknown-check", simulate_visits(), fdmean.describe, skip_checks=value)
    )
    assert all(repr(name) in message for name in DIAGNOSTICS)


def test_manual_lists_every_name():
    page = (Path(__file__).parents[3] / "docs" / "input.md").read_text(encoding="utf-8")
    section = page.partition("## Turning off a check")[2].partition("\n## ")[0]
    documented_names = re.findall(r"^\| `([a-z-]+)` \|", section, re.MULTILINE)
    assert set(DIAGNOSTICS) <= set(documented_names)


def test_r_sends_the_columns_whose_names_the_diagnostics_match():
    source = (Path(__file__).parents[3] / "r" / "R" / "table.R").read_text(encoding="utf-8")
    definition = source.partition("diagnostic_name_pattern <- paste0(")[2].partition("\n)")[0]
    r_pattern = "".join(re.findall(r'"(.*)"', definition))
    assert r_pattern == f"^(evid|mdv|amt|{DEMOGRAPHIC_NAME_PATTERN}|{SITE_NAME_PATTERN})$"
