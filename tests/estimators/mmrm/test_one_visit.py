"""A baseline and one later visit: the analysis of covariance."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from assertions import assert_data_error
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from support.trials import simulate_trial

import fdmean

LONG = simulate_trial(3, (18, 22), dropout=0, effect=1)
ROWS = LONG.query("t <= 1")


def fit_ancova(rows=ROWS, **options):
    return fdmean.compare(rows, "b", "a", **{"baseline": 0} | options)


@pytest.mark.parametrize("method", ["spline", "visits"])
def test_single_visit_matches_least_squares(method):
    wide = ROWS.query("t == 1").assign(before=ROWS.query("t == 0")["y"].to_numpy())
    ols = smf.ols("y ~ group + age + before", wide).fit()
    comparison, term = fit_ancova(method=method, covariates="age"), "group[T.b]"
    expected = [ols.params[term], ols.bse[term], ols.df_resid, ols.pvalues[term]]
    columns = ["estimate", "se", "df", "p_value"]
    assert_allclose(comparison.visits().loc[0, columns], expected, rtol=1e-6)
    assert_allclose(comparison.tests().loc["average", columns], expected, rtol=1e-6)
    assert_allclose(comparison.effects()["estimate"], ols.params[["age", "before"]])
    assert comparison.p_value == pytest.approx(expected[-1]) and np.isnan(
        comparison.tests()["p_value"].iloc[1]
    )
    assert str(fdmean.from_json(comparison.to_json())) == str(
        comparison
    ) and "of covariance" in str(comparison)


def test_domain_selects_visit_and_accepts_dates():
    dated = ROWS.assign(t=pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS["t"], "D"))
    for comparison in fit_ancova(LONG, domain=(0, 1.5)), fit_ancova(dated, baseline="2024-01-01"):
        assert_allclose(comparison.band()["lower"], fit_ancova().band()["lower"])
    assert "t = 2024-01-02." in " ".join(str(comparison).split())


def test_groups_are_plotted_separately():
    ax = fit_ancova().plot_curves(Figure().subplots())
    assert {x for line in ax.lines for x in line.get_xdata()} == {0, 1}


def test_methods_requiring_time_range_are_rejected():
    comparison, fit = fit_ancova(), fdmean.fit(ROWS, "a", baseline=0, method="visits")
    for call in (
        comparison.derivative,
        comparison.change,
        comparison.area,
        comparison.peak,
        lambda: fit.crossing(0),
    ):
        with assert_data_error("single-visit", "visits()"):
            call()
    with assert_data_error("single-visit", "'a'"):
        fdmean.fit(LONG, "b", sources=fit)
    with assert_data_error("single-visit", "sources=", 'method="visits"'):
        fit_ancova(sources=fdmean.reference(pd.DataFrame({"t": [0, 2], "y": [0, 1]}), "t", "y"))
    with assert_data_error("single-time"):
        fdmean.fit_all(ROWS, baseline=0)
