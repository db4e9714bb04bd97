"""`predict` finds columns by the same rules as `fit`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from numpy.testing import assert_allclose
from studies import simulate_group

import fdmean

ROWS = pd.DataFrame({"t": [20.0, 50.0], "age": [80.0, 20.0]})


@cache
def fit_with_covariate(name="age"):
    table = simulate_group("a")
    table[name] = np.repeat(np.linspace(20, 80, 30), 6)
    table["y"] += 0.1 * table[name]
    return fdmean.fit(table, covariates=name.upper())


@pytest.mark.parametrize(
    "rows",
    [
        ROWS.rename(columns=str.upper),
        ROWS.rename(columns={"age": " Age "}),
        ROWS.set_index("age"),
        ROWS.rename(columns=str.upper).set_index(["T", "AGE"]),
        ROWS.assign(AGE=0.0),
    ],
)
def test_case_spaces_and_index_levels_do_not_change_predictions(rows):
    fit, original = fit_with_covariate(), rows.copy()
    assert_allclose(fit.predict(rows), fit.predict(ROWS))
    assert_allclose(fit.estimates(rows), fit.estimates(ROWS))
    pd.testing.assert_frame_equal(rows, original)


@pytest.mark.parametrize("library", ["polars", "pyarrow", "dask.dataframe"])
def test_other_table_libraries_match_columns_too(library):
    module = pytest.importorskip(library)
    columns = ROWS.rename(columns=str.upper).to_dict("list")
    if library == "dask.dataframe":
        actual = fit_with_covariate().predict(module.from_dict(columns, 1)).compute()
    else:
        create_table = module.table if library == "pyarrow" else module.DataFrame
        actual = fit_with_covariate().predict(create_table(columns))
    assert_allclose(actual, fit_with_covariate().predict(ROWS))


def test_time_column_is_not_taken_for_a_covariate_in_another_case():
    fit = fit_with_covariate("T")
    assert_allclose(fit.predict(ROWS[["t"]]), fit.predict(ROWS["t"].to_numpy()))


def test_ambiguous_columns_are_rejected():
    with assert_data_error("duplicate-columns", "'AGE', 'Age'", "'age'"):
        fit_with_covariate().predict(ROWS.rename(columns={"age": "AGE"}).assign(Age=1))


@pytest.mark.filterwarnings("error")
def test_only_a_likely_typo_emits_a_warning():
    fit_with_covariate().predict(ROWS.rename(columns={"age": "stage"}))
    with assert_fit_warning("misspelled-covariate", "'agee'"):
        fit_with_covariate().predict(ROWS.rename(columns={"age": "agee"}))
