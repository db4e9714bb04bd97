"""A covariate's name and values determine whether its numbers are quantities or category codes."""

import numpy as np
import pytest
from assertions import assert_fit_warning
from misread_tables import run_remedy
from visit_tables import convert_table, simulate_visits

from fdmean.preprocessing import Columns, read_table

pytestmark = pytest.mark.filterwarnings("error::fdmean.FitWarning")


def build_table(name, values):
    table = simulate_visits(sizes=(60,))
    return table.assign(**{name: np.array(values)[table.subject % len(values)]})


def count_terms(table, name):
    return len(read_table(table, Columns(covariates=(name,)), targets=["a"]).schema.term_names)


@pytest.mark.parametrize("dtype", [str, None])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("days_in_hospital", range(1, 21)),
        ("distanceToClinic", np.arange(1, 21) / 4),
        ("nearest_clinic", np.arange(1, 21) / 4),
        ("beds per ward", range(10, 20)),
        ("weight_kg", range(101, 109)),
    ],
)
def test_quantity_has_one_slope_and_no_warning(name, values, dtype):
    assert count_terms(build_table(name, np.array(values, dtype=dtype)), name) == 1


@pytest.mark.parametrize("name", ["birth_country", "dose_code", "INVID"])
def test_text_with_a_category_name_has_levels(name):
    assert count_terms(build_table(name, ["12", "47", "85"]), name) == 2


@pytest.mark.parametrize("dtype", [int, float])
def test_warning_and_remedy_for_numeric_site_ids_in_every_library(library, dtype):
    table = convert_table(library, build_table("SITEID", np.arange(701, 711, dtype=dtype)))
    with assert_fit_warning("integer-codes", "'SITEID'", 701) as records:
        assert count_terms(table, "SITEID") == 1
    assert count_terms(run_remedy(records[0].message, "column with", table), "SITEID") == 9
