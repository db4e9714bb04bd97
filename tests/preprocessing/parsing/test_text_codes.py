"""Covariates whose text is all digits: category codes, or quantities."""

import re

import numpy as np
import pytest
from assertions import assert_fit_warning
from pandas.testing import assert_frame_equal
from visit_tables import assert_same_curve, convert_table, simulate_visits

import fdmean
from fdmean.preprocessing import Columns, read_table

pytestmark = pytest.mark.filterwarnings("error::fdmean.FitWarning")


def build_table(name, values):
    table = simulate_visits(sizes=(60,))
    return table.assign(**{name: np.array(values)[table.subject % len(values)].astype(str)})


def read_terms(table, name):
    return read_table(table, Columns(covariates=(name,)), targets=["a"]).schema.term_names


def test_site_codes_match_a_categorical(library):
    table = build_table("SITEGR1", range(701, 711))
    fit = fdmean.fit(convert_table(library, table), covariates="SITEGR1")
    expected = fdmean.fit(table.astype({"SITEGR1": "category"}), covariates="SITEGR1")
    assert len(fit.effects()) == 9
    assert_frame_equal(fit.effects(), expected.effects(), rtol=1e-5)
    assert_same_curve(
        fit.predict(table[:12].astype({"SITEGR1": int})), expected.predict(table[:12])
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", range(701, 711)),
        ("x", [101, 102, 201, 202, 301]),
        ("SITEID", range(1, 11)),
        ("StudyCentre", [12, 47, 85]),
        ("diagnosis code", [250, 410, 428]),
        ("site", [1, 2, 3, 4, 5, 6, "7A"]),
    ],
)
def test_digit_codes_are_read_as_levels(name, values):
    assert len(read_terms(build_table(name, values), name)) == len(values) - 1


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", range(30, 41)),
        ("height", range(150, 190)),
        ("year", range(2001, 2011)),
        ("dose", [100, 200, 400]),
        ("pressure", [101, 128, 145, 160]),
        ("hospital_days", range(1, 11)),
        ("lipid", range(1, 11)),
    ],
)
def test_quantities_in_a_table_of_text_are_numbers(name, values):
    assert read_terms(build_table(name, values).astype(str), name) == (name,)


@pytest.mark.parametrize("dtype", [int, object])
def test_codes_stored_as_numbers_are_numbers_with_warning(dtype):
    table = build_table("site", range(701, 711)).astype({"site": int}).astype({"site": dtype})
    with assert_fit_warning("integer-codes", "'site'", 701):
        assert read_terms(table, "site") == ("site",)


def test_ambiguous_integers_warn_with_working_hint(library):
    data = build_table("x", range(1, 7))
    with assert_fit_warning("integer-codes", "'x'") as records:
        assert read_terms(convert_table(library, data), "x") == ("x",)
    remedy = re.search(r"data\['x'\]\.astype\(.+?\)", str(records[0].message))[0]
    assert len(read_terms(data.assign(x=eval(remedy, {"data": data})), "x")) == 5
