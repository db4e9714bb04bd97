"""Week numbers such as 202053 raise an error whose remedy converts them to ISO weeks."""

import pandas as pd
import pytest
from misread_tables import capture_error, run_remedy
from visit_tables import convert_table, simulate_visits

import fdmean


@pytest.mark.filterwarnings("ignore::UserWarning:dask")
@pytest.mark.parametrize("divisor", [1, 100])
def test_remedy_for_week_numbers_in_every_library(library, divisor):
    table = simulate_visits(days=[202051, 202052, 202053, 202101, 202102])
    table = convert_table(library, table.assign(t=table.t / divisor))
    error = capture_error("coded-dates", table, fdmean.describe)
    groups = fdmean.describe(run_remedy(error, "weeks, use", table))
    assert groups.end["a"] == pd.Timestamp("2021-01-11")
