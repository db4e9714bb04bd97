"""Fitted values and residuals line up with the rows of the user's own table."""

import numpy as np
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose

import fdmean


def simulate_residual_study():
    table = fdmean.simulate(n_t=12, m_t=6, n_s=20, m_s=8)
    table = table.assign(age=table["subject"] % 7, site=np.where(table["subject"] % 2, "a", "b"))
    return table.assign(y=table["y"] + table["age"]).rename(index="row {}".format)


def shuffle_rows(table):
    return table.sample(frac=1, random_state=0)


def assert_residuals_match(table, used, fit):
    rows, fitted, residuals = table[used], fit.fitted(), fit.residuals()
    assert fitted.index.tolist() == residuals.index.tolist() == rows.index.tolist()
    assert_allclose(fitted, fit.predict(rows), atol=1e-9)
    assert_allclose(fitted + residuals, rows["y"], atol=1e-9)


@pytest.mark.parametrize(
    "arrange", [shuffle_rows, lambda table: table.sort_values(["subject", "t"])]
)
@pytest.mark.parametrize("options", [{}, {"covariates": ["age", "site"]}, {"method": "local"}])
def test_residuals_follow_the_order_of_target_rows(arrange, options):
    table = arrange(simulate_residual_study())
    assert_residuals_match(
        table, table["group"] == "target", fdmean.fit(table, "target", **options)
    )


def test_dropped_rows_have_no_residuals():
    table = shuffle_rows(simulate_residual_study())
    table = table.assign(w=table["subject"] % 4, y=table["y"].mask(np.arange(len(table)) % 9 == 0))
    fit = fdmean.fit(table, "target", sources="s2", weights="w", domain=(0.1, 1))
    assert_residuals_match(
        table, table.eval("group == 'target' and w > 0 and t >= 0.1 and y == y"), fit
    )


def test_residuals_with_clock_times_across_midnight():
    table = shuffle_rows(fdmean.simulate("common", n_t=12, m_t=9, n_s=0))
    table["t"] = (19 + table["t"].rank(method="dense")) % 24
    assert_residuals_match(
        table, table["y"].notna(), fdmean.fit(table, method=fdmean.Spline(period=24))
    )


def test_residuals_with_an_exposure_are_on_the_count_scale():
    table = shuffle_rows(simulate_residual_study()).query("group == 'target'")
    table = table.assign(days=10 + table["age"], y=(5 * table["y"].abs()).round())
    fit = fdmean.fit(table, exposure="days")
    assert_allclose(fit.fitted(), fit.predict(table) * table["days"])
    assert_allclose(fit.fitted() + fit.residuals(), table["y"], atol=1e-9)


def test_loaded_fit_has_no_residuals():
    table = simulate_residual_study()
    fit = fdmean.fit(table, "target")
    assert "row 1" not in fit.to_json()
    with assert_data_error("rows-unavailable"):
        fdmean.from_json(fit.to_json()).residuals()
    again = fdmean.from_json(fit.to_json(), fit.to_arrays()).residuals()
    assert again.tolist() == fit.residuals().tolist()
    assert table.index[again.index].equals(fit.residuals().index)
